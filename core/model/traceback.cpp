#include "model/traceback.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "base/text.h"
#include "base/text_table.h"
#include "model/origin.h"

namespace opscope {
namespace {

// `File "model.py", line 12, in forward`
std::optional<SourceLine> frameIn(std::string_view text) {
  constexpr std::string_view opening = "File \"", middle = "\", line ", closing = ", in ";
  // Source lines are indented by four, and one of them may look like a frame.
  if (text.starts_with("    ")) return std::nullopt;
  text = trimmed(text);
  if (!text.starts_with(opening)) return std::nullopt;
  text.remove_prefix(opening.size());
  const size_t end = text.rfind(middle);
  if (end == std::string_view::npos) return std::nullopt;
  SourceLine frame{.file = text.substr(0, end)};
  text.remove_prefix(end + middle.size());
  const auto [rest, error] = std::from_chars(text.data(), text.data() + text.size(), frame.line);
  if (error != std::errc() || frame.line < 0) return std::nullopt;
  text.remove_prefix(rest - text.data());
  if (text.starts_with(closing)) frame.function = text.substr(closing.size());
  return frame;
}

// With a slash before each folder, also from Windows.
std::string withSlashes(std::string_view file) {
  std::string path = "/" + lowerCase(file);
  std::ranges::replace(path, '\\', '/');
  return path;
}

// A checkout of PyTorch is known by its subfolders, since users too have folders called torch.
bool isTorchsOwn(std::string_view file) {
  constexpr std::array marks = {"-packages/torch/", "/torch/nn/",           "/torch/_",
                                "/torch/ao/",       "/torch/fx/",           "/torch/amp/",
                                "/torch/export/",   "/torch/autograd/",     "/torch/utils/_",
                                "/torch/onnx/",     "/torch/functional.py", "<eval_with_key>"};
  const std::string path = withSlashes(file);
  return std::ranges::any_of(marks, [&](const char* mark) { return path.find(mark) != std::string::npos; });
}

bool isInstalled(std::string_view file) {
  const std::string path = withSlashes(file);
  return isTorchsOwn(file) || path.find("/site-packages/") != std::string::npos ||
         path.find("/dist-packages/") != std::string::npos;
}

std::optional<SourceLine> lastFrameOutside(std::string_view traceback, bool (*isInside)(std::string_view)) {
  const std::vector<SourceLine> frames = framesOf(traceback);
  const auto found = std::find_if(frames.rbegin(), frames.rend(),
                                  [&](const SourceLine& frame) { return !isInside(frame.file); });
  return found == frames.rend() ? std::nullopt : std::optional(*found);
}

}  // namespace

std::string SourceLine::place() const { return fmt::format("{}:{}", printable(file, 500), line); }

std::vector<SourceLine> framesOf(std::string_view traceback) {
  std::vector<SourceLine> frames;
  while (!traceback.empty()) {
    std::string_view text = takeLine(traceback);
    if (text.ends_with('\r')) text.remove_suffix(1);
    if (const std::optional<SourceLine> frame = frameIn(text)) {
      frames.push_back(*frame);
    } else if (!frames.empty() && frames.back().code.empty()) {
      frames.back().code = trimmed(text);
    }
  }
  return frames;
}

std::optional<SourceLine> sourceLineOf(std::string_view traceback) {
  return lastFrameOutside(traceback, isTorchsOwn);
}

std::optional<SourceLine> projectLineOf(std::string_view traceback) {
  return lastFrameOutside(traceback, isInstalled);
}

std::string_view tracebackOf(const Model& model, const NodeRef& node) {
  if (node.node == noId) return {};
  for (NodeRef at = node;; at.scope.calls.pop_back()) {
    const Origin* origin = nodeAt(model, at).origin.get();
    if (origin != nullptr && !origin->traceback.empty()) return origin->traceback;
    if (at.scope.calls.empty()) return {};
    at.node = at.scope.calls.back().node;
  }
}

}  // namespace opscope
