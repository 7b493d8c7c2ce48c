#pragma once

#include <vector>

#include "model/model.h"

namespace opscope {

// Keeps the unrolling of calls and loops within limits::stepsPerRun and within the machine's memory.
class WorkBudget {
 public:
  WorkBudget(const Model& model, bool running);

  // Throws Error, before any work, for a graph whose calls alone unroll past the limit.
  void admit(GraphId graph);
  // Throws Abort.
  void spend(int64_t steps);

 private:
  int64_t unrolledSize(GraphId graph, int depth);

  const Model& model_;
  bool running_;
  std::vector<int64_t> sizes_;  // By graph; -1 until it is needed.
  int64_t spent_ = 0;
};

}  // namespace opscope
