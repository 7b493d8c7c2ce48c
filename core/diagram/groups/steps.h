#pragma once

#include <string>

#include "diagram/groups/stages.h"

// A graph as a sequence, so that repeats can be found in it as in a string.
namespace opscope::diagram {

// A member of the group at hand.
struct Unit {
  Member member = 0;
  uint64_t structure = 0;
  int64_t items = 0;
  std::string name;
  std::string firstLabel;  // Short words for where it starts and where it ends. Empty for a no-op.
  std::string lastLabel;
  bool follows = false;  // An activation or the like, which belongs with what comes before it.
};

// No arc leads from a step to an earlier one.
struct Section {
  std::vector<int32_t> units;  // Last first, so the one on the graph's longest path leads.
  uint64_t structure = 0;
  int64_t items = 0;
  // What speaks against a cut before this step: the units whose results skip over it, and lesser things.
  int32_t skips = 0;
  int32_t awkwardness = 0;
};

// A connected graph has a step for each unit on its longest path, with the side branches that join there.
// Otherwise each part is a step. Units that serve many steps, such as an attention mask, are in none.
std::vector<Section> stepsOf(const std::vector<Unit>& units, const std::vector<Arc>& arcs);

// `count` times `period` steps.
struct Run {
  size_t first = 0;
  size_t period = 0;
  size_t count = 0;

  size_t end() const { return first + period * count; }
};

// Runs of at least `leastCount` periods of the same structure. They do not overlap, and are in order.
std::vector<Run> findRepeats(const std::vector<Section>& steps, size_t leastCount);

size_t commonPrefixLength(std::string_view a, std::string_view b);

}  // namespace opscope::diagram
