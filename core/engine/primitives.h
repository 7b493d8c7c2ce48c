#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <variant>

#include "engine/modes.h"
#include "tensor/weight.h"

// What a device must be able to compute. An instruction's result types are fixed when it is added, so a
// primitive holds only what they do not tell. Axes are never negative. Operands of arithmetic share one
// type; floats narrower than 32 bits are computed in float32 and rounded once. NaN passes through
// everything, Min, Max, Relu, Pool and Softmax included.
namespace opscope {

// One entry for each spatial axis. The result's shape says how many positions there are; the last
// may overhang `after`.
struct Window {
  Ints size;
  Ints strides;
  Ints dilations;
  Ints before;
  Ints after;

  bool operator==(const Window&) const = default;
};

struct LoopBody;

namespace prim {

// Sources.

// Data that is given at run time: a fed tensor or a variable's value. No pass may fold it.
struct Input {
  Weight data;
};
struct Constant {
  Weight data;
};
// Stands for a value during shape inference, or in a loop's body. It cannot run.
struct Unknown {};
// (start, step): scalars. Element i is start + i * step.
struct Range {};
// TensorFlow's Philox 4x32-10 stream and its distributions, for float and (Uniform only: raw bits)
// integer types. TensorFlow's stateful ops have key = seed and counter = {0, seed2}.
struct Random {
  Distribution distribution;
  uint64_t key;
  std::array<uint64_t, 2> counter;  // Low half first.
};

// Movement, for elements of any fixed size.

struct Reshape {};
struct Transpose {
  Ints permutation;  // Result axis i is operand axis permutation[i].
};
struct Broadcast {};
// Result index i along an axis reads start + i * step. Steps may be negative.
struct Slice {
  Ints starts;
  Ints steps;
};
struct Concat {
  int axis;
};
// (x, fill): `fill` is a scalar. `before` is not negative; the result's shape gives what comes after.
struct Pad {
  PadMode mode;
  Ints before;
};
struct Bitcast {};

// Indexing. Indices are Int64. One that is out of range is an Error; with `wrap`, -1 is the last.

// (x, indices). The first `batchAxes` axes are shared. Result: x[:axis] + indices[batchAxes:] + x[axis+1:].
struct Gather {
  int axis;
  int batchAxes;
  bool wrap;
};
// (x, indices) of one rank. The result has the shape of `indices`.
struct GatherElements {
  int axis;
};
// (x, indices): the last axis of `indices` holds coordinates.
struct GatherND {
  int batchAxes;
  bool wrap;
};
// (x, indices, updates). GatherElements and ScatterElements always wrap.
struct ScatterElements {
  int axis;
  ScatterKind kind;
};
// (x, indices, updates)
struct ScatterND {
  ScatterKind kind;
  bool wrap;
};

// These three have sizes that depend on data. The kernel decides the sizes of its results.

// (x: Bool) gives Int64 [count, rank], in row-major order.
struct NonZero {};
// (x: [n, m]) finds the distinct rows, in order of first appearance or sorted. Three Int64 results: where
// each first appears [k], which of them each row is [n], and how often each appears [k].
struct Unique {
  bool sorted;
};
// (boxes: float32 [n, 4] as two corners y1, x1, y2, x2 in any order; scores: float32 [n]). Takes boxes by
// falling score, the lower index first on ties, while score > scoreThreshold, and drops one whose IoU with
// a taken box is > iouThreshold. With softSigma > 0, scores decay as in TensorFlow's soft NMS.
// Results: Int64 indices [k] and their float32 scores [k].
struct NonMaxSuppression {
  int64_t maxCount;
  float iouThreshold;
  float scoreThreshold;
  float softSigma;
};

// Elementwise. Operands broadcast as in numpy.

struct Unary {
  UnaryKind kind;
};
struct Binary {
  BinaryKind kind;
};
struct Compare {
  CompareKind kind;
};
struct Select {};  // (condition: Bool, ifTrue, ifFalse)
struct Cast {};    // As convertElements.
// (x, multiplier, shift), all Int32, gives Int32: x * multiplier * 2^(shift - 31).
struct Requantize {
  Rounding rounding;
};

// Reduction. Reduced axes stay, with size 1.

struct Reduce {
  ReduceKind kind;
  Ints axes;  // Ascending.
};
// Int64. NaN counts as the extreme.
struct ArgReduce {
  bool largest;
  int axis;
  bool lastOnTies;
};
struct Cumulative {
  ReduceKind kind;  // Not Mean.
  int axis;
  bool exclusive;
  bool reverse;
};
// Int64 positions along the axis in stable sorted order, NaN as the largest; as many as the result holds.
struct Sort {
  int axis;
  bool descending;
};

// Network. Images are channels-last, [batch, spatial..., channels], with one to three spatial axes.
// In MatMul, Conv and ConvTranspose, integers narrower than 32 bits accumulate in, and give, Int32.

// Both operands have the result's rank, at least 2; batch axes broadcast.
struct MatMul {
  bool transposeA;
  bool transposeB;
};
// (x, weights: [spatial..., in / groups, out]). Padding is zeros.
struct Conv {
  Window window;
  int64_t groups;
};
// (x, weights: [spatial..., out / groups, in]). Input position i and tap k add to result position
// i * stride + k * dilation - before. `before` may be negative.
struct ConvTranspose {
  Window window;
  int64_t groups;
};
// An integer average is rounded to nearest, halves away from zero.
struct Pool {
  PoolKind kind;
  Window window;
};
struct Softmax {
  int axis;
  bool logarithm;
};
// Over all axes from `firstAxis` on: (x - mean) / sqrt(variance + epsilon), or without `center`,
// x / sqrt(mean(x^2) + epsilon).
struct Normalize {
  int firstAxis;
  double epsilon;
  bool center;
};
// (x, positions: Int64 [out, taps], weights: [out, taps]). Along `axis`, result o is the sum over taps t of
// weights[o, t] * x[positions[o, t]]. A negative position is skipped. Every kind of resize is one of these
// for each axis.
struct Resample {
  int axis;
};
// (x: [..., n, 2]): the discrete Fourier transform of (real, imaginary) pairs. The inverse divides by n.
struct Fft {
  bool inverse;
};

// (states..., sequences..., invariants...). Runs the body `count` times, at least once, on the next row of
// each sequence; with `reverse`, from the last row to the first. loop_body.h says what its results are.
struct Loop {
  std::shared_ptr<const LoopBody> body;
  int64_t count;
  bool reverse;
};

}  // namespace prim

using Primitive =
    std::variant<prim::Unknown, prim::Input, prim::Constant, prim::Range, prim::Random, prim::Reshape,
                 prim::Transpose, prim::Broadcast, prim::Slice, prim::Concat, prim::Pad, prim::Bitcast,
                 prim::Gather, prim::GatherElements, prim::GatherND, prim::ScatterElements, prim::ScatterND,
                 prim::NonZero, prim::Unique, prim::NonMaxSuppression, prim::Unary, prim::Binary,
                 prim::Compare, prim::Select, prim::Cast, prim::Requantize, prim::Reduce, prim::ArgReduce,
                 prim::Cumulative, prim::Sort, prim::MatMul, prim::Conv, prim::ConvTranspose, prim::Pool,
                 prim::Softmax, prim::Normalize, prim::Resample, prim::Fft, prim::Loop>;

}  // namespace opscope
