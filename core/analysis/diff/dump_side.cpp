#include <algorithm>
#include <cctype>
#include <charconv>
#include <filesystem>
#include <set>

#include "analysis/diff/metrics.h"
#include "analysis/diff/side.h"
#include "base/files.h"
#include "base/text.h"
#include "runner/inputs.h"
#include "tensor/npy.h"

namespace opscope {
namespace {

struct Recorded {
  std::string file;
  std::string name;
  // MindSpore Lite names a file after a node and one of its inputs or outputs.
  std::string side;
  int64_t position = 0;
  Weight data;
};

// File names cannot hold every character, and each script replaces them in its own way.
std::string plainName(std::string_view name) {
  std::string plain(name);
  std::replace_if(
      plain.begin(), plain.end(),
      [](unsigned char letter) { return letter < 0x80 && std::isalnum(letter) == 0; }, '_');
  return plain;
}

bool takeNumber(std::string_view& text, int64_t& number) {
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end == text.data() + text.size() || *end != '_') return false;
  text.remove_prefix(end - text.data() + 1);
  return true;
}

// NODE_output_0_shape_1_8_8_3_Float32_NHWC.bin
std::optional<Recorded> readMindSporeDump(const std::filesystem::path& path) {
  const std::string file = path.filename();
  const size_t shapeAt = file.rfind("_shape_");
  const size_t positionAt = file.rfind('_', shapeAt - 1);
  const size_t sideAt = file.rfind('_', positionAt - 1);
  if (shapeAt == std::string::npos || sideAt >= positionAt || positionAt >= shapeAt) return std::nullopt;
  std::string_view rest = std::string_view(file).substr(positionAt + 1);
  int64_t position = 0;
  if (!takeNumber(rest, position)) return std::nullopt;
  rest = std::string_view(file).substr(shapeAt + 7);
  Ints shape;
  for (int64_t size = 0; takeNumber(rest, size);) shape.push_back(size);
  const std::optional<DType> dtype = parseDType(lowerCase(rest.substr(0, rest.find_first_of("_."))));
  // Packed layouts such as NC4HW4 pad and interleave their channels.
  if (!dtype || rest.find("C4") != std::string_view::npos || rest.find("C8") != std::string_view::npos)
    return std::nullopt;
  const Weight data(*dtype, shape, [path, dtype, shape] {
    return withContext(path.string(),
                       [&] { return Tensor::fromBytes(*dtype, shape, MappedFile::open(path)->bytes()); });
  });
  return Recorded{file, file.substr(0, sideAt), file.substr(sideAt + 1, positionAt - sideAt - 1), position,
                  data};
}

std::vector<Recorded> readDump(const std::string& location, std::vector<std::string>& skipped) {
  std::vector<Recorded> recorded;
  if (!std::filesystem::is_directory(location)) {
    for (const auto& [name, tensor] : readNpz(location))
      recorded.push_back({name, name, "", 0, Weight(tensor)});
    return recorded;
  }
  const std::filesystem::recursive_directory_iterator walk(location);
  for (const std::filesystem::path& path : std::set<std::filesystem::path>(begin(walk), end(walk))) {
    const std::string extension = lowerExtension(path);
    if (extension == ".npy") {
      const Tensor tensor = readNpy(path);  // Read again when it is needed: together they may not fit.
      const std::string name = path.lexically_relative(location).replace_extension();
      recorded.push_back({name + extension, name, "", 0,
                          Weight(tensor.dtype(), tensor.shape(), [path] { return readNpy(path); })});
    } else if (extension == ".bin") {
      const std::optional<Recorded> raw = readMindSporeDump(path);
      raw ? recorded.push_back(*raw) : skipped.push_back(path.filename());
    }
  }
  return recorded;
}

class NameIndex {
 public:
  NameIndex(const Graph& graph, const Signature* signature) : graph_(graph) {
    for (ValueId id = 0; id < std::ssize(graph.values); ++id) {
      exact_.emplace(graph.valueName(id), id);
      add(values_, graph.valueName(id), id);
    }
    for (NodeId id = 0; id < std::ssize(graph.nodes); ++id) add(nodes_, graph.nodes[id].name, id);
    if (signature == nullptr) return;
    for (const auto* ports : {&signature->inputs, &signature->outputs}) {
      for (const Signature::Port& port : *ports) exact_.emplace(port.key, port.value);
    }
  }

