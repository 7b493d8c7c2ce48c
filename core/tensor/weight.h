#pragma once

#include <functional>
#include <memory>

#include "tensor/tensor.h"

namespace opscope {

struct BlockCodec;
struct FilePart;

// A tensor that a model stores. Its type is known at once; its elements are read and decoded only by
// `load`, so opening a model costs the same at any size, and a missing data file fails only a run.
class Weight {
 public:
  // `load` may run on any thread, more than once, and may throw Error.
  Weight(DType dtype, Ints shape, std::function<Tensor()> load);
  explicit Weight(const Tensor& tensor);

  // Little-endian elements at `bytes`, a span of `file`.
  static Weight inFile(DType dtype, const Ints& shape, FilePtr file, Bytes bytes);
  // The same in a file that is open only while it is read. `open` gives just the weight's bytes.
  static Weight inFile(DType dtype, const Ints& shape, std::function<FilePart()> open);
  // Elements of 2 or 4 bits, as unpackNarrow takes them from the UInt8 weight `bytes`.
  static Weight packed(DType dtype, const Ints& shape, const Weight& bytes);
  // Float32 elements that `codec` decodes from the UInt8 weight `bytes`. The last axis is whole blocks.
  static Weight inBlocks(const BlockCodec& codec, const Ints& shape, const Weight& bytes);
  // One element that fills the whole shape. It stays that small until someone loads it.
  static Weight repeated(const Tensor& element, const Ints& shape);
  // Data that follows from its type and `seed` alone.
  static Weight seeded(DType dtype, Ints shape, uint64_t seed, std::function<Tensor()> load);

  DType dtype() const { return source_->dtype; }
  const Ints& shape() const { return source_->shape; }
  int64_t size() const { return source_->size; }
  TensorType type() const { return {dtype(), toDims(shape())}; }
  // The scalar of a repeated weight; otherwise not valid().
  const Tensor& repeatedElement() const { return source_->repeated; }
  // What a weight was made from that is in memory already; otherwise not valid().
  const Tensor& heldTensor() const { return source_->held; }
  // Never the same for different data of one type, even after the weight has gone.
  uint64_t serial() const { return source_->serial; }
  // Equal for copies of one weight.
  const void* identity() const { return source_.get(); }

  // The bytes of a weight that is packed or in blocks; otherwise null.
  const Weight* packedBytes() const { return source_->bytes.get(); }
  const BlockCodec* codec() const { return source_->codec; }  // Null unless it is in blocks.
  double storedBytes() const;

  Tensor load() const;
  // Whether `loadRows` can read parts of so many elements, and nothing else.
  bool hasRowsOf(int64_t length) const;
  // Gives [rows, length], where row i starts at the element rows[i] * length.
  Tensor loadRows(const Ints& rows, int64_t length) const;

 private:
  struct Source {
    DType dtype;
    Ints shape;
    int64_t size;
    std::function<Tensor()> load;
    uint64_t serial;
    Tensor repeated;
    Tensor held;
    std::function<FilePart()> open;
    std::shared_ptr<const Weight> bytes;
    const BlockCodec* codec = nullptr;
  };

  std::shared_ptr<Source> source_;
};

}  // namespace opscope
