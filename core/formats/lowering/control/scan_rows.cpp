#include "formats/lowering/control/scan_rows.h"

#include "base/limits.h"
#include "engine/loop_tracer.h"

namespace opscope {
namespace {

ScannedRows scanRolled(Builder& b, const Values& sequences, Values state, bool reverse, const ScanStep& step) {
  LoopTracer tracer(b);
  Values rows = sequences;
  for (Value& row : rows) row = tracer.rowOf(row);
  for (Value& value : state) value = tracer.carry(value);
  const Values results = step(rows, state);
  for (size_t k = 0; k < state.size(); ++k) tracer.setNext(state[k], results[k]);
  const auto firstStacked = results.begin() + std::ssize(state);
  LoopTracer::Results loop = tracer.finish(
      sequences[0].dim(0).value(), {{results.begin(), firstStacked}, {firstStacked, results.end()}}, reverse);
  return {std::move(loop.last), std::move(loop.stacked)};
}

ScannedRows scanUnrolled(Builder& b, const Values& sequences, Values state, bool reverse,
                         const ScanStep& step) {
  const int64_t steps = sequences[0].dim(0).value();
  std::vector<Values> history;
  for (int64_t i = 0; i < steps; ++i) {
    const int64_t time = reverse ? steps - 1 - i : i;
    Values rows = sequences;
    for (Value& row : rows) row = b.pick(row, 0, time);
    const Values results = step(rows, state);
    history.resize(results.size() - state.size(), Values(history.empty() ? steps : 0));
    std::copy_n(results.begin(), state.size(), state.begin());
    for (size_t k = 0; k < history.size(); ++k) history[k][time] = results[state.size() + k];
  }
  ScannedRows scanned{std::move(state)};
  scanned.stacks.reserve(history.size());
  for (const Values& all : history) scanned.stacks.push_back(b.stack(all, 0));
  return scanned;
}

}  // namespace

ScannedRows scanRows(Builder& b, const Values& sequences, const Values& state, bool reverse,
                     const ScanStep& step) {
  const int64_t steps = sequences[0].dim(0).value();
  if (steps > limits::loopIterations)
    overLimit("the sequence has {} steps; the limit is {}", steps, limits::loopIterations);
  if (steps == 1) return scanUnrolled(b, sequences, state, reverse, step);
  try {
    return scanRolled(b, sequences, state, reverse, step);
  } catch (const NotRollable&) {
    return scanUnrolled(b, sequences, state, reverse, step);
  }
}

}  // namespace opscope
