#include "analysis/profile.h"

#include <algorithm>

namespace opscope {
namespace {

double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

void takeMedians(const std::vector<RunTimes>& runs, Profile& profile) {
  const auto medianOf = [&](const auto& figure) {
    std::vector<double> values(runs.size());
    std::transform(runs.begin(), runs.end(), values.begin(), figure);
    return median(std::move(values));
  };
  profile.repeats = static_cast<int>(runs.size());
  profile.totalSeconds = medianOf([](const RunTimes& run) { return run.seconds; });
  for (size_t step = 0; step < profile.run.steps.size(); ++step)
    profile.stepSeconds.push_back(medianOf([&](const RunTimes& run) { return run.launchSeconds.at(step); }));
}

int64_t resultBytes(const Session& session, const Session::Step& step) {
  int64_t bytes = 0;
  for (const Slot slot : step.outputSlots) {
    if (slot < 0) continue;
    const TensorType& type = session.program().type(slot);
    bytes +=
        (type.isConcrete() ? type.elementCount().value() : 0) * static_cast<int64_t>(elementSize(type.dtype));
  }
  return bytes;
}

void charge(const Session& session, size_t index, Cost& group, Profile& profile) {
  const RunPlan::Launch& step = profile.run.steps[index];
  double flops = 0;
  for (const RunPlan::Part& part : step.parts) flops += part.flops;
  group.seconds += profile.stepSeconds[index];
  group.flops += flops;
  group.bytes = std::max(group.bytes, step.resultBytes);
  for (const RunPlan::Part& part : step.parts) {
    if (part.origin < 0) continue;
    const Session::Step lowering = session.step(part.origin);
    Cost& node = profile.nodes[lowering.node];
    node.seconds += profile.stepSeconds[index] *
                    (flops > 0 ? part.flops / flops : 1 / static_cast<double>(step.parts.size()));
    node.flops += part.flops;
    node.bytes = std::max(node.bytes, resultBytes(session, lowering));
  }
}

}  // namespace

Profile profileRun(Session& session, const std::vector<TensorRef>& tensors, int repeats, const Task& task) {
  const std::vector<Slot> slots = lowerAll(session, tensors, task);
  Profile profile{.run = session.executor().plan(slots)};
  profile.plan = groupSteps(session, profile.run);
  takeMedians(session.executor().time(slots, repeats, task), profile);
  for (const PlanGroup& group : profile.plan.groups) {
    Cost& cost = profile.groups.emplace_back();
    for (const size_t step : group.steps) charge(session, step, cost, profile);
  }
  return profile;
}

}  // namespace opscope
