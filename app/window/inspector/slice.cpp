#include "window/inspector/slice.h"

#include <algorithm>
#include <cmath>

#include "tensor/element_text.h"

namespace opscope::gui {
namespace {

// Text from a model must not become a formula in a spreadsheet.
std::string quotedCell(const std::string& text) {
  std::string cell = text.find_first_of("=+-@") == 0 ? "\"'" : "\"";
  for (const char letter : text) cell.append(letter == '"' ? 2 : 1, letter);
  return cell + '"';
}

}  // namespace

Slice Slice::initial(const Ints& shape, const TensorLook& look) {
  // A plane of one element shows nothing, as in a pooled feature map or a filter of 1 by 1.
  const bool hasPlane = look.plane && shape[look.plane->rows] * shape[look.plane->columns] > 1;
  const PlaneAxes plane = hasPlane ? *look.plane : likelyPlane(shape);
  return {shape, plane.rows, plane.columns, plane.channels, Ints(shape.size()), look.axes};
}

std::string Slice::nameOf(int axis) const {
  return names.empty() || names[axis].empty() ? "axis " + std::to_string(axis) : names[axis];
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

Slice Slice::inChannel(int64_t channel) const {
  Slice moved = *this;
  if (channelAxis >= 0) moved.position[channelAxis] = channel;
  return moved;
}

Tensor Slice::read(const DeviceTensor& tensor, const CellRange& cells) const {
  return tensor.read(flatIndex(cells.firstRow, cells.firstColumn), {cells.rows(), cells.columns()},
                     {stride(rowAxis), stride(columnAxis)});
}

void Slice::readInPieces(const DeviceTensor& tensor, const CellRange& cells, const Task& task,
                         const std::function<void(const Tensor&)>& visit) const {
  constexpr int64_t mostElements = 1 << 18;
  if (tensor.size() == 0) return;
  const int64_t down = std::max<int64_t>(mostElements / cells.columns(), 1);
  for (int64_t row = cells.firstRow; row <= cells.lastRow; row += down) {
    for (int64_t column = cells.firstColumn; column <= cells.lastColumn; column += mostElements) {
      task.throwIfCancelled();
      visit(read(tensor, {row, column, std::min(row + down - 1, cells.lastRow),
                          std::min(column + mostElements - 1, cells.lastColumn)}));
    }
  }
}

std::string cellsAsText(const DeviceTensor& tensor, const Slice& slice, const CellRange& cells,
                        char separator, const Task& task) {
  std::string text;
  int64_t written = 0;
  slice.readInPieces(tensor, cells, task, [&](const Tensor& piece) {
    for (int64_t i = 0; i < piece.size(); ++i) {
      const std::string cell = formatElement(piece, i);
      text += piece.dtype() == DType::String ? quotedCell(cell) : cell;
      text += ++written % cells.columns() == 0 ? '\n' : separator;
    }
  });
  return text;
}

}  // namespace opscope::gui
