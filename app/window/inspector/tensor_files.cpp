#include "window/inspector/tensor_files.h"

#include <QBuffer>

#include "base/error.h"
#include "base/files.h"
#include "tensor/npy.h"

namespace opscope::gui {
namespace {

std::string encodePng(const TensorPicture& picture) {
  if (picture.image.isNull()) malformed("{}", picture.message.toStdString());
  // Viewers blur a tiny picture when they enlarge it, so each element becomes a block of pixels.
  const int factor = std::max(1, 512 / std::max(picture.image.width(), picture.image.height()));
  QBuffer buffer;
  if (!picture.image.scaled(picture.image.size() * factor).save(&buffer, "PNG"))
    overLimit("out of memory for the picture");
  return buffer.data().toStdString();
}

}  // namespace

void saveTensor(const std::string& path, const TensorSummary& summary, const Slice& slice,
                const PictureStyle& style, const Task& task) {
  const std::string extension = lowerExtension(path);
  if (extension == ".npy") {
    writeFile(path, encodeNpy(summary.tensor.download()));
  } else if (extension == ".csv") {
    writeFile(path, cellsAsText(summary.tensor, slice, slice.allCells(), ',', task));
  } else if (extension == ".png") {
    writeFile(path, encodePng(drawPicture(summary, slice, style, task)));
  } else {
    malformed("{}: the name must end in .npy, .csv or .png", path);
  }
}

}  // namespace opscope::gui
