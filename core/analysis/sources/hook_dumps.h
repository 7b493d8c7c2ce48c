#pragma once

#include <set>

#include "analysis/sources/dump_files.h"
#include "formats/tensor_files.h"
#include "model/inference.h"
#include "model/modules.h"
#include "runner/names.h"

namespace opscope {

// Finds what PyTorch's forward hooks saved among a model's tensors. A name is a module's path, which is empty
// for the root; it may go on with "@1" for one call, and with ".0" for an item of a tuple or list.
class HookNames {
 public:
  HookNames(const Model& model, const Signature* signature);

  // Even if the file lacks that module's result.
  bool namesModule(const std::string& name) const { return moduleIn(name).has_value(); }

  // Adds the entries that surely are a tensor of the model to `dump`, and lists the others there.
  void match(const NamedWeights& entries, Dump& dump) const;

 private:
  std::optional<std::string> moduleIn(std::string name) const;
  std::optional<TensorRef> resultFor(const std::string& module, const Ints& shape) const;
  bool listsAllOutputs(const NamedWeights& entries) const;
  bool fits(const TensorRef& tensor, const Ints& shape) const;

  const Model& model_;
  std::vector<NamedTensor> outputs_;
  std::vector<CalledModule> calls_;
  std::map<std::string, std::vector<const CalledModule*>> callsByName_;
  std::set<std::string> sequences_;  // Modules with numbered children: there ".0" is no item of a tuple.
  Inference shapes_;
};

}  // namespace opscope
