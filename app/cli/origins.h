#pragma once

#include "cli/output.h"
#include "model/scope.h"

// How the commands say where a node came from.
namespace opscope::cli {

// {"module": PATH, "source": {"file": FILE, "line": N, "code": TEXT}}, each null where the model does not
// record it.
Json originJson(const Model& model, const NodeRef& node);

// Adds "module" to a row of a list, where the model records one, and "folded_module" likewise.
void addModule(Json& entry, const Model& model, const NodeRef& node);

}  // namespace opscope::cli
