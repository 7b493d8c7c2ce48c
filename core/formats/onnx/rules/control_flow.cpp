#include "formats/lowering/control/control_flow.h"

#include <utility>

#include "formats/lowering/arrays/indexing.h"
#include "formats/lowering/control/rolled_loop.h"
#include "formats/onnx/rules/counted_loops.h"
#include "formats/onnx/rules/rules.h"

namespace opscope::onnx {
namespace {

std::optional<bool> truthOfRaw(Builder& b, const NodeView& node, Value raw) {
  const Value condition = node.read(raw);
  return condition.type().shape ? truthOf(b, condition) : std::nullopt;
}

Values branch(Builder& b, const NodeView& node) {
  const std::optional<bool> truth = truthOfRaw(b, node, node.input(0));
  return lowerBranches(b, node, truth ? std::optional<size_t>(*truth ? 0 : 1) : std::nullopt,
                       {node.subgraph("then_branch"), node.subgraph("else_branch")}, {});
}

// A Loop's or Scan's body, whose first results are the next state and whose others pile up.
class Body {
 public:
  Body(Builder& b, const NodeView& node, size_t stateCount)
      : b_(b), node_(node), graph_(node.model().graphs[node.subgraph("body")]), stateCount_(stateCount) {
    if (graph_.outputs.size() < stateCount) {
      malformed("the body gives {} values, but {} are carried", graph_.outputs.size(), stateCount);
    }
    piles_.resize(graph_.outputs.size() - stateCount);
  }

  const Graph& graph() const { return graph_; }
  size_t pileCount() const { return piles_.size(); }

  // Gives the next state and what piles up.
  Values call(const Values& arguments) const {
    Values results = node_.call(node_.subgraph("body"), arguments);
    for (size_t i = stateCount_; i < results.size(); ++i) results[i] = node_.read(results[i]);
    return results;
  }

  Values step(const Values& arguments) {
    Values results = node_.call(node_.subgraph("body"), arguments);
    for (size_t i = 0; i < piles_.size(); ++i) piles_[i].push_back(results.at(stateCount_ + i));
    results.resize(stateCount_);
    return results;
  }

  // Along a new first axis. `steps` is for shape inference, where the last step stands for all.
  Value stacked(size_t pile, Dim steps) const {
    Values parts;
    for (const Value raw : piles_[pile]) parts.push_back(node_.read(raw));
    if (b_.running() && !parts.empty()) return b_.stack(parts, 0);
    TensorType type =
        b_.running() ? graph_.values[graph_.outputs[stateCount_ + pile]].declared : parts.back().type();
    if (type.shape) type.shape->insert(type.shape->begin(), b_.running() ? 0 : steps);
    if (!b_.running()) return b_.unknown(type);
    if (type.dtype == DType::Unknown) malformed("the body never ran, and does not declare what it gives");
    Dims shape = type.shape.value_or(Dims{0});
    for (Dim& size : shape) size = size.isInteger() ? size : 0;
    return b_.full(type.dtype, shape, 0);
  }

