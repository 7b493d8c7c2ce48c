#include "analysis/sources/dump_files.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <filesystem>
#include <set>
#include <unordered_map>

#include "analysis/sources/hook_dumps.h"
#include "base/error.h"
#include "base/files.h"
#include "base/limits.h"
#include "base/text.h"
#include "runner/inputs.h"
#include "tensor/npy.h"

namespace opscope {
namespace {

namespace fs = std::filesystem;

struct Recorded {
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
  // It has no word for int64, nor for a tensor list, whose file holds no such elements.
  const std::string type = lowerCase(rest.substr(0, rest.find_first_of("_.")));
  const std::optional<DType> dtype = type.empty() ? DType::Int64 : parseDType(type);
  // Packed layouts such as NC4HW4 pad and interleave their channels.
  if (!dtype || rest.find("C4") != std::string_view::npos || rest.find("C8") != std::string_view::npos)
    return std::nullopt;
  if (type.empty() && fs::file_size(path) != checkedByteSize(DType::Int64, shape)) return std::nullopt;
  const Weight data(*dtype, shape, [path, dtype, shape] {
    return withContext(path.string(),
                       [&] { return Tensor::fromBytes(*dtype, shape, MappedFile::open(path)->bytes()); });
  });
  return Recorded{file.substr(0, sideAt), file.substr(sideAt + 1, positionAt - sideAt - 1), position, data};
}

// The names of a model's tensors and nodes, in all of its graphs.
class NameIndex {
 public:
  NameIndex(const Model& model, const Signature* signature) : model_(model) {
    const Scope root{.root = rootGraph(signature)};
    std::vector<Scope> scopes = {root};
    int64_t nodes = 0;
    for (size_t i = 0; i < scopes.size(); ++i) {
      const Scope scope = scopes[i];
      const Graph& graph = model.graphs[scope.graph()];
      nodes += 1 + std::ssize(graph.nodes);
      if (i > 0 && nodes > limits::nodesPerModel)
        overLimit("with its calls written out the model is past the limit of {} nodes",
                  limits::nodesPerModel);
      addNames(scope);
      for (NodeId node = 0; node < std::ssize(graph.nodes); ++node) {
        for (const GraphId called : graph.nodes[node].calledGraphs()) {
          const auto isCalled = [&](Call call) { return call.graph == called; };
          if (called != root.root && std::none_of(scope.calls.begin(), scope.calls.end(), isCalled))
            scopes.push_back(scope.inside({node, called}));
        }
      }
    }
    if (signature == nullptr) return;
    for (const auto* ports : {&signature->inputs, &signature->outputs}) {
      for (const Signature::Port& port : *ports) exact_.try_emplace(port.key, Place{root, port.value});
    }
  }

  // Nothing if the name fits nothing, or more than one thing.
  std::optional<TensorRef> find(const Recorded& recorded) const {
    const std::string plain = plainName(recorded.name);
    if (recorded.side.empty()) {
      for (const Place* value : {lookUp(exact_, recorded.name), lookUp(values_, plain)}) {
        if (value != nullptr) return TensorRef{value->scope, value->id};
      }
    }
    const Place* place = lookUp(nodes_, plain);
    if (place == nullptr) return std::nullopt;
    const Node& node = nodeAt(model_, {place->scope, place->id});
    const std::vector<ValueId>& values = recorded.side == "input" ? node.inputs : node.outputs;
    if (recorded.position < 0 || recorded.position >= std::ssize(values) || values[recorded.position] == noId)
      return std::nullopt;
    return TensorRef{place->scope, values[recorded.position]};
  }

 private:
  struct Place {
    Scope scope;
    int32_t id = noId;  // noId where two things of one depth share the name.
  };
  using Names = std::unordered_map<std::string, Place>;

  static const Place* lookUp(const Names& names, const std::string& name) {
    const auto found = names.find(name);
    return found == names.end() || found->second.id == noId ? nullptr : &found->second;
  }

  // Outer graphs come first, and keep their names.
  static void add(Names& names, const std::string& name, const Place& place) {
    const auto [entry, added] = names.try_emplace(name, place);
    if (!added && entry->second.scope.calls.size() == place.scope.calls.size()) entry->second.id = noId;
  }

  void addNames(const Scope& scope) {
    const Graph& graph = model_.graphs[scope.graph()];
    for (const std::string& prefix : std::set<std::string>{"", scopePrefix(model_, scope)}) {
      for (size_t i = 0; i < graph.outputNames.size() && scope.calls.empty(); ++i)
        exact_.try_emplace(graph.outputNames[i], Place{scope, graph.outputs[i]});
      for (ValueId id = 0; id < std::ssize(graph.values); ++id) {
        if (scope.calls.empty()) exact_.try_emplace(graph.valueName(id), Place{scope, id});
        add(values_, plainName(prefix + graph.valueName(id)), {scope, id});
      }
      for (NodeId id = 0; id < std::ssize(graph.nodes); ++id)
        add(nodes_, plainName(prefix + graph.nodes[id].name), {scope, id});
    }
  }

