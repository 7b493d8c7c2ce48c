#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>

#include "base/error.h"
#include "engine/value.h"
#include "model/scope.h"
#include "runner/interpreter/loops.h"
#include "runner/interpreter/writes.h"
#include "runner/session.h"

// The state of lowering one instance of a graph, and the values that are not tensors.
namespace opscope {

// The result of a node that could not be lowered. It does harm only to whoever reads it.
struct Failure : Object {
  // NOLINTNEXTLINE(bugprone-throw-keyword-missing): it is kept, to be thrown by whoever reads it.
  explicit Failure(Error error) : error(std::move(error)) {}
  std::string kind() const override { return std::string("no result from ") + error.what(); }
  Error error;
};

// What flows along the branch that was not taken.
struct Dead : Object {
  std::string kind() const override { return "a value from a branch that was not taken"; }
};

struct VariableHandle : Object {
  std::string kind() const override { return "a variable"; }
  std::string key;
  size_t number = 0;  // Its key's, for Writes.
  TensorRef place;
  Value initial;                        // False if nothing gives it one.
  std::optional<RunNote::Kind> source;  // Where `initial` came from; nothing if the user fed it.
};

// Thrown through a rule that reads a Failure, so that the first cause is the one reported.
struct UpstreamFailure {
  Value failure;
};

// Ends the whole lowering, not just one node's.
struct Abort {
  Error error;
};

enum class Progress : uint8_t { Untouched, Waiting, Done };

struct NodeOutcome {
  Progress progress = Progress::Untouched;
  Value obstacle;  // A Failure or Dead that passes along control edges; false if the node ran.
  Writes writes;
  int32_t step = -1;
  double flops = 0;
  int64_t iterations = 0;  // For a node in a loop: in how many it ran.
  bool isRolled = false;   // Its loop is one primitive, and its graphs have no frames.
};

// What all instances of one Scope share.
struct Place {
  Scope scope;
  std::map<ValueId, Weight> feeds;
  std::map<ValueId, Value> fedValues;
  std::map<NodeId, int64_t> repetitions;
  std::set<NodeId> unrolled;  // Loops that are not to be rolled.
  std::map<Call, std::unique_ptr<Place>> inner;

  Place& inside(Call call);
};

// One iteration of a dataflow loop.
struct Iteration {
  struct Carried {
    Value value;
    Writes writes;
  };

  LoopId loop = noId;  // noId outside all loops.
  int64_t number = 0;
  std::map<ValueId, Carried> carried;  // What each NextIteration gave last time.
  std::map<NodeId, Value> merged;      // In shape inference: what each Merge gave last time.
  bool widened = false;                // In shape inference: a Merge now gives something else.
};

struct CallFrame {
  CallFrame(Place& place, const Graph& graph, const Loops& loops)
      : place(place),
        graph(graph),
        loops(loops),
        values(graph.values.size()),
        given(graph.values.size()),
        awaited(graph.values.size()),
        nodes(graph.nodes.size()),
        loopProgress(loops.loops.size()) {}

  Place& place;
  const Graph& graph;
  const Loops& loops;
  Values values;              // False until lowered.
  std::vector<bool> given;    // By value: it is an argument or was fed, so its producer has no say.
  std::vector<bool> awaited;  // By value: its initializer is being lowered.
  std::vector<NodeOutcome> nodes;
  std::vector<Progress> loopProgress;
  Writes writesBefore;   // Those that the caller had seen.
  int64_t instance = 1;  // How often the caller has run this graph, this time included.
  std::map<NodeId, std::string> refusals;
  std::map<Call, std::unique_ptr<CallFrame>> calls;  // The last instance of each.
};

}  // namespace opscope
