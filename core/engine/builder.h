#pragma once

#include <array>
#include <functional>
#include <memory>
#include <optional>

#include "base/error.h"
#include "engine/modes.h"
#include "engine/value.h"
#include "tensor/weight.h"

namespace opscope {

struct Program;
class ProgramWriter;

enum class Padding : uint8_t {
  Explicit,
  SameUpper,  // ceil(size / stride) positions, the odd pixel after.
  SameLower,  // The odd pixel before.
};

// One entry for each spatial axis. Empty lists mean 1 for strides and dilations, and 0 for padding.
struct WindowSpec {
  Ints size;  // For pooling; a convolution takes it from its weights.
  Ints strides;
  Ints dilations;
  Padding padding = Padding::Explicit;
  Ints before;
  Ints after;
  // Rounds the count of positions up, but no window starts beyond the input and its leading padding.
  bool ceilMode = false;
};

// Python's start:stop:step on one axis: negative ends count from the back, and both are clamped.
struct SliceRange {
  std::optional<Dim> start;
  std::optional<Dim> stop;
  int64_t step = 1;
};

// Adds primitives to a Program and gives each its type and shape. This is opscope's only shape inference.
// It folds small constants, and follows dimensions through small tensors (Shape, Gather, Concat, Mul).
// primitives.h says what each primitive computes. Axes may be negative. Operands that do not fit throw Error.
class Builder {
 public:
  // Computes a slot of the program as built so far.
  using Evaluator = std::function<Tensor(int32_t slot)>;

  // With no evaluator, only shapes are wanted: sizes may be names, and nothing large is computed.
  explicit Builder(Program& program, Evaluator evaluator = {});
  ~Builder();

  bool running() const;
  void setOrigin(int32_t origin);  // Of the instructions added from now on.
  ProgramWriter& writer() const { return *writer_; }

  // Reading values. When running these always answer; otherwise only for small, constant values.

  std::optional<Tensor> tryEvaluate(Value x);
  Tensor evaluate(Value x);  // Throws NotKnown, as do the next four.
  Ints ints(Value x);
  int64_t integer(Value x);  // Of a tensor with one element.
  double number(Value x);    // Likewise.
  std::vector<double> numbers(Value x);
  // The elements of a shape-like tensor, each an integer, a name or unknown. Needs only their count.
  Dims dims(Value x);

  // Sources.

  Value input(const Weight& data);
  Value unknown(const TensorType& type);  // For shape inference only.
  Value constant(const Weight& data);
  Value constant(const Tensor& data);
  Value scalar(DType dtype, double value);
  Value scalarLike(Value x, double value) { return scalar(x.dtype(), value); }
  Value full(DType dtype, const Dims& shape, double value);
  Value fromDims(const Dims& dims, DType dtype = DType::Int64);  // A vector; names stay known.
  Value fromDim(Dim dim, DType dtype = DType::Int64);            // A scalar.
  Value shapeOf(Value x, DType dtype = DType::Int64);
  Value iota(DType dtype, Dim count);                 // 0, 1, ... count - 1
  Value range(Value start, Value limit, Value step);  // Scalars of one type.
  Value random(Distribution distribution, DType dtype, const Dims& shape, uint64_t key,
               const std::array<uint64_t, 2>& counter);
  Value object(std::shared_ptr<const Object> object);

  // Movement.