  const Model& model_;
  Names exact_;
  Names values_;
  Names nodes_;
};

class DumpReader {
 public:
  DumpReader(const Model& model, const Signature* signature)
      : model_(model), index_(model, signature), hooks_(model, signature) {}

  void addArchive(const std::string& path) {
    for (const auto& [name, data] : openTensorFile(path)) {
      if (!add(path, {name, "", 0, data})) runs_[path].unmatched.push_back(name);
    }
  }

  void addFolder(const fs::path& folder) {
    const fs::recursive_directory_iterator walk(folder);
    for (const fs::path& path : std::set<fs::path>(begin(walk), end(walk))) {
      const std::string extension = lowerExtension(path);
      if (isTensorFile(path)) addArchive(path);
      if (extension == ".npy" && !addNamedByPath(folder, path))
        strays_.push_back(path.lexically_relative(folder));
      if (extension != ".bin") continue;
      const std::optional<Recorded> raw = readMindSporeDump(path);
      if (!raw || !add(path.parent_path(), *raw)) strays_.push_back(path.filename());
    }
  }

  std::vector<Dump> finish() {
    std::vector<Dump> dumps;
    for (const auto& [location, run] : runs_) {
      Dump dump{.location = location, .unmatched = run.unmatched};
      match(run.entries, dump);
      if (dump.tensors.empty()) continue;
      dump.unmatched.insert(dump.unmatched.end(), strays_.begin(), strays_.end());
      dumps.push_back(std::move(dump));
    }
    return dumps;
  }

 private:
  struct Entry {
    Recorded recorded;
    std::optional<TensorRef> tensor;  // Its namesake.
    bool namesModule = false;
  };
  struct Run {
    std::vector<Entry> entries;
    std::vector<std::string> unmatched;
  };

  // A name with slashes may have been written as folders. The longest end of the path that fits is the name.
  bool addNamedByPath(fs::path run, const fs::path& path) {
    const Weight data = openNpy(path);
    for (const fs::path& part : path.lexically_relative(run)) {
      if (add(run, {path.lexically_relative(run).replace_extension(), "", 0, data})) return true;
      run /= part;
    }
    return false;
  }

  // "=NAME" is a tensor's name, even if a module has the same.
  bool add(const std::string& run, Recorded recorded) {
    const bool isTensor = recorded.name.starts_with('=');
    if (isTensor) recorded.name.erase(0, 1);
    Entry entry{recorded, index_.find(recorded),
                !isTensor && recorded.side.empty() && hooks_.namesModule(recorded.name)};
    if ((!entry.tensor && !entry.namesModule) || !isReal(recorded.data.dtype())) return false;
    runs_[run].entries.push_back(std::move(entry));
    return true;
  }

  bool isPort(const TensorRef& tensor) const {
    const Graph& graph = model_.graphs[tensor.scope.graph()];
    return std::ranges::count(graph.inputs, tensor.value) + std::ranges::count(graph.outputs, tensor.value) >
           0;
  }

  // "relu" can be a module and another's tensor. The dump's other names tell which kind it uses.
  void match(const std::vector<Entry>& entries, Dump& dump) const {
    int64_t modulesAhead = 0;
    for (const Entry& entry : entries)
      modulesAhead += !entry.tensor ? 1 : entry.namesModule || isPort(*entry.tensor) ? 0 : -1;
    NamedWeights hooked;
    std::set<TensorRef> results;
    for (const auto& [recorded, tensor, namesModule] : entries) {
      const bool isInDoubt = modulesAhead > 0 || (modulesAhead == 0 && namesModule);
      if (namesModule && (!tensor || modulesAhead > 0)) {
        hooked.emplace_back(recorded.name, recorded.data);
      } else if (isInDoubt && !isPort(tensor.value())) {
        dump.unmatched.push_back(recorded.name);
      } else {
        keep(recorded, tensor.value(), results, dump);
      }
    }
    if (!hooked.empty()) hooks_.match(hooked, dump);
  }

  // What a node wrote counts for more than what another read.
  void keep(const Recorded& recorded, const TensorRef& tensor, std::set<TensorRef>& results,
            Dump& dump) const {
    Weight& kept = dump.tensors.try_emplace(tensor, recorded.data).first->second;
    if (recorded.side == "input") return;
    if (!results.insert(tensor).second && kept.shape() != recorded.data.shape()) {
      malformed("{} holds {} in two shapes, so it mixes two runs; give each run a folder of its own",
                dump.location, inQuotes(qualifiedName(model_, tensor)));
    }
    kept = recorded.data;
  }

  const Model& model_;
  NameIndex index_;
  HookNames hooks_;
  std::map<std::string, Run> runs_;
  std::vector<std::string> strays_;
};

}  // namespace

std::vector<Dump> openDumps(const std::string& location, const Model& model, const Signature* signature) {
  DumpReader reader(model, signature);
  fs::is_directory(location) ? reader.addFolder(location) : reader.addArchive(location);
  std::vector<Dump> dumps = reader.finish();
  if (dumps.empty())
    malformed("{}: nothing in it is named after a tensor, node or module of {}", location, model.path);
  return dumps;
}

}  // namespace opscope
