#pragma once

#include <cmath>

#include "diagram/overlay.h"
#include "window/models/marks.h"

namespace opscope::gui {

// What is known of each node, in the document's order of execution.
class Timeline {
 public:
  enum class Plot : uint8_t { Range, Zeros, Time, Error };

  // NaN for what is not known.
  struct Step {
    double min = NAN, max = NAN, mean = NAN, std = NAN;
    double zeros = NAN;  // A share. It is known of every node that has run.
    double time = NAN;   // In milliseconds.
    double error = NAN;
    bool hasNan = false;
    bool hasInf = false;
  };

  const std::vector<Step>& steps() const { return steps_; }
  int64_t countRun() const;

  void setDocument(DocumentPtr document);
  void setMarks(const Marks& marks);
  // The plot that takes its values from that kind of overlay, if any does.
  std::optional<Plot> takeOverlay(const diagram::Overlay& overlay);
  void forgetErrors();

  // Each word must hold: nan, inf, zero, a test such as max>1e4, or a part of the node's name, op or module.
  // Throws for a test that it cannot read.
  std::vector<int32_t> matching(const std::string& query) const;
  std::string describe(int32_t index, Plot plot) const;

 private:
  DocumentPtr document_;
  std::vector<Step> steps_;
};

}  // namespace opscope::gui
