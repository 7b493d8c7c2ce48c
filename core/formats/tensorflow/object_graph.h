#pragma once

#include "formats/tensorflow/node_index.h"
#include "formats/tensorflow/restore.h"

// TensorFlow 2 also saves the tree of Python objects that a model was. It tells what each function captures.
namespace opscope::tensorflow {

// The main graph's variables by their numbers in that tree.
std::map<int64_t, ValueId> variablesByObject(const std::vector<Restored>& restored, Checkpoint& checkpoint);

// The same where no restore op ties the two together. A variable that no node can be shown to stand for is
// added to the main graph's values.
std::map<int64_t, ValueId> findObjectVariables(Model& model, wire::Message objectGraph);
std::vector<Restored> restoreByObject(const std::map<int64_t, ValueId>& variables, Checkpoint& checkpoint);

// Lets the saved functions run on their own, by turning their captured arguments into the variables and
// constants that they are. In a model with no signature, the root object's methods become signatures.
void readObjectGraph(Model& model, wire::Message objectGraph, const NodeIndex& mainNodes,
                     const std::map<int64_t, ValueId>& variables);

}  // namespace opscope::tensorflow
