#include "cli/run_options.h"

#include <algorithm>

#include "base/files.h"
#include "base/text.h"
#include "cli/output.h"
#include "formats/formats.h"
#include "inputs/input_source.h"
#include "model/describe.h"
#include "runner/inputs.h"
#include "tensor/npy.h"

namespace opscope::cli {
namespace {

// Enough for the state of loops, which is computed while they are unrolled.
constexpr int64_t defaultCacheMegabytes = 256;

// Names may hold '=', so the split is at the last one.
std::pair<std::string, std::string> splitAssignment(const std::string& text, std::string_view form) {
  const size_t equals = text.rfind('=');
  if (equals == std::string::npos) malformed("{} is not of the form {}", inQuotes(text), form);
  return {text.substr(0, equals), text.substr(equals + 1)};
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

class FeedReader {
 public:
  FeedReader(const Model& model, RunRequest& request) : model_(model), request_(request) {}

  void feed(const std::string& name, const InputSource& source) {
    const TensorRef tensor = resolve(name);
    const std::string label = "input " + inQuotes(name);
    const LoadedInput loaded =
        withContext(label, [&] { return loadInput(source, model_, tensor, name, request_.options.dims); });
    if (!loaded.note.empty()) printMessage(label + " " + loaded.note);
    add(name, tensor, loaded.tensor);
  }

  // An .npz feeds the inputs that it names, and any other file the model's only input.
  void feedUnnamed(const InputSource& source) {
    if (lowerExtension(source.path) == ".npz") return feedArchive(source.path);
    std::vector<ModelInput> inputs = modelInputs(model_, request_.options.root, request_.signature);
    if (inputs.size() > 1) std::erase_if(inputs, [](const ModelInput& input) { return input.hasDefault; });
    if (inputs.size() != 1) {
      malformed("the model has {} inputs, so write --input NAME={}", inputs.size(), printable(source.path));
    }
    feed(inputs[0].name, source);
  }

 private:
  // People save the expected outputs, or all tensors, beside the inputs. Feeding those would leave nothing to
  // run.
  void feedArchive(const std::string& path) {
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
    const auto entries = openNpz(path);
    for (const auto& [name, data] : entries) {
      const auto input = byName.find(name);
      if (input == byName.end()) {
        leftOut.push_back(inQuotes(name));
        continue;
      }
      add(name, {{.root = root}, input->second}, data.load());
    }
    if (leftOut.empty()) return;
    const size_t count = leftOut.size();
    constexpr size_t mostListed = 4;
    leftOut.resize(std::min(count, mostListed));
    const std::string list =
        joined(leftOut, ", ") + (count > mostListed ? fmt::format(" and {} more", count - mostListed) : "");
    if (count == entries.size()) {
      malformed("{} holds no input of the model, only {}; write --input NAME={} to feed one of those", path,
                list, path);
    }
    printMessage(fmt::format("{}: left out {}, as only the model's inputs are fed", path, list));
  }

  TensorRef resolve(const std::string& name) const {
    const std::vector<NamedTensor> found =
        resolveName(model_, request_.options.root, request_.signature, name, true);
    if (found.size() > 1) {
      malformed("node {} has {} outputs; feed one of them, such as {}", inQuotes(name), found.size(),
                inQuotes(found[0].name));
    }
    return found[0].ref;
  }

  void add(const std::string& name, const TensorRef& tensor, const Tensor& data) {
    if (!request_.options.feeds.emplace(tensor, data).second)
      malformed("input {} is given twice", inQuotes(name));
  }

  const Model& model_;
  RunRequest& request_;
};

void readFeeds(const Arguments& arguments, const Model& model, RunRequest& request) {
  FeedReader reader(model, request);
  const ImageOptions image = imageOptionsFrom(arguments);
  for (const std::string& text : arguments.all("--input")) {
    if (text.find('=') == std::string::npos) {
      reader.feedUnnamed({.path = text, .image = image});
    } else {
      const auto [name, path] = splitAssignment(text, "NAME=FILE");
      reader.feed(name, {.path = path, .image = image});
    }
  }
  for (const std::string& text : arguments.all("--fill")) {
    const auto [name, value] = splitAssignment(text, "NAME=VALUE");
    reader.feed(name, {.kind = InputSource::Kind::Constant, .value = parseNumber(value, "--fill")});
  }
}

}  // namespace

Option modelOption() {
  return {.name = "MODEL",
          .valueName = "FILE",
          .help = "A model file, or a folder that holds one",
          .required = true};
}

std::vector<Option> shapeOptions() {
  return {
      {"--signature", "NAME", "The signature to use; by default the serving one"},
      {.name = "--dim", .valueName = "NAME=SIZE", .help = "Size a dynamic dimension", .repeatable = true}};
}

std::vector<Option> withRunOptions(std::vector<Option> own) {
  const std::vector<Option> shared = {
      {.name = "--node",
       .valueName = "NAME",
       .help = "A tensor or node to compute; by default the outputs",
       .repeatable = true},
      {.name = "--input",
       .valueName = "NAME=FILE",
       .help = "Feed any tensor from .npy, .npz, raw .bin or an image",
       .repeatable = true},
      {.name = "--fill",
       .valueName = "NAME=VALUE",
       .help = "Feed a tensor with one value throughout",
       .repeatable = true},
      {"--seed", "N", "Seed of generated inputs and unseeded random ops (0)"},
      {"--device", "cpu|cuda", "Where to run (cpu)"},
      {"--threads", "N", "CPU threads; by default one for each core"},
      {"--cache", "MB", "Memory for keeping computed tensors (256)"},
      {"--image-size", "WxH", "Stretch images to this size; by default the input's"},
      {.name = "--image-order",
       .valueName = "ORDER",
       .help = "Order of an image's channels (rgb)",
       .choices = {"rgb", "bgr"}},
      {.name = "--image-layout",
       .valueName = "LAYOUT",
       .help = "Where the channels go, if the shape does not tell",
       .choices = {"nhwc", "nchw"}},
      {"--image-mean", "M[,M,M]", "Subtracted from pixels of 0 to 255 (0)"},
      {"--image-scale", "S[,S,S]", "Multiplies pixels after that; 1/255 is a number too (1)"},
      jsonOption()};
  for (const std::vector<Option>& more : {shapeOptions(), shared})
    own.insert(own.end(), more.begin(), more.end());
  return own;
}

DimSizes dimSizesFrom(const Arguments& arguments, const Graph& graph) {
  DimSizes sizes;
  const std::vector<std::string> names = dimensionNames(graph);
  for (const std::string& text : arguments.all("--dim")) {
    const auto [name, size] = splitAssignment(text, "NAME=SIZE");
    if (std::find(names.begin(), names.end(), name) == names.end()) {
      malformed("the inputs have no dimension {}; they have {}", inQuotes(name),
                names.empty() ? "no dynamic ones" : joined(names, ", "));
    }
    sizes[name] = parseInteger(size, "--dim " + name, 0, INT32_MAX);
  }
  return sizes;
}

RunRequest runRequestFrom(const Arguments& arguments, const Model& model) {
  RunRequest request{.signature = model.signature(arguments.text("--signature"))};
  RunOptions& options = request.options;
  options.root = rootGraph(request.signature);
  options.dims = dimSizesFrom(arguments, model.graphs[options.root]);
  options.seed = arguments.integer("--seed", 0);
  options.execution.device = lowerCase(arguments.text("--device", "cpu"));
  options.execution.threads = static_cast<int>(arguments.integer("--threads", 0, 1, 1024));
  options.execution.cacheBytes = arguments.integer("--cache", defaultCacheMegabytes, 0, INT32_MAX) << 20;
  for (const std::string& name : arguments.all("--node")) {
    for (const NamedTensor& found : resolveName(model, options.root, request.signature, name)) {
      const auto isSame = [&](const NamedTensor& other) { return other.name == found.name; };
      if (std::none_of(request.tensors.begin(), request.tensors.end(), isSame))
        request.tensors.push_back(found);
    }
  }
  if (!arguments.has("--node")) request.tensors = modelOutputs(model, options.root, request.signature);
  if (request.tensors.empty()) malformed("the model has no outputs; choose a tensor with --node");
  readFeeds(arguments, model, request);
  return request;
}

std::vector<TensorRef> refsOf(const std::vector<NamedTensor>& tensors) {
  std::vector<TensorRef> refs;
  refs.reserve(tensors.size());
  for (const NamedTensor& tensor : tensors) refs.push_back(tensor.ref);
  return refs;
}

ModelPtr openForRunning(const std::string& path) {
  ModelPtr model = openModel(path, terminalProgress());
  for (const std::string& line : briefProblems(*model)) printMessage(line);
  return model;
}

void withNotes(const Session& session, const std::function<void()>& work) {
  const auto printNotes = [&] {
    for (const std::string& line : summarizeNotes(session.notes())) printMessage(line);
  };
  try {
    work();
  } catch (const Error&) {
    printNotes();
    throw;
  }
  printNotes();
}

}  // namespace opscope::cli
