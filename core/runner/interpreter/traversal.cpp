#include <algorithm>

#include "base/limits.h"
#include "base/text.h"
#include "formats/formats.h"
#include "runner/inputs.h"
#include "runner/interpreter/interpreter.h"

// The order of lowering: what each value needs, and calls from one graph into another.
namespace opscope {

Place& Place::inside(Call call) {
  std::unique_ptr<Place>& place = inner[call];
  if (!place) place = std::make_unique<Place>(Place{.scope = scope.inside(call)});
  return *place;
}

bool isComputed(const CallFrame& frame, ValueId value) {
  const ValueInfo& info = frame.graph.values[value];
  if (frame.given[value] || info.producer == noId || !info.absence.empty()) return false;
  const Node& node = frame.graph.nodes[info.producer];
  // A constant under a control edge belongs to a branch or a loop, and is dead when that is.
  if (node.role == Role::Constant && info.weight) return !node.controlInputs.empty();
  return !info.weight && !info.isVariable() && !(node.role == Role::Input && node.inputs.empty());
}

bool isBackEdge(const CallFrame& frame, ValueId input, const Iteration& iteration) {
  if (iteration.loop == noId || input == noId || !isComputed(frame, input)) return false;
  const NodeId producer = frame.graph.values[input].producer;
  return frame.graph.nodes[producer].role == Role::NextIteration &&
         frame.loops.of(producer) == iteration.loop;
}

Interpreter::Interpreter(const Model& model, const RunOptions& options, Builder& builder,
                         const Program& program)
    : model_(model),
      options_(options),
      builder_(builder),
      program_(program),
      rules_(formatById(model.formatId).rules()),
      rootPlace_{.scope = {.root = options.root}},
      inputTypes_(inputTypes(model.graphs.at(options.root), options.dims)),
      dead_(builder.object(std::make_shared<Dead>())),
      work_(model, builder.running()) {
  placeFeeds();
  root_ = makeFrame(rootPlace_);
}

std::unique_ptr<CallFrame> Interpreter::makeFrame(Place& place) {
  const GraphId id = place.scope.graph();
  const Graph& graph = model_.graphs[id];
  if (!loops_.contains(id)) loops_[id] = findLoops(graph);
  auto frame = std::make_unique<CallFrame>(place, graph, loops_[id]);
  for (const auto& [value, data] : place.feeds) {
    Value& fed = place.fedValues[value];
    if (!fed) fed = given(data);
    frame->values[value] = fed;
    frame->given[value] = true;
  }
  return frame;
}

void Interpreter::lowerValue(CallFrame& frame, ValueId value) {
  Iteration outside;
  satisfy(frame, {{Need::Kind::Value, value}}, outside);
}

void Interpreter::lowerNode(CallFrame& frame, NodeId node) {
  Iteration outside;
  satisfy(frame, {{Need::Kind::Node, node}}, outside);
}

void Interpreter::lowerEverything(CallFrame& frame) {
  for (NodeId node = 0; node < std::ssize(frame.nodes); ++node) lowerNode(frame, node);
  for (ValueId value = 0; value < std::ssize(frame.values); ++value) {
    if (!frame.values[value]) lowerValue(frame, value);
  }
}

// Depth first with a stack of its own, since a chain may be a million nodes long. A need that is met again
// while it waits is left alone: its reader then finds no value, and reports the cycle.
void Interpreter::satisfy(CallFrame& frame, std::vector<Need> needs, Iteration& iteration) {
  while (!needs.empty()) {
    Need need = needs.back();
    needs.pop_back();
    if (need.expanded) {
      if (need.kind == Need::Kind::Value) frame.values[need.id] = source(frame, need.id);
      if (need.kind == Need::Kind::Node) finishNode(frame, need.id, iteration);
      if (need.kind == Need::Kind::Loop) runLoop(frame, need.id);
      continue;
    }
    if (need.kind == Need::Kind::Value) {
      if (frame.values[need.id]) continue;
      if (isComputed(frame, need.id)) need = {Need::Kind::Node, frame.graph.values[need.id].producer};
    }
    const LoopId loop = need.kind == Need::Kind::Node ? frame.loops.entered(need.id, iteration.loop) : noId;
    if (loop != noId) need = {Need::Kind::Loop, loop};
    const auto position = std::ssize(needs);
    if (!expand(frame, need, iteration, needs)) continue;
    needs.push_back({need.kind, need.id, true});
    std::reverse(needs.begin() + position, needs.end());
  }
}

// Lists what `need` needs in turn. False if it has been seen before.
bool Interpreter::expand(CallFrame& frame, Need need, const Iteration& iteration, std::vector<Need>& needs) {
  if (need.kind == Need::Kind::Value) {
    if (frame.awaited[need.id]) return false;
    frame.awaited[need.id] = true;
    const ValueInfo& info = frame.graph.values[need.id];
    const bool hasData =
        fedVariables_.contains(info.variableKey) || storedVariables_.contains(info.variableKey);
    if (info.initializer != noId && !hasData) needs.push_back({Need::Kind::Value, info.initializer});
    return true;
  }
  Progress& progress =
      need.kind == Need::Kind::Loop ? frame.loopProgress[need.id] : frame.nodes[need.id].progress;
  if (progress != Progress::Untouched) return false;
  progress = Progress::Waiting;
  const Loop* loop = need.kind == Need::Kind::Loop ? &frame.loops.loops[need.id] : nullptr;
  const Node* node = loop == nullptr ? &frame.graph.nodes[need.id] : nullptr;
  const bool merges = node != nullptr && node->role == Role::Merge;
  for (const ValueId value : loop != nullptr ? loop->outerValues : node->inputs) {
    if (value != noId && !(merges && isBackEdge(frame, value, iteration)))
      needs.push_back({Need::Kind::Value, value});
  }
  for (const NodeId control : loop != nullptr ? loop->outerNodes : node->controlInputs) {
    needs.push_back({Need::Kind::Node, control});
  }
  return true;
}

Writes Interpreter::writesAt(const CallFrame& frame, ValueId value) {
  return isComputed(frame, value) ? frame.nodes[frame.graph.values[value].producer].writes
                                  : frame.writesBefore;
}

Values Interpreter::call(CallFrame& caller, Call call, Values arguments, Writes& writes) {
  const Graph& graph = model_.graphs.at(call.graph);
  const Scope& scope = caller.place.scope;
  if (scope.calls.size() >= limits::nestingDepth) {
    throw Abort{
        Error(ErrorKind::Limit,
              fmt::format("graph {}: calls nest past the limit of {}, as in a recursion that never ends",
                          inQuotes(graph.name), limits::nestingDepth))};
  }
  const bool recursive =
      scope.root == call.graph || std::any_of(scope.calls.begin(), scope.calls.end(),
                                              [&](Call outer) { return outer.graph == call.graph; });
  if (recursive && !builder_.running()) return Values(graph.outputs.size(), builder_.unknown({}));
  work_.admit(call.graph);
  if (arguments.size() + graph.captures.size() > graph.inputs.size()) {
    malformed("graph {} takes {} inputs, but is given {}", inQuotes(graph.name), graph.inputs.size(),
              arguments.size() + graph.captures.size());
  }
  arguments.resize(graph.inputs.size() - graph.captures.size());
  for (const ValueId outer : graph.captures) {
    arguments.push_back(outer >= 0 && outer < std::ssize(caller.values) ? caller.values[outer] : Value());
  }

  std::unique_ptr<CallFrame>& last = caller.calls[call];
  const int64_t instance = last ? last->instance + 1 : 1;
  last = makeFrame(caller.place.inside(call));
  CallFrame& frame = *last;
  work_.spend(1 + std::ssize(graph.values) / 16);  // Setting a frame up costs time even if little of it runs.
  frame.instance = instance;
  frame.writesBefore = writes;
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (!arguments[i] || frame.given[graph.inputs[i]]) continue;
    frame.values[graph.inputs[i]] = arguments[i];
    frame.given[graph.inputs[i]] = true;
  }

  // Later, a node that the outputs do not need could be lowered only in the last iteration.
  if (!builder_.running() || options_.iteration > 0) lowerEverything(frame);
  Values results;
  for (const ValueId output : graph.outputs) {
    lowerValue(frame, output);
    results.push_back(frame.values[output]);
    writes = writes.merged(writesAt(frame, output));
  }
  for (const NodeId node : graph.controlOutputs) {
    lowerNode(frame, node);
    const NodeOutcome& outcome = frame.nodes[node];
    if (outcome.obstacle && outcome.obstacle != dead_) throw UpstreamFailure{outcome.obstacle};
    writes = writes.merged(outcome.writes);
  }
  return results;
}

}  // namespace opscope
