#pragma once

#include <functional>
#include <memory>

#include "analysis/sources/ordered_tensor.h"
#include "analysis/sources/precision.h"
#include "base/task.h"

// A model's tensors on one input, in the model's own terms, wherever they come from.
namespace opscope {

// An input, or a result that depends on one. A node in a loop gives one for each iteration.
struct SourceTensor {
  TensorRef ref;                   // The tensor whose values the source gives.
  std::vector<TensorRef> aliases;  // It, and those that were only passed on or encoded anew on the way.
  std::vector<NodeRef> nodes;  // The one that computes it, then those that encode it. An input may have none.
  std::vector<size_t> parents;  // The nearest of the source's tensors that it is computed from.
  Ints shape;
  DType dtype = DType::Unknown;
  Quantization quantization;
  int64_t iteration = 0;
  bool isLastIteration = true;
  bool isInput = false;
  bool isProduct = false;   // Its node multiplies matrices or convolves.
  bool isAvailable = true;  // A dump may leave it out.

  Precision weights = Precision::Full;  // Of the constants that go into it.
  Precision inside = Precision::Full;   // Of what is rounded between its parents and it.
  Precision stored =
      Precision::Full;  // Of its own elements, in the coarsest encoding that they went through.
  Grid grid;

  // Equal for tensors that are computed alike from their parents, in their order. Empty if that is not known.
  std::string recipe;
  size_t handle = 0;  // What its source finds the values by.

  std::optional<NodeRef> node() const { return nodes.empty() ? std::nullopt : std::optional(nodes[0]); }
  // A class, an index or a flag, where a neighbouring number is no nearer than any other.
  bool isLabel() const { return !isFloat(dtype) && quantization.empty(); }
};

struct SourceOutput {
  std::string name;
  size_t tensor = 0;  // Index into `tensors`.
  TensorRef ref;
};

// Gives the real values of one of the tensors that it was made for, as often as that was listed.
using TensorReader = std::function<OrderedTensor(size_t index)>;

class TensorSource {
 public:
  explicit TensorSource(ModelPtr model) : model(std::move(model)) {}
  virtual ~TensorSource() = default;

  // Memory is least if the tensors are then taken in order.
  virtual TensorReader read(const std::vector<size_t>& indices, const Task& task) = 0;
  // The real values of a tensor that depends on no input. Not valid() for any other, or if they are not at
  // hand.
  virtual Tensor constant(const TensorRef& tensor, const Task& task);

  // Makes one tensor of a result and of the quantizing, dequantizing and casts that alone follow it, since
  // the other model has one there. Nodes that `other` has too stay apart.
  void foldEncodings(const Model& other);

  // The nearest tensors on the ways back from one for which `isBoundary` holds. The others on those ways,
  // itself included, go to `passed`.
  std::vector<size_t> nearest(size_t index, const std::function<bool(size_t)>& isBoundary,
                              std::vector<size_t>* passed = nullptr) const;

  // In quotes, as its own node gives it.
  std::string nameOf(size_t index) const;

  ModelPtr model;
  std::vector<SourceTensor> tensors;  // Parents come first.
  std::vector<SourceOutput> outputs;
  std::vector<std::string> missingOutputs;  // Why each of the others cannot be had.
  bool hasEveryIteration = true;            // If not, only the last.
  bool hasOnlyModuleResults = false;

 protected:
  // With its type, its quantization and what follows from those and from its node.
  SourceTensor describe(const TensorRef& ref, DType dtype, Ints shape,
                        const std::optional<NodeRef>& node) const;
};

// Dequantized if it is quantized; otherwise as it is.
Tensor realValues(const Tensor& stored, const Quantization& quantization);

}  // namespace opscope
