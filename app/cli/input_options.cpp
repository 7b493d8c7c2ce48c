#include "cli/input_options.h"

#include <algorithm>
#include <filesystem>
#include <set>

#include "base/output_file.h"
#include "base/text.h"
#include "cli/output.h"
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

// Files, and folders of ONNX's test data. Where it has the latter, the files are the model and its papers.
std::vector<std::string> samplesIn(const std::string& folder) {
  std::set<std::string> files;
  std::set<std::string> sets;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    if (entry.path().filename().string().starts_with('.')) continue;
    if (entry.is_regular_file()) files.insert(entry.path());
    if (entry.is_directory() && isTensorSet(entry.path())) sets.insert(entry.path());
  }
  if (!sets.empty()) files = sets;
  if (files.empty()) wrongUsage("{}: the folder holds no samples", folder);
  return {files.begin(), files.end()};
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
    if (source.kind == InputSource::Kind::File && isTensorSet(source.path)) return feedSet(source.path);
    const std::vector<ModelInput> inputs = neededInputs();
    if (inputs.size() != 1) {
      wrongUsage("the model has {} inputs, so write --input NAME={}", inputs.size(),
                 printable(source.path + source.numbers));
    }
    feed(inputs[0].name, source);
  }

 private:
  std::vector<ModelInput> neededInputs() const {
    std::vector<ModelInput> inputs = modelInputs(model_, request_.options.root, request_.signature);
    if (inputs.size() > 1) std::erase_if(inputs, [](const ModelInput& input) { return input.hasDefault; });
    return inputs;
  }

  // People save the expected outputs, or all tensors, beside the inputs. Feeding those would leave nothing to
  // run.
  void feedSet(const std::string& path) {
    const GraphId root = request_.options.root;
    const Graph& graph = model_.graphs[root];
    std::map<std::string, ValueId> byName;
    for (const ModelInput& input : modelInputs(model_, root, request_.signature)) {
      byName.emplace(input.name, input.value);
    }
    for (const ValueId input : graph.inputs) {
      byName.emplace(graph.valueName(input), input);
      byName.emplace(std::to_string(input), input);
      if (const NodeId node = graph.values[input].producer; node != noId)
        byName.emplace(graph.nodes[node].name, input);
    }
    std::vector<std::string> leftOut;
    const std::vector<SetEntry> entries = openTensorSet(path);
    const std::vector<ModelInput> needed = neededInputs();
    const auto placed = std::count_if(entries.begin(), entries.end(), [](const SetEntry& entry) {
      return entry.position && entry.data.dtype() != DType::Unknown;
    });
    for (const SetEntry& entry : entries) {
      if (const auto input = byName.find(entry.name); input != byName.end()) {
        chosen.push_back({entry.name, {{.root = root}, input->second}, {.path = path, .entry = entry.name}});
      } else if (placed == std::ssize(needed) && entry.position && *entry.position < needed.size()) {
        const ModelInput& next = needed[*entry.position];
        chosen.push_back({next.name, {{.root = root}, next.value}, {.path = path, .entry = entry.name}});
        if (placed > 1)
          printMessage(
              fmt::format("input {} is {}, by its position", inQuotes(next.name), inQuotes(entry.name)));
      } else {
        leftOut.push_back(inQuotes(entry.name));
      }
    }
    if (leftOut.empty()) return;
    const size_t count = leftOut.size();
    constexpr size_t mostListed = 4;
    leftOut.resize(std::min(count, mostListed));
    const std::string list =
        joined(leftOut, ", ") + (count > mostListed ? fmt::format(" and {} more", count - mostListed) : "");
    if (count == entries.size()) {
      wrongUsage("{} holds no input of the model, only {}; write --input NAME={} to feed one of those", path,
                 list, path);
    }
    printMessage(fmt::format("{}: left out {}, as only the model's inputs are fed", path, list));
  }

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
      {"--image-size", "WxH", "Stretch images to this size; by default the input's"},
      {.name = "--image-order",
       .valueName = "ORDER",
       .help = "Order of an image's channels (rgb)",
       .choices = {"rgb", "bgr"}},
      {.name = "--image-layout",
       .valueName = "LAYOUT",
       .help = "Where the channels go, if the shape does not tell",
       .choices = {"nhwc", "nchw"}},
      {"--image-mean", "M[,M,M]", "Subtracted from the pixels (0)"},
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
      wrongUsage("{} is a folder of samples, which only run, nan and diff take", printable(source.path));
    start == 0 ? chooser.feedUnnamed(source) : chooser.feed(text.substr(0, start - 1), source);
  }
  for (const std::string& text : arguments.all("--fill")) {
    const auto [name, value] = splitAssignment(text, "NAME=VALUE");
    chooser.feed(name, {.kind = InputSource::Kind::Constant, .value = parseNumber(value, "--fill")});
  }
  return std::move(chooser.chosen);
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
