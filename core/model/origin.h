#pragma once

#include <string>
#include <vector>

namespace opscope {

// One call of one of the author's modules.
struct ModuleCall {
  std::string path;       // From the root: "model.layers.1.mlp".
  std::string className;  // As the file gives it: "transformers.models.llama.modeling_llama.LlamaMLP".
  int call = 0;           // Which call of that module it is, where the file says. The first is 0.

  bool operator==(const ModuleCall&) const = default;
};

// Where a node came from, in the terms of the model's author.
struct Origin {
  std::vector<ModuleCall> modules;  // From outer to inner. The root, whose path is empty, is left out.
  std::string traceback;            // Python's text, innermost frame last.
};

}  // namespace opscope
