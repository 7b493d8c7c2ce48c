#include "cli/input_options.h"

#include <algorithm>
#include <filesystem>
#include <set>

#include "base/output_file.h"
#include "base/text.h"
#include "cli/output.h"
#include "cli/python_options.h"
#include "inputs/matching_inputs.h"
#include "inputs/tensor_sets.h"
#include "inputs/typed_numbers.h"
#include "runner/inputs.h"

namespace opscope::cli {
namespace {

namespace fs = std::filesystem;

// In NAME=PATH, NAME=NUMBERS, or either without a name.
struct InputText {
  size_t start = 0;  // Of what follows the name.
  bool isNumbers = false;
};

// A name and a path may both hold '=', so the path is the shortest end of the text that exists.
InputText splitInput(const std::string& text) {
  std::error_code missing;
  for (size_t start = text.size(); start-- > 0;) {
    if ((start == 0 || text[start - 1] == '=') && fs::exists(text.substr(start), missing)) return {start};
  }
  const size_t start = text.rfind('=') + 1;
  if (looksLikeTypedNumbers(text.substr(start))) return {start, true};
  if (start == 0) return {};
  wrongUsage("--input {}: there is no such file, either under that name or after an '='", printable(text));
}

ImageOptions imageOptionsFrom(const Arguments& arguments) {
  ImageOptions image{.bgr = arguments.text("--image-order") == "bgr",
                     .mean = parseNumberList(arguments.text("--image-mean")),
                     .scale = parseNumberList(arguments.text("--image-scale"))};
  if (arguments.has("--image-layout")) {
    image.layout = arguments.text("--image-layout") == "nchw" ? ImageOptions::Layout::ChannelsFirst
                                                              : ImageOptions::Layout::ChannelsLast;
  }
  if (arguments.has("--image-size")) {
    const std::string size = lowerCase(arguments.text("--image-size"));
    const size_t cross = size.find('x');
    image.width = static_cast<int>(parseInteger(size.substr(0, cross), "--image-size", 1, INT32_MAX));
    image.height = static_cast<int>(parseInteger(size.substr(cross + 1), "--image-size", 1, INT32_MAX));
  }
  return image;
}

class InputChooser {
 public:
  InputChooser(const Model& model, const RunRequest& request) : model_(model), request_(request) {}

  std::vector<ChosenInput> chosen;

  void feed(const std::string& name, const InputSource& source) {
    chosen.push_back({name, resolve(name), source});
  }

  // A set of tensors feeds the inputs that it names, and any other file the model's only input.
  void feedUnnamed(const InputSource& source) {
    InputMatcher matcher(model_, request_.options.root, request_.signature);
    if (source.kind == InputSource::Kind::File && isTensorSet(source.path)) {
      for (ChosenInput& input : matcher.inSet(source.path)) chosen.push_back(std::move(input));
      for (const std::string& note : matcher.notes) printMessage(note);
      return;
    }
    const std::vector<ModelInput>& inputs = matcher.needed();
    if (inputs.size() != 1) {
      wrongUsage("the model has {} inputs, so write --input NAME={}", inputs.size(),
                 printable(source.path + source.numbers));
    }
    feed(inputs[0].name, source);
  }

 private:
  TensorRef resolve(const std::string& name) const {
    const std::vector<NamedTensor> found =
        resolveName(model_, request_.options.root, request_.signature, name, true);
    if (found.size() > 1) {
      wrongUsage("node {} has {} outputs; feed one of them, such as {}", inQuotes(name), found.size(),
                 inQuotes(found[0].name));
    }
    return found[0].ref;
  }

