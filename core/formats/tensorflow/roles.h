#pragma once

#include "model/model.h"

// Tells a graph's computation from what only sets it up. TensorFlow's files mark none of this.
namespace opscope::tensorflow {

bool isAssignment(const Node& node);    // (variable, value)
bool writesVariable(const Node& node);  // The one at input 0, in any way.
bool isRestore(const Node& node);

// Gives Role::Read to the Identity nodes that only pass on a constant or a variable.
void markReads(Graph& graph);

// What a MetaGraph says of its main graph.
struct GraphHints {
  std::vector<NodeId> initializers;  // Assignments that give variables their first values.
  std::vector<NodeId> plumbing;      // The nodes that save, restore and set up.
  std::vector<ValueId> kept;         // The inputs and outputs of signatures, which are never plumbing.
};

// Finds the main graph's initializers, plumbing, inputs and outputs.
void organizeMainGraph(Graph& graph, const GraphHints& hints);

}  // namespace opscope::tensorflow
