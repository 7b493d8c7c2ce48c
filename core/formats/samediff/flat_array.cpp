#include "formats/samediff/flat_array.h"

#include <algorithm>
#include <cstring>

#include "base/error.h"
#include "base/limits.h"
#include "formats/samediff/arguments.h"

namespace opscope::samediff {
namespace {

enum ArraySlot : uint8_t { Layout, Buffer, Type, BigEndian };

constexpr int64_t emptyFlag = 8;
constexpr int64_t columnMajor = 'f';

void swapBytes(Tensor& tensor) {
  const size_t width = elementSize(tensor.dtype());
  auto* bytes = static_cast<std::byte*>(tensor.mutableData());
  for (size_t at = 0; width > 1 && at < tensor.byteSize(); at += width)
    std::reverse(bytes + at, bytes + at + width);
}

Tensor fromColumnMajor(const Tensor& stored) {
  Tensor result = Tensor::uninitialized(stored.dtype(), stored.shape());
  const size_t width = elementSize(stored.dtype());
  for (int64_t flat = 0; flat < stored.size(); ++flat) {
    int64_t rest = flat;
    int64_t source = 0;
    for (int axis = stored.rank() - 1; axis >= 0; --axis) {
      source = source * stored.shape()[axis] + rest % stored.shape()[axis];
      rest /= stored.shape()[axis];
    }
    std::memcpy(static_cast<std::byte*>(result.mutableData()) + flat * width, &stored.bytes()[source * width],
                width);
  }
  return result;
}

}  // namespace

Weight readArray(FlatTable array) {
  // The rank, the sizes, the strides, flags, an element stride, and the order.
  const Ints layout = array.ints(Layout, DType::Int64);
  const int64_t rank = layout.empty() ? -1 : layout[0];
  if (rank < 0 || rank > limits::tensorRank || std::ssize(layout) < 2 * rank + 4)
    malformed("an array's shape is damaged");
  const DType dtype = dtypeOfCode(array.scalar<int8_t>(Type));
  const bool isEmpty = rank == 0 && (layout[1] & emptyFlag) != 0;
  const Ints shape = isEmpty ? Ints{0} : Ints(layout.begin() + 1, layout.begin() + 1 + rank);
  const Weight stored =
      Weight::inFile(dtype, shape, array.file(), product(shape) == 0 ? Bytes() : array.bytes(Buffer));
  return {dtype, shape, [stored, swaps = array.flag(BigEndian), order = layout[2 * rank + 3]] {
            if (!isReal(stored.dtype()))
              unsupported("a stored array of type {} cannot be read", dtypeName(stored.dtype()));
            Tensor tensor = stored.load();
            if (swaps) swapBytes(tensor);
            return order == columnMajor ? fromColumnMajor(tensor) : tensor;
          }};
}

}  // namespace opscope::samediff
