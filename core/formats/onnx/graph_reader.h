#pragma once

#include "base/task.h"
#include "formats/onnx/functions.h"
#include "formats/onnx/tensor_reader.h"

namespace opscope::onnx {

// What all the graphs of one file share while they are read.
struct ReadContext {
  Model& model;
  const Task& task;
  FilePtr file;  // Of the messages.
  int64_t irVersion = 0;
  Opsets opsets;
  TensorReader tensors{model, file};
  FunctionLibrary functions{model};
  int64_t nodeCount = 0;
};

// Adds the main graph, its subgraphs and the local functions to the model.
void readGraphs(ReadContext& context, const wire::Message& mainGraph);

}  // namespace opscope::onnx
