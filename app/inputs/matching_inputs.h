#pragma once

#include "inputs/chosen_inputs.h"
#include "runner/inputs.h"

// Works out which of a model's inputs a file is for.
namespace opscope {

class InputMatcher {
 public:
  InputMatcher(const Model& model, GraphId root, const Signature* signature);

  // Those without a default, unless there is only one.
  const std::vector<ModelInput>& needed() const { return needed_; }

  // A set of tensors feeds the inputs that it names. Throws if that is none.
  std::vector<ChosenInput> inSet(const std::string& path);
  // The same for a set. Another file feeds the input that it is named after, or the only one; an image feeds
  // each that has the shape of one. A folder feeds those that its files are named after, or else its first
  // sample.
  std::vector<ChosenInput> inAnything(const std::string& path, const ImageOptions& image);

  std::vector<std::string> notes;  // On what was taken by its position, or left out.

 private:
  ChosenInput chosen(const ModelInput& input, InputSource source) const;

  GraphId root_;
  std::vector<ModelInput> all_;
  std::vector<ModelInput> needed_;
  std::map<std::string, ValueId> byName_;
};

// Files, and folders of ONNX's test data. Where it has the latter, the files are the model and its papers.
std::vector<std::string> samplesIn(const std::string& folder);

bool isImageFile(const std::string& path);  // By its extension.

}  // namespace opscope