  Value reshape(Value x, const Dims& shape);  // One size may be -1. 0 means 0.
  Value squeeze(Value x, const Ints& axes);   // Just those axes; none for an empty list.
  Value squeezeAll(Value x);
  Value unsqueeze(Value x, const Ints& axes);  // Axes of the result.
  Value transpose(Value x, const Ints& permutation);
  Value moveAxis(Value x, int64_t from, int64_t to);
  Value broadcast(Value x, const Dims& shape);                  // To exactly that shape.
  Value slice(Value x, const std::vector<SliceRange>& ranges);  // Axes past the list stay whole.
  Value slice(Value x, int64_t axis, const SliceRange& range);
  Value narrow(Value x, int64_t axis, Dim start, Dim length);  // Must be within bounds.
  Value pick(Value x, int64_t axis, Dim index);                // Drops the axis; -1 is the last.
  Values split(Value x, int64_t axis, const Dims& sizes);      // One size may be -1.
  Values splitEvenly(Value x, int64_t axis, int64_t count);
  Value concat(const Values& parts, int64_t axis);
  Value stack(const Values& parts, int64_t axis);
  Value tile(Value x, const Dims& repeats);
  // A negative amount crops. `fill` is one element of x's type, by default 0.
  Value pad(Value x, const Dims& before, const Dims& after, PadMode mode = PadMode::Constant,
            Value fill = {});
  // To a narrower type adds a last axis; to a wider one removes it.
  Value bitcast(Value x, DType dtype);

  // Indexing. Indices may have any integer type.

  Value gather(Value x, Value indices, int64_t axis, int64_t batchAxes = 0, bool wrap = true);
  Value gatherElements(Value x, Value indices, int64_t axis);
  Value gatherND(Value x, Value indices, int64_t batchAxes = 0, bool wrap = true);
  Value scatterElements(Value x, Value indices, Value updates, int64_t axis, ScatterKind kind);
  Value scatterND(Value x, Value indices, Value updates, ScatterKind kind, bool wrap = true);
  Value nonZero(Value x);
  Values unique(Value rows, bool sorted);
  Values nonMaxSuppression(Value boxes, Value scores, int64_t maxCount, float iouThreshold,
                           float scoreThreshold, float softSigma = 0);

  // Elementwise.

  Value unary(UnaryKind kind, Value x);
  Value binary(BinaryKind kind, Value a, Value b);
  Value binary(BinaryKind kind, Value a, double b) { return binary(kind, a, scalarLike(a, b)); }
  Value compare(CompareKind kind, Value a, Value b);
  Value compare(CompareKind kind, Value a, double b) { return compare(kind, a, scalarLike(a, b)); }
  Value select(Value condition, Value ifTrue, Value ifFalse);
  Value cast(Value x, DType dtype);
  Value clamp(Value x, double lowest, double highest);  // An infinite bound is left out.
  Value requantize(Value x, Value multiplier, Value shift, Rounding rounding);

  // Reduction.

  Value reduce(ReduceKind kind, Value x, const Ints& axes, bool keepAxes);  // No axes: x itself.
  Value reduceAll(ReduceKind kind, Value x);                                // To a scalar.
  Value argReduce(bool largest, Value x, int64_t axis, bool keepAxis, bool lastOnTies = false);
  Value cumulative(ReduceKind kind, Value x, int64_t axis, bool exclusive, bool reverse);
  Value argSort(Value x, int64_t axis, bool descending, Dim count);  // The first `count` positions.

  // Network.

  // numpy's matmul: vectors are promoted and batch axes broadcast.
  Value matMul(Value a, Value b, bool transposeA = false, bool transposeB = false);
  // The number of groups follows from the channels of x and of the weights.
  Value conv(Value x, Value weights, const WindowSpec& window);
  // `outputSize` gives the spatial sizes; if empty they follow from the window. With a Same padding, what
  // the full result exceeds them by is cropped from both ends.
  Value convTranspose(Value x, Value weights, const WindowSpec& window, int64_t groups,
                      const Dims& outputSize = {});
  Value pool(PoolKind kind, Value x, const WindowSpec& window);
  Value softmax(Value x, int64_t axis, bool logarithm = false);
  Value normalize(Value x, int64_t firstAxis, double epsilon, bool center = true);
  Value resample(Value x, int64_t axis, Value positions, Value weights);
  Value fft(Value x, bool inverse);

 private:
  std::unique_ptr<ProgramWriter> writer_;
};

// The shape that numpy broadcasts both to.
Dims broadcastShapes(const Dims& a, const Dims& b);

// first, first + 1, ... end - 1
Ints axisRange(int64_t first, int64_t end);

}  // namespace opscope
