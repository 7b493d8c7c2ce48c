#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/task.h"
#include "tensor/quantization.h"
#include "tensor/statistics.h"
#include "tensor/weight.h"

// What the tensor viewer shows, without its widgets.
namespace opscope::gui {

// One entry of the viewer's list: a result, a weight, or the reason why there is none.
struct ViewerEntry {
  std::string name;
  std::optional<Weight> data;
  Quantization quantization;
  std::string message;  // With data, a remark on it.
};

// A tensor with the figures that take a pass over all of it.
struct TensorSummary {
  static constexpr int histogramBins = 96;
  static constexpr size_t topCount = 20;

  Tensor tensor;
  Statistics statistics;
  std::vector<int64_t> histogram;
  Ints largest;  // Flat indices of the largest values that are not NaN, the largest first.
};

TensorSummary summarize(const Tensor& tensor, const Task& task);

// The first NaN or infinity after `flatIndex`, going round at the end.
std::optional<int64_t> nextNonFinite(const Tensor& tensor, int64_t flatIndex, const Task& task);

// Every digit that tells the element from its neighbours, or with `brief`, what fits a cell.
std::string elementText(const Tensor& tensor, int64_t flatIndex, bool brief = false);

// A plane through a tensor of any rank. An axis of -1 is absent, and has size 1.
struct Slice {
  Ints shape;
  int rowAxis = -1;
  int columnAxis = -1;
  int channelAxis = -1;  // What the channel sheet and the image spread out.
  Ints position;         // Along the axes that are not in the plane.

  // The plane that most likely is the picture, for channels first or last.
  static Slice initial(const Ints& shape);

  int64_t size(int axis) const { return axis < 0 ? 1 : shape[axis]; }
  int64_t rows() const { return size(rowAxis); }
  int64_t columns() const { return size(columnAxis); }
  int64_t stride(int axis) const;
  int64_t origin() const;  // The flat index of row 0, column 0.
  int64_t flatIndex(int64_t row, int64_t column) const {
    return origin() + row * stride(rowAxis) + column * stride(columnAxis);
  }

  // Makes `axis` the rows or the columns, and keeps the three roles on different axes.
  void setPlaneAxis(bool rows, int axis);
};

struct CellRange {
  int64_t firstRow = 0;
  int64_t firstColumn = 0;
  int64_t lastRow = 0;
  int64_t lastColumn = 0;
};

// Cells as lines of text, for the clipboard and CSV files.
std::string cellsAsText(const Tensor& tensor, const Slice& slice, const CellRange& cells, char separator,
                        const Task& task);

}  // namespace opscope::gui
