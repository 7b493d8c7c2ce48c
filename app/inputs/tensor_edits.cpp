#include "inputs/tensor_edits.h"

#include <algorithm>
#include <charconv>
#include <cstring>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "base/text_table.h"
#include "inputs/input_source.h"

#include "tensor/flat_index.h"

namespace opscope {
namespace {

struct Span {
  int64_t first;
  int64_t end;
};

int64_t positionFrom(std::string_view text, int64_t size, int64_t fallback) {
  text = trimmed(text);
  if (text.empty()) return fallback;
  int64_t position = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), position);
  if (error != std::errc() || end != text.data() + text.size())
    malformed("{} is not a position; write a part as in numpy, such as :, 3", inQuotes(text));
  return position < 0 ? position + size : position;
}

std::vector<Span> spansOf(std::string_view part, const Ints& shape) {
  std::vector<Span> spans;
  while (!trimmed(part).empty()) {
    const std::string_view item = part.substr(0, part.find(','));
    part.remove_prefix(std::min(item.size() + 1, part.size()));
    if (spans.size() == shape.size()) malformed("the part has more axes than the shape {}", toString(shape));
    const int64_t size = shape[spans.size()];
    const size_t colon = item.find(':');
    const int64_t first = positionFrom(item.substr(0, colon), size, colon == std::string_view::npos ? -1 : 0);
    if (first < 0 || first >= size)
      malformed("axis {} of {} has no {}", spans.size(), toString(shape), inQuotes(trimmed(item)));
    const int64_t end =
        colon == std::string_view::npos ? first + 1 : positionFrom(item.substr(colon + 1), size, size);
    if (end <= first) malformed("{} holds no position", inQuotes(trimmed(item)));
    spans.push_back({first, std::min(end, size)});
  }
  return spans;
}

}  // namespace

Tensor zeroed(const Tensor& tensor, const std::string& part) {
  const std::vector<Span> spans = spansOf(part, tensor.shape());
  Tensor result = Tensor::fromBytes(tensor.dtype(), tensor.shape(), tensor.bytes());
  Ints counts;
  for (const Span& span : spans) counts.push_back(span.end - span.first);
  const size_t bytes =
      checkedByteSize(tensor.dtype(), Ints(tensor.shape().begin() + std::ssize(spans), tensor.shape().end()));
  for (int64_t n = 0, total = bytes > 0 ? product(counts) : 0; n < total; ++n) {
    const Ints offsets = unflatten(counts, n);
    int64_t run = 0;
    for (size_t axis = 0; axis < spans.size(); ++axis)
      run = run * tensor.shape()[axis] + spans[axis].first + offsets[axis];
    std::memset(static_cast<std::byte*>(result.mutableData()) + run * bytes, 0, bytes);
  }
  return result;
}

Tensor clamped(const Tensor& tensor, const std::string& bounds) {
  const std::vector<double> ends = parseNumberList(bounds);
  if (ends.size() != 2 || !(ends[0] <= ends[1]))
    malformed("give the lowest and the highest value, such as -1, 1");
  const Tensor stored = Tensor::fromDoubles(tensor.dtype(), {2}, ends);
  if (!isFloat(tensor.dtype()) && stored.toDoubles() != ends)
    malformed("the bounds must be numbers of the type {}", dtypeName(tensor.dtype()));
  Tensor result = Tensor::fromBytes(tensor.dtype(), tensor.shape(), tensor.bytes());
  const size_t bytes = elementSize(tensor.dtype());
  for (int64_t i = 0; i < tensor.size(); ++i) {
    if (const double value = tensor.at(i); value < ends[0] || value > ends[1]) {
      std::memcpy(static_cast<std::byte*>(result.mutableData()) + i * bytes,
                  stored.bytes().data() + (value < ends[0] ? 0 : bytes), bytes);
    }
  }
  return result;
}

}  // namespace opscope
