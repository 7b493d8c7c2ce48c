#pragma once

#include "inputs/input_source.h"
#include "inputs/labels.h"
#include "runner/runtime_choice.h"
#include "runner/session.h"

namespace opscope {

struct ChosenInput {
  std::string name;
  TensorRef tensor;
  InputSource source;
};

// Reads them into `options.feeds`, and gives a line for each that was made up or prepared. Those that have no
// shape of their own get one that suits the others.
std::vector<std::string> loadInputs(const std::vector<ChosenInput>& inputs, const ModelPtr& model,
                                    RunOptions& options, const Task& task = Task::none());

// What the command line has set up for the window.
struct RunSetup {
  ModelPtr model;
  const Signature* signature = nullptr;
  RunOptions options;  // Without feeds.
  std::vector<ChosenInput> inputs;
  std::vector<TensorRef> tensors;  // To select.
  Labels labels;
  RuntimeChoice runtime;
};

}  // namespace opscope
