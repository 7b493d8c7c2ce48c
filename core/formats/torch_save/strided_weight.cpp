#include "formats/torch_save/strided_weight.h"

#include <cstring>
#include <utility>

#include "base/system_limits.h"
#include "base/text.h"

namespace opscope {
namespace {

bool isDense(const Ints& shape, const Ints& strides) {
  if (product(shape) == 0) return true;
  int64_t expected = 1;
  for (size_t axis = shape.size(); axis-- > 0; expected *= shape[axis]) {
    if (shape[axis] != 1 && strides[axis] != expected) return false;
  }
  return true;
}

template <size_t width>
void gatherView(const std::byte* source, const Ints& strides, Tensor& result) {
  const Ints& shape = result.shape();
  const int64_t rowSize = shape.back();
  const int64_t step = strides.back();
  auto* target = static_cast<std::byte*>(result.mutableData());
  Ints index(shape.size());
  int64_t start = 0;
  for (int64_t row = result.size() / rowSize; row > 0; --row) {
    for (int64_t i = 0; i < rowSize; ++i, target += width)
      std::memcpy(target, source + (start + i * step) * width, width);
    for (size_t axis = shape.size() - 1; axis-- > 0;) {
      if (index[axis] + 1 < shape[axis]) {
        ++index[axis];
        start += strides[axis];
        break;
      }
      start -= strides[axis] * std::exchange(index[axis], 0);
    }
  }
}

Tensor viewOf(const Tensor& elements, const Ints& shape, const Ints& strides) {
  // A stride of 0 lets a few bytes stand for any size.
  constexpr int64_t worthAsking = 256 << 20;
  const auto bytes = static_cast<int64_t>(checkedByteSize(elements.dtype(), shape));
  if (bytes > worthAsking && bytes > availableMemory())
    overLimit("it expands to {}, which is past the limit of the memory that is available",
              formatBytes(static_cast<double>(bytes)));
  Tensor result = Tensor::uninitialized(elements.dtype(), shape);
  const std::byte* source = elements.bytes().data();
  switch (elementSize(elements.dtype())) {
    case 1: gatherView<1>(source, strides, result); break;
    case 2: gatherView<2>(source, strides, result); break;
    case 4: gatherView<4>(source, strides, result); break;
    case 8: gatherView<8>(source, strides, result); break;
    default: gatherView<16>(source, strides, result);
  }
  return result;
}

}  // namespace

int64_t endOfView(const Ints& shape, const Ints& strides, int64_t offset) {
  constexpr int64_t largestEnd = INT64_MAX / 16;  // So that it can be counted in bytes.
  bool isValid = strides.size() == shape.size() && offset >= 0 && offset < largestEnd;
  if (isValid && product(shape) == 0) return 0;
  int64_t last = offset;
  for (size_t axis = 0; isValid && axis < shape.size(); ++axis) {
    int64_t reach = 0;
    isValid = strides[axis] >= 0 && !__builtin_mul_overflow(shape[axis] - 1, strides[axis], &reach) &&
              !__builtin_add_overflow(last, reach, &last) && last < largestEnd;
  }
  if (!isValid) {
    malformed("a tensor of shape {} cannot have the strides {} and the offset {}", toString(shape),
              toString(strides), offset);
  }
  return last + 1;
}

Weight stridedWeight(DType dtype, const Ints& shape, const Ints& strides, int64_t offset,
                     std::function<FilePart()> storage) {
  const int64_t end = endOfView(shape, strides, offset);
  if (end == 0) return {dtype, shape, [=] { return Tensor::uninitialized(dtype, shape); }};
  const auto open = [=, storage = std::move(storage)] {
    const FilePart part = storage();
    const uint64_t width = elementSize(dtype);
    if (end * width > part.bytes.size()) {
      malformed("{}{} needs a storage of {} bytes, but the file holds {}", dtypeName(dtype), toString(shape),
                end * width, part.bytes.size());
    }
    return FilePart{part.file, part.slice(offset * width, (end - offset) * width)};
  };
  if (isDense(shape, strides)) return Weight::inFile(dtype, shape, open);
  return {dtype, shape,
          [=] { return viewOf(Weight::inFile(dtype, {end - offset}, open).load(), shape, strides); }};
}

}  // namespace opscope
