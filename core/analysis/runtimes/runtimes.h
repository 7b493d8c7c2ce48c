#pragma once

#include "analysis/runtimes/python_job.h"
#include "analysis/sources/dump_files.h"
#include "runner/session.h"

// A format's own runtime, from the user's Python, as a source of tensors.
namespace opscope {

struct Runtime {
  std::string_view name;
  std::string_view title;
  std::string_view formatId;
};

inline constexpr std::array<Runtime, 3> allRuntimes{{{"onnxruntime", "ONNX Runtime", "onnx"},
                                                     {"litert", "LiteRT", "tflite"},
                                                     {"mindspore-lite", "MindSpore Lite", "mslite"}}};

const Runtime* runtimeFor(const Model& model);  // Null if its format has none.

// The tensors of the root graph that depend on its inputs.
std::vector<TensorRef> varyingTensors(const Model& model, GraphId root);

// The model runs as it is. For inner tensors it runs again with those as outputs, which may undo fusions.
class RuntimeRun {
 public:
  // The session supplies the inputs, fed or generated.
  RuntimeRun(const ModelPtr& model, Session& session, const std::vector<TensorRef>& wanted,
             const RuntimeChoice& choice, const Task& task);

  // Outputs are those of the first run. No computed tensor ever comes from opscope's engine.
  DeviceResult resultOf(const TensorRef& tensor) const;

  Dump plain;    // Inputs and outputs.
  Dump exposed;  // All of the second run, if there was one; else as `plain`.
  bool outputsChange = false;

 private:
  void expose(const std::vector<TensorRef>& wanted, const Task& task);
  void compareOutputs();
  std::string runInto(Dump& dump, const std::vector<ValueId>& inner, const Task& task) const;

  ModelPtr model_;
  RuntimeChoice choice_;
  Scope scope_;
  std::string title_;
  std::vector<ValueId> inputs_;
  std::string whyNotExposed_;
};

}  // namespace opscope
