#pragma once

#include "inputs/chosen_inputs.h"
#include "window/models/document.h"

namespace opscope::gui {

// A line for a POSIX shell that does what the window does.
class CommandLine {
 public:
  CommandLine(std::string_view command, const std::vector<std::string>& paths);

  CommandLine& add(std::string_view option);
  CommandLine& add(std::string_view option, const std::string& value);
  CommandLine& addView(const Document& document);  // Its signature and dimensions.
  CommandLine& addRuntime(std::string_view option, const RuntimeChoice& runtime);
  CommandLine& addRun(const Document& document, const std::vector<ChosenInput>& inputs,
                      const RunOptions& options);

  const std::string& text() const { return text_; }

 private:
  void addImage(const ImageOptions& image);

  std::string text_;
};

}  // namespace opscope::gui
