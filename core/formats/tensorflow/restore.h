#pragma once

#include "formats/tensorflow/checkpoint.h"
#include "model/model.h"

// Gives variables the values that TensorFlow would after loading a model.
namespace opscope::tensorflow {

// One assignment that a restore op makes.
struct Restored {
  ValueId variable = noId;  // In the main graph.
  std::string key;          // Empty if the value is not simply a tensor of the checkpoint.
  std::string slice;
};

// Keys need not be the variables' names, so this follows the main graph's node `restore` and what it calls.
std::vector<Restored> traceRestore(const Model& model, NodeId restore);

// For a graph that has no restore op: each variable whose name is a key.
std::vector<Restored> restoreByName(const Graph& graph, const Checkpoint& checkpoint);

// Whether each of those keys is there, with its variable's type.
bool fits(const Graph& graph, const std::vector<Restored>& restored, Checkpoint& checkpoint);

// A variable that the checkpoint cannot give loses its initializer, so that a run is refused.
void restoreVariables(Model& model, const std::vector<Restored>& restored, Checkpoint& checkpoint);
void withholdVariables(Model& model, const std::vector<Restored>& restored, const std::string& reason);

// A SavedModel's init op runs after the restore, so what it assigns wins.
void applyInitOp(Model& model, NodeId initOp);

// Copies each variable's stored value, or why it has none, to the other nodes that stand for it.
void shareVariables(Model& model);

}  // namespace opscope::tensorflow