 private:
  Builder& b_;
  const NodeView& node_;
  const Graph& graph_;
  size_t stateCount_;
  std::vector<Values> piles_;
};

Dim firstElement(Builder& b, Value x) { return b.dims(b.reshape(x, {1}))[0]; }

// The state is the condition, then the carried values.
Values loop(Builder& b, const NodeView& node) {
  if (b.running()) checkCountedLoop(node.model(), node.graph(), node.node());
  const Dim limit = node.hasInput(0) ? firstElement(b, node.input(0)) : Dim::unknown();
  Values state = node.rawInputs(2);
  state.insert(state.begin(), node.hasInput(1) ? node.input(1) : b.scalar(DType::Bool, 1));
  Body body(b, node, state.size());
  if (body.graph().inputs.size() < 2) malformed("the body does not take the count and the condition");
  // Some bodies take the count and the condition as vectors of one element.
  const auto asDeclared = [&](Value scalar, size_t input) {
    const Shape& declared = body.graph().values[body.graph().inputs[input]].declared.shape;
    return b.reshape(scalar, Dims(declared && declared->size() == 1 ? 1 : 0, 1));
  };
  int64_t iteration = 0;
  const auto proceed = [&](const Values& current) {
    return limit.isInteger() && iteration >= limit.value() ? false : truthOfRaw(b, node, current[0]);
  };
  state[0] = asDeclared(state[0], 1);
  // Here the count is a part of the state.
  GraphLoop rolling{state, [&](const Values& current) { return node.read(current[1]); },
                    [&](Values current) {
                      const Value count = std::exchange(current[0], asDeclared(current[0], 0));
                      Values next = body.call(current);
                      next[0] = asDeclared(node.read(next[0]), 1);
                      next.insert(next.begin(), count + 1);
                      return next;
                    },
                    limit.isInteger() ? limit.value() : INT64_MAX};
  rolling.state.insert(rolling.state.begin(), b.fromDim(0));
  if (const auto rolled = rollLoop(b, node, rolling)) return {rolled->begin() + 2, rolled->end()};
  state = lowerLoop(b, state, proceed, [&](Values current) {
    current.insert(current.begin(), asDeclared(b.fromDim(b.running() ? iteration++ : Dim::unknown()), 0));
    Values next = body.step(current);
    next[0] = asDeclared(node.read(next[0]), 1);
    return next;
  });
  const bool runsToLimit = !b.running() && truthOfRaw(b, node, state[0]) == true && limit.atLeast(0, 1);
  Values outputs(state.begin() + 1, state.end());
  for (size_t i = 0; i < body.pileCount(); ++i)
    outputs.push_back(body.stacked(i, runsToLimit ? limit : Dim::unknown()));
  return outputs;
}

int64_t entryOf(const NodeView& node, std::string_view attribute, size_t index) {
  if (!node.has(attribute)) return 0;
  const Ints entries = node.ints(attribute);
  if (index >= entries.size()) malformed("{} has only {} entries", attribute, entries.size());
  return entries[index];
}

// Gives the last state and the piles.
Values scanAlong(Builder& b, const NodeView& node, Body& body, Values state, const Values& sequences) {
  const Dim steps = sequences[0].dim(0);
  // Here the time is a part of the state.
  GraphLoop rolling{state, nullptr,
                    [&](const Values& current) {
                      Values arguments(current.begin() + 1, current.end());
                      for (const Value sequence : sequences)
                        arguments.push_back(b.gather(sequence, current[0], 0));
                      Values next = body.call(arguments);
                      next.insert(next.begin(), current[0] + 1);
                      return next;
                    },
                    steps.isInteger() ? steps.value() : 0};
  rolling.state.insert(rolling.state.begin(), b.fromDim(0));
  if (const auto rolled = rollLoop(b, node, rolling)) return {rolled->begin() + 1, rolled->end()};
  int64_t time = 0;
  const auto proceed = [&](const Values&) { return std::optional(!steps.is(time)); };
  state = lowerLoop(b, state, proceed, [&](Values arguments) {
    for (const Value sequence : sequences) {
      const TensorType slice{sequence.dtype(), Dims(sequence.shape().begin() + 1, sequence.shape().end())};
      arguments.push_back(b.running() ? b.pick(sequence, 0, time) : b.unknown(slice));
    }
    ++time;
    return body.step(arguments);
  });
  for (size_t i = 0; i < body.pileCount(); ++i) state.push_back(body.stacked(i, steps));
  return state;
}

// `inputs` are the first state, then the sequences.
Values scanOnce(Builder& b, const NodeView& node, const Values& inputs) {
  const int64_t sequenceCount = positiveInteger(node, "num_scan_inputs");
  if (sequenceCount > std::ssize(inputs)) malformed("there are fewer than {} inputs to scan", sequenceCount);
  Values state(inputs.begin(), inputs.end() - sequenceCount);
  Values sequences;
  for (int64_t i = 0; i < sequenceCount; ++i) {
    const Value sequence = b.moveAxis(inputs[state.size() + i], entryOf(node, "scan_input_axes", i), 0);
    const bool backward = entryOf(node, node.version() < 9 ? "directions" : "scan_input_directions", i) != 0;
    sequences.push_back(backward ? reverseAxes(sequence, {0}) : sequence);
    if (sequence.dim(0).differsFrom(sequences[0].dim(0))) malformed("the scanned inputs differ in length");
  }
  Body body(b, node, state.size());
  Values results = scanAlong(b, node, body, state, sequences);
  for (size_t i = 0; i < body.pileCount(); ++i) {
    Value& pile = results[state.size() + i];
    if (entryOf(node, "scan_output_directions", i) != 0) pile = reverseAxes(pile, {0});
    pile = b.moveAxis(pile, 0, entryOf(node, "scan_output_axes", i));
  }
  return results;
}

// In set 8 every input and output has a batch axis in front.
Values scan(Builder& b, const NodeView& node) {
  if (node.version() >= 9) return scanOnce(b, node, node.inputs());

  std::vector<Values> results(node.outputCount());
  for (int64_t entry = 0; entry < node.input(1).dim(0).value(); ++entry) {
    Values inputs;
    for (const Value input : node.inputs(1)) inputs.push_back(b.pick(input, 0, entry));
    const Values outputs = scanOnce(b, node, inputs);
    if (outputs.size() < results.size())
      malformed("the body gives {} values, not {}", outputs.size(), results.size());
    for (size_t i = 0; i < results.size(); ++i) results[i].push_back(node.read(outputs[i]));
  }
  Values outputs;
  for (const Values& parts : results) outputs.push_back(b.stack(parts, 0));
  return outputs;
}

Value identity(Builder&, const NodeView& node) { return node.input(0); }

}  // namespace

void addControlFlow(RuleTable& rules) {
  rules.add("If", branch);
  rules.add("Loop", loop);
  rules.add("Scan", scan);
  rules.add({"Identity", "MemcpyFromHost", "MemcpyToHost"}, identity);
}

}  // namespace opscope::onnx
