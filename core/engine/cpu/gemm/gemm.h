#pragma once

#include <functional>

#include "engine/cpu/gemm/conv_patches.h"

namespace opscope::cpu {

// A MatMul or a Conv of one compute type and one set of shapes, none of them empty. A MatMul is a convolution
// whose pixels are the rows of its first operand.
class Gemm {
 public:
  // Is called for each range of the result's elements as soon as it is complete, while it is still in the
  // cache.
  using Finisher = std::function<void(int64_t begin, int64_t end)>;

  Gemm(const Primitive& primitive, DType dtype, const Ints& x, const Ints& weights, const Ints& result);

  // Whether it gains from having its second operand in the order in which it is read.
  bool packs() const;
  Tensor pack(const Tensor& weights) const;
  // Equal for products that pack the same weights alike.
  Ints packedForm() const {
    return {terms_, columns_, groups_, transposesWeights_, packs(), static_cast<int64_t>(dtype_)};
  }
  // Each thread makes itself a finisher, if there is a way to make one.
  void run(const Tensor& x, const Tensor& weights, bool isPacked, Tensor& result,
           const std::function<Finisher()>& makeFinisher = {}) const;

 private:
  // Some of the terms of each sum: few enough that their weights stay in the cache.
  struct Block {
    std::vector<Segment> segments;
    int64_t first = 0;
    int64_t length = 0;
  };

  // Some of the columns of the result, all of one group.
  struct Panel {
    int64_t group;
    int64_t first;
    int64_t columns;
    int64_t width;   // Rounded up to whole vectors.
    int64_t offset;  // Of its packed weights.
  };

  class Worker;

  math::WindowGeometry readMatMul(const prim::MatMul& product, const Ints& x, const Ints& weights,
                                  const Ints& result);
  math::WindowGeometry readConv(const prim::Conv& conv, const Ints& x, const Ints& result);
  void cutIntoBlocks();
  void cutIntoPanels();
  void packPanel(const std::byte* matrix, const Panel& panel, int64_t firstTerm, int64_t terms,
                 std::byte* target) const;

  DType dtype_;
  int64_t bytes_;
  Tiles tiles_;
  bool transposesX_ = false, transposesWeights_ = false, isDepthwise_ = false;
  int64_t groups_ = 1, channels_ = 0, terms_ = 0, columns_ = 0;
  StridedLayout images_, matrices_;  // Where each image of the result finds its two operands.
  ConvPatches patches_;
  std::vector<Block> blocks_;
  std::vector<Panel> panels_;
  int64_t strips_ = 1;  // A thread takes one patch and one strip of panels at a time.
};

}  // namespace opscope::cpu
