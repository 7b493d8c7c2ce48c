#pragma once

#include "engine/program.h"
#include "runner/interpreter/interpreter.h"

namespace opscope {

using InputTypes = std::map<ValueId, TensorType>;

// A whole graph, lowered without running for inputs of the given types.
class ShapeTrace {
 public:
  // Of `options`, only the root and the feeds count.
  ShapeTrace(const Model& model, const RunOptions& options, InputTypes inputs, const Task& task);

  const Program& program() const { return program_; }
  Builder& builder() { return builder_; }
  Inference inference();
  Slot slotOf(ValueId value);  // Of a value of the root graph; -1 if it is no tensor.
  // Whether the instruction is in a branch or a loop, so that a run may never come to it.
  bool isConditional(const Instruction& instruction) const;
  // The one value of a tensor that holds no other; else nothing.
  std::optional<double> uniformValue(Slot slot);
  std::optional<Tensor> smallValue(Slot slot);

 private:
  const Model& model_;
  RunOptions options_;
  Program program_;
  Builder builder_{program_};
  Interpreter interpreter_;
};

}  // namespace opscope
