#pragma once

#include <optional>
#include <string>
#include <vector>

#include "formats/protobuf/wire.h"
#include "runner/session.h"

// Runs ONNX models against expected tensors.
namespace opscope::test {

struct OnnxCase {
  std::string name;
  std::string model;
  std::vector<Tensor> inputs;  // For the inputs that have no default, in order.
  std::vector<Tensor> outputs;
  double rtol = 1e-3;  // ONNX's own tolerances.
  double atol = 1e-7;
  std::optional<std::string> note;  // Part of what the run must say at a node. If empty, it must say nothing.
};

struct Verdict {
  enum Kind : uint8_t { Passes, Refused, Random, Wrong };

  Kind kind = Passes;
  std::string detail;
};

ModelPtr readOnnx(const std::string& bytes);
Tensor readTensorProto(const std::string& bytes);

// What tools/record/onnx_runtime recorded, or with "fitted.pb", tools/record/onnx_fitted.py.
std::vector<OnnxCase> recordedCases(const std::string& file = "recorded.pb");

// The case's inputs, for the graph of its model.
RunOptions feedsFor(const Graph& graph, const std::vector<Tensor>& inputs);

// A case is also wrong if a shape that was inferred without running contradicts a computed one, with
// the inputs' sizes as declared or as names.
Verdict judge(const OnnxCase& onnxCase);

}  // namespace opscope::test
