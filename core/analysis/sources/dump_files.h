#pragma once

#include <map>

#include "model/scope.h"

namespace opscope {

// What a runtime wrote of one run. Elements are read only when a tensor is loaded.
struct Dump {
  std::string location;
  std::map<TensorRef, Weight> tensors;
  std::vector<std::string> unmatched;  // Files that name nothing in the model, or that cannot be used.
  std::vector<std::string> notes;
  bool isFromHooks = false;
};

// Reads a file of tensors, or a folder of such files, .npy files or MindSpore Lite's raw dumps. Each file of
// several tensors, and each folder that is no part of a tensor's name, is a run of its own.
std::vector<Dump> openDumps(const std::string& location, const Model& model, const Signature* signature);

}  // namespace opscope
