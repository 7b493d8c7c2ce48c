#pragma once

#include <functional>

#include "engine/cpu/gemm/conv_patches.h"
#include "engine/cpu/gemm/weight_panels.h"

namespace opscope::cpu {

// Is called for each range of a result's elements as soon as it is complete, while it is still in the cache.
using Finisher = std::function<void(int64_t begin, int64_t end)>;
// Each thread makes itself one. Null if there is nothing to finish.
using FinisherMaker = std::function<Finisher()>;

// A MatMul or a Conv of one compute type and one set of shapes, none of them empty. A MatMul is a convolution
// whose pixels are the rows of its first operand, which must not be transposed.
class Gemm {
 public:
  struct Operands {
    const void* x;
    WeightSource weights;  // A depthwise convolution takes them as they are, in the compute type.
    void* result;
    uint8_t padding = 0;            // Each byte of what surrounds x.
    const void* initial = nullptr;  // What the sums of each column start from, readable up to whole vectors.
  };

  Gemm(const Primitive& primitive, DType dtype, const Tiles& tiles, const Ints& x,
       const WeightEncoding& weights, const Ints& result);

  std::span<const Panel> panels() const { return panels_; }

  // Whether it gains from having its weights in the order in which it reads them.
  bool packs() const;
  // Whether that holds even for one run.
  bool rereadsWeights() const;
  int64_t packedBytes() const {
    return (panels_.back().start + panels_.back().width) * weights_.bytesInColumn();
  }
  Tensor pack(const WeightSource& source) const;
  // Equal for products that pack the same weights alike.
  Ints packedForm() const;

  void run(const Operands& operands, const FinisherMaker& makeFinisher = {}) const;

 private:
  // Some of the terms of each sum: few enough that their weights stay in the cache.
  struct Block {
    std::vector<Segment> segments;
    TermRange terms{};
  };

  class Worker;

  math::WindowGeometry readMatMul(const Ints& x, const Ints& weights, const Ints& result);
  math::WindowGeometry readConv(const prim::Conv& conv, const Ints& x, const Ints& result);
  void cutIntoBlocks(int64_t multiple);
  void cutIntoPanels();

  DType dtype_;
  int64_t bytes_;
  Tiles tiles_;
  bool isDepthwise_ = false;
  int64_t groups_ = 1, channels_ = 0, terms_ = 0, columns_ = 0, results_ = 0;
  StridedLayout images_, matrices_;  // Where each image of the result finds its two operands.
  ConvPatches patches_;
  Ints starts_;
  WeightPanels weights_;
  std::vector<Block> blocks_;
  std::vector<Panel> panels_;
  int64_t strips_ = 1;  // A thread takes one patch and one strip of panels at a time.
};

}  // namespace opscope::cpu
