#include "inspector/tensor_view.h"

#include <algorithm>
#include <cmath>
#include <queue>

#include "base/error.h"
#include "base/text.h"
#include "tensor/convert.h"

namespace opscope::gui {
namespace {

// Calls visit(index, value) for the elements in [first, end) until it returns false.
template <class Visit>
void scan(const Tensor& tensor, int64_t first, int64_t end, const Task& task, Visit visit) {
  std::vector<double> block(1 << 14);
  for (; first < end; first += std::ssize(block)) {
    task.throwIfCancelled();
    const int64_t count = std::min(std::ssize(block), end - first);
    convertElements(tensor.dtype(), &tensor.bytes()[first * elementSize(tensor.dtype())], DType::Float64,
                    block.data(), count);
    for (int64_t i = 0; i < count; ++i) {
      if (!visit(first + i, block[i])) return;
    }
  }
}

Ints largestElements(const Tensor& tensor, const Task& task) {
  // The heap's top is the weakest kept: the smallest value, and of equal ones the latest.
  std::priority_queue<std::pair<double, int64_t>> kept;
  scan(tensor, 0, tensor.size(), task, [&](int64_t index, double value) {
    if (kept.size() < TensorSummary::topCount ? !std::isnan(value) : -value < kept.top().first) {
      kept.emplace(-value, index);
      if (kept.size() > TensorSummary::topCount) kept.pop();
    }
    return true;
  });
  Ints indices;
  for (; !kept.empty(); kept.pop()) indices.insert(indices.begin(), kept.top().second);
  return indices;
}

// Text from a model must not become a formula in a spreadsheet.
std::string quotedCell(const std::string& text) {
  std::string cell = text.find_first_of("=+-@") == 0 ? "\"'" : "\"";
  for (const char letter : text) cell.append(letter == '"' ? 2 : 1, letter);
  return cell + '"';
}

}  // namespace

TensorSummary summarize(const Tensor& tensor, const Task& task) {
  TensorSummary summary{.tensor = tensor};
  if (!isReal(tensor.dtype())) return summary;
  summary.statistics = computeStatistics(tensor);
  if (!std::isnan(summary.statistics.min)) {
    summary.histogram = computeHistogram(tensor, summary.statistics.min, summary.statistics.max,
                                         TensorSummary::histogramBins);
  }
  summary.largest = largestElements(tensor, task);
  return summary;
}

std::optional<int64_t> nextNonFinite(const Tensor& tensor, int64_t flatIndex, const Task& task) {
  std::optional<int64_t> found;
  const auto look = [&](int64_t index, double value) {
    if (!std::isfinite(value)) found = index;
    return !found;
  };
  scan(tensor, flatIndex + 1, tensor.size(), task, look);
  if (!found) scan(tensor, 0, flatIndex + 1, task, look);
  return found;
}

std::string elementText(const Tensor& tensor, int64_t flatIndex, bool brief) {
  switch (tensor.dtype()) {
    case DType::String: return printable(tensor.strings()[flatIndex], brief ? 40 : 4096);
    case DType::Bool: return tensor.at(flatIndex) != 0 ? "true" : "false";
    case DType::Int64: return std::to_string(tensor.values<int64_t>()[flatIndex]);
    case DType::UInt64: return std::to_string(tensor.values<uint64_t>()[flatIndex]);
    case DType::Complex64:
    case DType::Complex128: {
      const DType part = tensor.dtype() == DType::Complex64 ? DType::Float32 : DType::Float64;
      const Tensor pairs(part, {tensor.size(), 2}, tensor.storage());
      const std::string imaginary = elementText(pairs, flatIndex * 2 + 1, brief);
      return elementText(pairs, flatIndex * 2, brief) + (imaginary.starts_with('-') ? "" : "+") + imaginary +
             "j";
    }
    default: break;
  }
  const double value = tensor.at(flatIndex);
  if (!isFloat(tensor.dtype())) return fmt::format("{:.0f}", value);
  if (std::isnan(value)) return "NaN";
  if (std::isinf(value)) return value > 0 ? "Inf" : "-Inf";
  if (brief) return fmt::format("{:.5g}", value);
  return tensor.dtype() == DType::Float64 ? fmt::format("{}", value)
                                          : fmt::format("{}", static_cast<float>(value));
}

Slice Slice::initial(const Ints& shape) {
  Slice slice{.shape = shape, .position = Ints(shape.size())};
  std::vector<int> axes;
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    if (shape[axis] != 1) axes.push_back(axis);
  }
  if (axes.size() < 3) {
    if (!axes.empty()) slice.columnAxis = axes.back();
    if (axes.size() == 2) slice.rowAxis = axes.front();
    return slice;
  }
  // Of the last three axes, the two neighbours that are most alike in size are taken for height and width.
  const int first = axes[axes.size() - 3];
  const int middle = axes[axes.size() - 2];
  const int last = axes.back();
  const auto unlikeness = [&](int a, int b) {
    return std::abs(std::log(static_cast<double>(shape[a]) / static_cast<double>(shape[b])));
  };
  const bool channelsLast = unlikeness(first, middle) <= unlikeness(middle, last);
  slice.rowAxis = channelsLast ? first : middle;
  slice.columnAxis = channelsLast ? middle : last;
  slice.channelAxis = channelsLast ? last : first;
  return slice;
}

int64_t Slice::stride(int axis) const {
  return axis < 0 ? 0 : product(Ints(shape.begin() + axis + 1, shape.end()));
}

int64_t Slice::origin() const {
  int64_t flat = 0;
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    flat = flat * shape[axis] + (axis == rowAxis || axis == columnAxis ? 0 : position[axis]);
  }
  return flat;
}

void Slice::setPlaneAxis(bool rows, int axis) {
  int& role = rows ? rowAxis : columnAxis;
  for (int* other : {&rowAxis, &columnAxis, &channelAxis}) {
    if (axis >= 0 && other != &role && *other == axis) *other = role;
  }
  role = axis;
}

std::string cellsAsText(const Tensor& tensor, const Slice& slice, const CellRange& cells, char separator,
                        const Task& task) {
  std::string text;
  const int64_t step = slice.stride(slice.columnAxis);
  for (int64_t row = cells.firstRow; row <= cells.lastRow; ++row) {
    const int64_t start = slice.flatIndex(row, 0);
    for (int64_t column = cells.firstColumn; column <= cells.lastColumn; ++column) {
      task.throwIfCancelled();
      const std::string cell = elementText(tensor, start + column * step);
      text += tensor.dtype() == DType::String ? quotedCell(cell) : cell;
      text += column == cells.lastColumn ? '\n' : separator;
    }
  }
  return text;
}

}  // namespace opscope::gui
