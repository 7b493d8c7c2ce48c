#pragma once

#include "window/models/scene.h"

namespace opscope::gui {

enum class Emphasis : uint8_t {
  Dimmed,  // Off the trace.
  Plain,
  Related,  // A match of a search, a twin of a selected block, or an edge of a selected box.
  Selected,
};

// How a selection shows in one scene.
struct Highlights {
  Highlights() = default;
  // With `trace`, all is dimmed that is neither an ancestor nor a descendant of the selection.
  Highlights(const Scene& scene, const std::vector<Target>& selection, const std::vector<Target>& matches,
             bool trace);

  Emphasis ofStub(const diagram::Stub& stub) const;

  std::vector<Emphasis> boxes;
  std::vector<Emphasis> edges;
  std::vector<Emphasis> frames;
};

}  // namespace opscope::gui
