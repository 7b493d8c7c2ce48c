#include "analysis/profile.h"

#include <algorithm>
#include <chrono>

namespace opscope {
namespace {

double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

double secondsFor(RepeatedRun& run, const Task& task) {
  const auto start = std::chrono::steady_clock::now();
  run.run(task);
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

void measure(RepeatedRun& run, Profile& profile, const Task& task) {
  run.run(task);  // The first run pays for cold caches and untouched memory.
  const double estimate = secondsFor(run, task);
  if (profile.repeats == 0) profile.repeats = static_cast<int>(std::clamp(0.5 / estimate, 3.0, 100.0));
  std::vector<double> totals;
  std::vector<std::vector<double>> samples(run.plan().steps.size());
  for (int i = 0; i < profile.repeats; ++i) {
    task.report("Profiling", static_cast<double>(i) / profile.repeats);
    totals.push_back(secondsFor(run, task));
    const std::vector<double> seconds = run.runTimed(task);
    for (size_t step = 0; step < samples.size(); ++step) samples[step].push_back(seconds[step]);
  }
  profile.totalSeconds = median(totals);
  for (std::vector<double>& times : samples) profile.stepSeconds.push_back(median(std::move(times)));
}

int64_t resultBytes(const Session& session, const Session::Step& step) {
  int64_t bytes = 0;
  for (const Slot slot : step.outputSlots) {
    if (slot < 0) continue;
    const TensorType& type = session.program().type(slot);
    bytes += type.elementCount().factor() * static_cast<int64_t>(elementSize(type.dtype));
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
  const std::unique_ptr<RepeatedRun> run = session.executor().prepare(slots, task);
  Profile profile{.repeats = repeats, .run = run->plan(), .plan = groupSteps(session, run->plan())};
  measure(*run, profile, task);
  for (const PlanGroup& group : profile.plan.groups) {
    Cost& cost = profile.groups.emplace_back();
    for (const size_t step : group.steps) charge(session, step, cost, profile);
  }
  return profile;
}

}  // namespace opscope
