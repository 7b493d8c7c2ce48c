#pragma once

#include <string>
#include <vector>

#include "runner/session.h"

// Cuts a part out of a model and writes it in the model's own format.
namespace opscope {

struct ExtractRequest {
  ModelPtr model;
  // How the whole model runs, for sizes and data. A tensor that is fed becomes an input of the part.
  RunOptions run;

  // Either the nodes that lie between these tensors...
  std::vector<TensorRef> from;  // Empty for all that `to` depends on.
  std::vector<TensorRef> to;
  bool skipUnrelatedOutputs = false;  // Leaves out those of `to` that `from` does not lead to.
  // ...or these nodes. Both ways bring the weights along, and whatever is computed from weights alone.
  std::vector<NodeRef> selection;

  std::string path;
  bool withData = false;
  bool randomWeights = false;
};

struct Extraction {
  struct Port {
    std::string name;  // In the new file.
    TensorRef origin;
    TensorType type;
  };

  int64_t nodes = 0;  // As the new file's main graph holds them.
  int64_t bytes = 0;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::string inputsFile;  // Empty if it was not written.
  std::string expectedFile;
  std::vector<std::string> notes;  // Sentences for the user.
};

// Throws with the reason if the part cannot be written.
Extraction extractPart(const ExtractRequest& request, const Task& task = Task::none());

// The extension that a part of this model takes, with its dot. Throws if opscope does not write the format.
std::string partExtension(const Model& model);

}  // namespace opscope
