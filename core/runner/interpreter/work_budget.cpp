#include "runner/interpreter/work_budget.h"

#include <algorithm>

#include "base/limits.h"
#include "base/system_limits.h"
#include "base/text.h"
#include "runner/interpreter/call_frame.h"

namespace opscope {

WorkBudget::WorkBudget(const Model& model, bool running)
    : model_(model), running_(running), sizes_(model.graphs.size(), -1) {}

// A run takes one side of a branch, so there only plain calls count. Recursion has a limit of its own.
int64_t WorkBudget::unrolledSize(GraphId graph, int depth) {
  if (sizes_[graph] >= 0 || depth == limits::nestingDepth) return std::max<int64_t>(sizes_[graph], 0);
  sizes_[graph] = 0;
  int64_t size = 0;
  for (const Node& node : model_.graphs[graph].nodes) {
    ++size;
    if (running_ && node.role != Role::Call) continue;
    for (const GraphId called : node.calledGraphs())
      size = std::min(size + unrolledSize(called, depth + 1), limits::stepsPerRun + 1);
  }
  return sizes_[graph] = size;
}

void WorkBudget::admit(GraphId graph) {
  if (unrolledSize(graph, 0) <= limits::stepsPerRun) return;
  overLimit("with its calls unrolled, graph {} is past the limit of {} steps",
            inQuotes(model_.graphs[graph].name), limits::stepsPerRun);
}

void WorkBudget::spend(int64_t steps) {
  spent_ += steps;
  if (spent_ > limits::stepsPerRun) {
    throw Abort{Error(ErrorKind::Limit,
                      fmt::format("with its calls and loops unrolled the model is past the limit of {} steps",
                                  limits::stepsPerRun))};
  }
  try {
    constexpr double bytesEach = 1000;
    requireMemory(bytesEach * static_cast<double>(steps), "with its calls and loops unrolled the model");
  } catch (const Error& error) {
    throw Abort{error};
  }
}

}  // namespace opscope
