#pragma once

#include "formats/lowering/node_view.h"

// Notes on nodes that a format's real runtime does not compute as the file says. `diff` reads them: a
// departure explains a difference at its node, and a doubt is a finding by itself.
namespace opscope {

enum class RuntimeNote : uint8_t { None, Departure, Doubt };

// The runtime's behaviour is fixed and known, and the rule computes it: "it ignores the fused activation".
void noteDeparture(const NodeView& node, const std::string& how);
// Gives `actual`, with that note if these inputs make it differ from `byFile` by more than rounding.
Value departure(const NodeView& node, Value byFile, Value actual, const std::string& how);

// The runtime's result depends on its release or the processor, so the rule follows the file.
void noteDoubt(const NodeView& node, const std::string& why);
// The same, if any element of the condition holds in this run.
void noteDoubtWhere(const NodeView& node, Value condition, const std::string& why);

// Of a note as a run gives it.
RuntimeNote runtimeNoteIn(std::string_view text);

}  // namespace opscope
