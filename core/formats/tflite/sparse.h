#pragma once

#include "formats/flatbuffer/flat_table.h"

namespace opscope::tflite {

// Where the stored elements of a sparse tensor belong. Its axes, and the axes within a block, are walked as
// the levels of a tree. A level is dense, or lists its children as compressed sparse rows do.
class SparseLayout {
 public:
  explicit SparseLayout(const FlatTable& sparsity);

  // `stored` is a vector. Throws if the layout does not fit it or the shape.
  Tensor expand(const Tensor& stored, const Ints& shape) const;

 private:
  // A vector of indices that stays in the file until it is needed.
  struct Indices {
    DType dtype = DType::Int32;
    Bytes bytes;
  };

  struct Level {
    bool dense = true;
    int64_t denseSize = 0;
    Indices segments;
    Indices indices;
  };

  // One step along a level, in elements of the dense tensor, and how many steps there is room for.
  struct Extent {
    int64_t stride = 1;
    int64_t size = 0;
  };

  static Indices indicesIn(const FlatTable& level, int typeSlot);
  Ints load(const Indices& indices) const;
  std::vector<Extent> extents(const Ints& shape) const;
  Ints descend(const Ints& parents, const Level& level, Extent extent) const;

  FilePtr file_;
  Ints order_;
  Ints blockAxes_;
  std::vector<Level> levels_;
};

}  // namespace opscope::tflite
