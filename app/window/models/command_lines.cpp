#include "window/models/command_lines.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "inputs/matching_inputs.h"

namespace opscope::gui {
namespace {

// A name from a model must stay one word, and must not put control characters into a terminal.
std::string shellWord(const std::string& text) {
  const auto isHarmless = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("_-./:,=@+").find(static_cast<char>(letter)) != std::string_view::npos;
  };
  if (!text.empty() && std::ranges::all_of(text, isHarmless)) return text;
  const bool isPrintable = printable(text) == text;
  std::string word = isPrintable ? "'" : "$'";
  for (const char letter : text) {
    if (isPrintable) {
      word += letter == '\'' ? "'\\''" : std::string(1, letter);
    } else {
      word += isHarmless(letter) ? std::string(1, letter)
                                 : fmt::format("\\x{:02x}", static_cast<unsigned char>(letter));
    }
  }
  return word + "'";
}

std::string numberList(const std::vector<double>& numbers) {
  std::vector<std::string> parts;
  parts.reserve(numbers.size());
  for (const double number : numbers) parts.push_back(fmt::format("{}", number));
  return joined(parts, ",");
}

}  // namespace

CommandLine::CommandLine(std::string_view command, const std::vector<std::string>& paths) : text_("opscope") {
  add(command);
  for (const std::string& path : paths) add(shellWord(path));
}

CommandLine& CommandLine::add(std::string_view option) {
  text_.append(" ").append(option);
  return *this;
}

CommandLine& CommandLine::add(std::string_view option, const std::string& value) {
  return add(fmt::format("{}{}{}", option, value.starts_with('-') ? '=' : ' ', shellWord(value)));
}

CommandLine& CommandLine::addView(const Document& document) {
  if (document.entry.signature > 0) add("--signature", document.signature()->name);
  for (const auto& [name, size] : document.dims) add("--dim", fmt::format("{}={}", name, size));
  return *this;
}

CommandLine& CommandLine::addRuntime(std::string_view option, const RuntimeChoice& runtime) {
  if (runtime.name.empty()) return *this;
  add(option, runtime.name);
  if (!runtime.provider.empty()) add("--provider", runtime.provider);
  return runtime.python.program.empty() ? *this : add("--python", runtime.python.program);
}

void CommandLine::addImage(const ImageOptions& image) {
  if (image.width > 0 && image.height > 0)
    add("--image-size", fmt::format("{}x{}", image.width, image.height));
  if (image.bgr) add("--image-order bgr");
  if (image.layout != ImageOptions::Layout::FromShape)
    add("--image-layout", image.layout == ImageOptions::Layout::ChannelsFirst ? "nchw" : "nhwc");
  if (!image.mean.empty()) add("--image-mean", numberList(image.mean));
  if (!image.scale.empty()) add("--image-scale", numberList(image.scale));
}

CommandLine& CommandLine::addRun(const Document& document, const std::vector<ChosenInput>& inputs,
                                 const RunOptions& options) {
  using Kind = InputSource::Kind;
  addView(document);
  std::set<std::string> wholeSets;
  std::optional<ImageOptions> image;
  for (const ChosenInput& input : inputs) {
    const InputSource& source = input.source;
    const auto isOfSet = [&](const ChosenInput& other) {
      return other.source.isEdit() || other.source.path == source.path;
    };
    if (source.kind == Kind::File && !source.entry.empty() &&
        (source.entry != input.name || std::ranges::all_of(inputs, isOfSet))) {
      if (wholeSets.insert(source.path).second) add("--input", source.path);
      continue;
    }
    constexpr std::array names{"--input", "--fill", "--random", "--input", "--zero", "--clamp"};
    const std::string value = source.kind == Kind::File       ? source.path
                              : source.kind == Kind::Constant ? fmt::format("{}", source.value)
                              : source.kind == Kind::Random   ? std::to_string(source.seed)
                                                              : source.numbers;
    add(names.at(static_cast<size_t>(source.kind)), fmt::format("{}={}", input.name, value));
    if (source.kind == Kind::File && !image && (isImageFile(source.path) || source.image != ImageOptions()))
      image = source.image;
  }
  if (image) addImage(*image);
  if (options.seed != 0) add("--seed", std::to_string(options.seed));
  if (options.execution.device != "cpu") add("--device", options.execution.device);
  return *this;
}

}  // namespace opscope::gui
