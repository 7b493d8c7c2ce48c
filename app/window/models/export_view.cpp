#include "window/models/export_view.h"

#include "base/error.h"
#include "base/files.h"
#include "base/output_file.h"
#include "base/text.h"
#include "diagram/writers.h"
#include "paint/picture_files.h"

namespace opscope::gui {

void exportView(const diagram::Picture& picture, const std::string& path, const Task& task) {
  static const std::map<std::string, std::string (*)(const diagram::Picture&)> writers{
      {".svg", diagram::toSvg},
      {".png", paint::toPng},
      {".pdf", paint::toPdf},
      {".dot", diagram::toDot},
      {".json", diagram::toJson}};
  const auto writer = writers.find(lowerExtension(path));
  if (writer == writers.end())
    malformed("{}: the name must end in .svg, .png, .pdf, .dot or .json", printable(path));
  const std::string content = writer->second(picture);
  task.throwIfCancelled();
  writeFile(path, content);
}

}  // namespace opscope::gui