  // noId if the name fits nothing, or more than one thing.
  ValueId find(const Recorded& recorded) const {
    const std::string plain = plainName(recorded.name);
    if (recorded.side.empty() && exact_.contains(recorded.name)) return exact_.at(recorded.name);
    if (recorded.side.empty() && values_.contains(plain)) return values_.at(plain);
    if (!nodes_.contains(plain) || nodes_.at(plain) == noId) return noId;
    const Node& node = graph_.nodes[nodes_.at(plain)];
    const std::vector<ValueId>& values = recorded.side == "input" ? node.inputs : node.outputs;
    return recorded.position >= 0 && recorded.position < std::ssize(values) ? values[recorded.position]
                                                                            : noId;
  }

 private:
  static void add(std::map<std::string, int32_t>& index, const std::string& name, int32_t id) {
    const auto [entry, added] = index.try_emplace(plainName(name), id);
    if (!added) entry->second = noId;
  }

  const Graph& graph_;
  std::map<std::string, ValueId> exact_;
  std::map<std::string, ValueId> values_;
  std::map<std::string, NodeId> nodes_;
};

}  // namespace

DumpSide::DumpSide(ModelPtr model, const Signature* signature, const std::string& path)
    : model_(std::move(model)) {
  const Scope scope{.root = rootGraph(signature)};
  const Graph& graph = model_->graphs[scope.root];
  const NameIndex index(graph, signature);
  const std::map<ValueId, TensorType> graphInputs = inputTypes(graph);
  std::map<std::pair<NodeId, ValueId>, Weight> computed;
  for (const Recorded& recorded : readDump(path, unmatchedFiles)) {
    const ValueId value = index.find(recorded);
    if (value == noId || !isReal(recorded.data.dtype())) {
      unmatchedFiles.push_back(recorded.file);
    } else if (graphInputs.contains(value)) {
      inputs.emplace(value, recorded.data);
    } else if (graph.values[value].producer != noId && !graph.values[value].weight) {
      const auto entry =
          computed.emplace(std::pair(graph.values[value].producer, value), recorded.data).first;
      if (recorded.side != "input") entry->second = recorded.data;
    }
  }
  if (computed.empty())
    malformed("{}: nothing in it is named after a tensor or node of {}", path, model_->path);
  std::map<ValueId, size_t> positions;
  for (const auto& [place, data] : computed) {
    const ValueInfo& info = graph.values[place.second];
    positions[place.second] = tensors.size();
    tensors.push_back({{scope, place.second},
                       {info.name, graph.nodes[place.first].name},
                       data.shape(),
                       data.dtype(),
                       isInteger(data.dtype()) ? info.quantization : Quantization()});
    data_.push_back(data);
  }
  for (const NamedTensor& output : modelOutputs(*model_, scope.root, signature)) {
    if (positions.contains(output.ref.value)) {
      outputs.push_back({output.name, positions.at(output.ref.value)});
    } else {
      missingOutputs.push_back(fmt::format("output {} is not in the dump", inQuotes(output.name)));
    }
  }
}

std::vector<Tensor> DumpSide::fetch(const std::vector<size_t>& indices, const Task& task) {
  std::vector<Tensor> values;
  for (const size_t index : indices) {
    task.throwIfCancelled();
    values.push_back(realValues(data_[index].load(), tensors[index].quantization));
  }
  return values;
}

NodeRef DumpSide::firstNodeBefore(size_t index, const std::function<bool(size_t)>& /*agrees*/) const {
  return {tensors[index].ref.scope, valueAt(*model_, tensors[index].ref).producer};
}

}  // namespace opscope
