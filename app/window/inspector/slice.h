#pragma once

#include <functional>
#include <string>

#include "engine/device_tensor.h"
#include "window/models/tensor_look.h"

namespace opscope::gui {

struct CellRange {
  int64_t firstRow = 0;
  int64_t firstColumn = 0;
  int64_t lastRow = 0;
  int64_t lastColumn = 0;

  int64_t rows() const { return lastRow - firstRow + 1; }
  int64_t columns() const { return lastColumn - firstColumn + 1; }
  bool contains(int64_t row, int64_t column) const {
    return row >= firstRow && row <= lastRow && column >= firstColumn && column <= lastColumn;
  }
};

// A plane through a tensor of any rank. An axis of -1 is absent, and has size 1.
struct Slice {
  Ints shape;
  int rowAxis = -1;
  int columnAxis = -1;
  int channelAxis = -1;  // What the channel properties and the image spread out.
  Ints position;         // Along the axes that are not in the plane.

  std::vector<std::string> names;  // Empty, or one for each axis.

  static Slice initial(const Ints& shape, const TensorLook& look = {});
  std::string nameOf(int axis) const;

  int64_t size(int axis) const { return axis < 0 ? 1 : shape[axis]; }
  int64_t rows() const { return size(rowAxis); }
  int64_t columns() const { return size(columnAxis); }
  CellRange allCells() const { return {0, 0, rows() - 1, columns() - 1}; }
  int64_t stride(int axis) const;
  int64_t origin() const;  // The flat index of row 0, column 0.
  int64_t flatIndex(int64_t row, int64_t column) const {
    return origin() + row * stride(rowAxis) + column * stride(columnAxis);
  }

  // Makes `axis` the rows or the columns, and keeps the three roles on different axes.
  void setPlaneAxis(bool rows, int axis);
  Slice inChannel(int64_t channel) const;

  // Copies just these cells back from the tensor's device.
  Tensor read(const DeviceTensor& tensor, const CellRange& cells) const;
  // The same, in pieces of a bounded size that follow each other in row-major order.
  void readInPieces(const DeviceTensor& tensor, const CellRange& cells, const Task& task,
                    const std::function<void(const Tensor&)>& visit) const;
};

// Cells as lines of text, for the clipboard and CSV files.
std::string cellsAsText(const DeviceTensor& tensor, const Slice& slice, const CellRange& cells,
                        char separator, const Task& task);

}  // namespace opscope::gui