  const Model& model_;
  const RunRequest& request_;
};

}  // namespace

std::vector<Option> inputOptions() {
  return {
      {.name = "--input",
       .valueName = "NAME=FILE",
       .help = "Feed any tensor from .npy, .npz, .pt, .pb, .csv, raw .bin, an image, a folder of them, or "
               "numbers: 1,2,3",
       .repeatable = true},
      {.name = "--fill",
       .valueName = "NAME=VALUE",
       .help = "Feed a tensor with one value throughout",
       .repeatable = true},
      {.name = "--random",
       .valueName = "NAME=SEED",
       .help = "Feed a tensor with generated data",
       .repeatable = true},
      {.name = "--zero",
       .valueName = "NAME=PART",
       .help = "Zero a computed tensor: all of it with NAME=, or a part as in numpy: NAME=:,3",
       .repeatable = true},
      {.name = "--clamp",
       .valueName = "NAME=LOW,HIGH",
       .help = "Keep a computed tensor within bounds",
       .repeatable = true},
      {"--image-size", "WxH", "Stretch images to this size; by default the input's"},
      {.name = "--image-order",
       .valueName = "ORDER",
       .help = "Order of an image's channels (rgb)",
       .choices = {"rgb", "bgr"}},
      {.name = "--image-layout",
       .valueName = "LAYOUT",
       .help = "Where the channels go, if the shape does not tell",
       .choices = {"nhwc", "nchw"}},
      {"--image-mean", "M[,M,M]", "Subtracted from the pixels (0, or as the model's metadata says)"},
      {"--image-scale", "S[,S,S]", "Multiplies pixels after that; 1/255 is a number too (1)"}};
}

std::vector<ChosenInput> chosenInputsFrom(const Arguments& arguments, const Model& model,
                                          const RunRequest& request) {
  InputChooser chooser(model, request);
  const ImageOptions image = imageOptionsFrom(arguments);
  for (const std::string& text : arguments.all("--input")) {
    const auto [start, isNumbers] = splitInput(text);
    const InputSource source =
        isNumbers ? InputSource{.kind = InputSource::Kind::Numbers, .numbers = text.substr(start)}
                  : InputSource{.path = text.substr(start), .image = image};
    if (!isNumbers && fs::is_directory(source.path) && !isTensorSet(source.path))
      wrongUsage("{} is a folder of samples, which only run, nan, diff and fix take", printable(source.path));
    start == 0 ? chooser.feedUnnamed(source) : chooser.feed(text.substr(0, start - 1), source);
  }
  for (const std::string& text : arguments.all("--fill")) {
    const auto [name, value] = splitAssignment(text, "NAME=VALUE");
    chooser.feed(name, {.kind = InputSource::Kind::Constant, .value = parseNumber(value, "--fill")});
  }
  for (const std::string& text : arguments.all("--random")) {
    const auto [name, seed] = splitAssignment(text, "NAME=SEED");
    chooser.feed(name, {.kind = InputSource::Kind::Random,
                        .seed = static_cast<uint64_t>(parseInteger(seed, "--random", 0, INT64_MAX))});
  }
  for (const std::string& text : arguments.all("--zero")) {
    const auto [name, part] = splitAssignment(text, "NAME=PART");
    chooser.feed(name, {.kind = InputSource::Kind::Zeroed, .numbers = part});
  }
  for (const std::string& text : arguments.all("--clamp")) {
    const auto [name, bounds] = splitAssignment(text, "NAME=LOW,HIGH");
    chooser.feed(name, {.kind = InputSource::Kind::Clamped, .numbers = bounds});
  }
  for (const ChosenInput& input : inputsFromText(arguments, model, request, chooser.chosen))
    chooser.chosen.push_back(input);
  return std::move(chooser.chosen);
}

Option labelsOption() {
  return {"--labels", "FILE",
          "The names of the classes: one on each line, a config.json or a tokenizer.json"};
}

Labels labelsFrom(const Arguments& arguments) {
  return arguments.has("--labels") ? readLabels(arguments.text("--labels")) : Labels();
}

std::vector<Sample> samplesOf(const Arguments& arguments) {
  const std::vector<std::string> inputs = arguments.all("--input");
  std::vector<std::string> names;
  std::vector<std::vector<std::string>> inputsBySample;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const auto [start, isNumbers] = splitInput(inputs[i]);
    const std::string path = inputs[i].substr(start);
    if (isNumbers || !fs::is_directory(path) || isTensorSet(path)) continue;
    const std::vector<std::string> files = samplesIn(path);
    if (!names.empty() && files.size() != names.size())
      wrongUsage("{} holds {} samples, but another input's folder holds {}", path, files.size(),
                 names.size());
    inputsBySample.resize(files.size(), inputs);
    for (size_t k = 0; k < files.size(); ++k) {
      inputsBySample[k][i] = inputs[i].substr(0, start) + files[k];
      protectFile(files[k]);
      if (names.size() == k) names.push_back(fs::path(files[k]).filename());
    }
  }
  if (names.empty()) return {{"", arguments}};
  std::vector<Sample> samples;
  samples.reserve(names.size());
  for (size_t k = 0; k < names.size(); ++k)
    samples.push_back({names[k], arguments.with("--input", inputsBySample[k]).with(moreSamples, {"yes"})});
  return samples;
}

}  // namespace opscope::cli
