#include "analysis/repair/edits.h"

#include <algorithm>
#include <charconv>
#include <filesystem>

#include "analysis/extract/extract.h"
#include "analysis/repair/attribute_text.h"
#include "base/changed_files.h"
#include "base/files.h"
#include "formats/formats.h"
#include "runner/inputs.h"
#include "runner/names.h"

namespace opscope {
namespace {

class Editor {
 public:
  Editor(const ModelPtr& model, const Task& task)
      : revision(model), task_(task), isTensorFlow_(model->formatId == "tensorflow") {}

  void apply(const Edit& edit) {
    revision.changesGraph = revision.changesGraph || edit.kind != Edit::Kind::StripMetadata;
    switch (edit.kind) {
      case Edit::Kind::FixDimension: return fixDimension(edit.name, edit.value);
      case Edit::Kind::SetAttribute: return setAttribute(edit);
      case Edit::Kind::RemoveNode: return removeNode(nodeNamed(edit.name));
      case Edit::Kind::AddOutput: return addOutput(tensorNamed(edit.name));
      case Edit::Kind::DropOutput: return dropOutput(tensorNamed(edit.name));
      case Edit::Kind::Rename: return rename(edit.name, edit.value);
      case Edit::Kind::StripMetadata: return stripMetadata();
    }
  }

  // Runtimes check what a file declares, so that must follow.
  void finish() {
    revision.settle();
    if (!revision.changesGraph) return;
    const Inference before = inferShapes(*revision.original, 0, {}, task_),
                    after = inferShapes(revision.model, 0, {}, task_);
    for (const auto& [node, why] : after.refusals) {
      if (!revision.sources[node].model || !before.refusals.contains(revision.sources[node].node))
        wrongUsage("after these edits, {} would not run: {}", describeNode(graph(), node), why);
    }
    for (ValueId id = 0; id < std::ssize(before.types); ++id) {
      ValueInfo& value = graph().values[id];
      const TensorType& type = after.types[id];
      if (value.producer == noId || value.weight || type == before.types[id] || type.dtype == DType::Unknown)
        continue;
      if (isOutput(id) || (type.isConcrete() && value.declared.shape) ||
          (revision.fixedSizes.empty() && type.shape))
        value.declared = type;
    }
  }

  Revision revision;

 private:
  Graph& graph() { return revision.graph(); }
  bool isOutput(ValueId value) { return std::ranges::count(graph().outputs, value) > 0; }
  Signature* mainSignature() {
    std::vector<Signature>& signatures = revision.model.signatures;
    return !signatures.empty() && signatures[0].graph == 0 ? signatures.data() : nullptr;
  }
  TensorType typeOf(ValueId value) { return inferShapes(revision.model, 0, {}, task_).types[value]; }

  ValueId tensorNamed(const std::string& name) {
    const std::vector<NamedTensor> found = resolveName(revision.model, 0, mainSignature(), name);
    if (found.size() != 1) wrongUsage("{} has {} results; name one of them", inQuotes(name), found.size());
    if (!found[0].ref.scope.calls.empty())
      unsupported("{} lies in a function, branch or loop, and only the main graph can be edited",
                  inQuotes(name));
    return found[0].ref.value;
  }

  NodeId nodeNamed(const std::string& name) {
    if (std::ranges::count(graph().nodes, name, &Node::name) == 1)
      return static_cast<NodeId>(std::ranges::find(graph().nodes, name, &Node::name) - graph().nodes.begin());
    const NodeId producer = graph().values[tensorNamed(name)].producer;
    if (producer == noId) wrongUsage("{} is no node's result", inQuotes(name));
    return producer;
  }

  void fixDimension(const std::string& name, const std::string& text) {
    int64_t size = 0;
    if (std::from_chars(text.data(), text.data() + text.size(), size).ptr != text.data() + text.size() ||
        size < 1 || size > INT32_MAX)
      wrongUsage("the size of {} must be a whole number from 1 up, not {}", inQuotes(name), inQuotes(text));
    const Graph& old = revision.original->graphs[0];  // Fixing d0 must not make d1 the new d0.
    if (const std::vector<std::string> names = dimensionNames(old); std::ranges::count(names, name) == 0)
      wrongUsage("the model has no dynamic dimension {}; it has {}", inQuotes(name),
                 names.empty() ? "none" : joined(names, ", "));
    revision.fixedSizes[name] = size;
    for (const auto& [input, type] : inputTypes(old, revision.fixedSizes)) {
      ValueInfo& value = graph().values[input];
      if (!type.shape || !value.declared.shape) continue;
      for (size_t axis = 0; axis < type.shape->size(); ++axis) {
        if ((*type.shape)[axis].isInteger()) (*value.declared.shape)[axis] = (*type.shape)[axis];
      }
      if (value.producer != noId && value.declared != old.values[input].declared)
        revision.setAttribute(value.producer, {"shape", value.declared.shape});
    }
  }

  void setAttribute(const Edit& edit) {
    const NodeId node = nodeNamed(edit.name);
    revision.setAttribute(node, {edit.attribute, withContext(describeNode(graph(), node), [&] {
                                   return parseAttribute(graph().nodes[node], edit.attribute, edit.value);
                                 })});
  }

  // Its readers take its one input that is not stored.
  void removeNode(NodeId id) {
    const Node node = graph().nodes[id];
    const std::string title = describeNode(graph(), id);
    std::set<ValueId> data;
    for (const ValueId input : node.inputs) {
      const NodeId producer = input == noId ? noId : graph().values[input].producer;
      if (input != noId && !graph().values[input].weight &&
          (producer == noId || graph().nodes[producer].role != Role::Read))
        data.insert(input);
    }
    if (node.inputs.empty() || node.outputs.empty()) wrongUsage("{} has no input to pass on", title);
    if (data.size() > 1 && mentions(node.op, {"add", "sub", "mul", "div", "concat", "max", "min"}))
      wrongUsage("{} has {} computed inputs, so it is not clear which to pass on", title, data.size());
    const ValueId source = data.size() == 1 ? *data.begin() : node.inputs[0], result = node.outputs[0];
    const std::vector<std::vector<NodeId>> readers = consumersOf(graph());
    for (const ValueId other : node.outputs) {
      if (other != noId && other != result && (isOutput(other) || !readers[other].empty()))
        wrongUsage("{} has a further result that is used", title);
    }
    if (graph().values[source].quantization != graph().values[result].quantization &&
        !readers[result].empty() && revision.model.formatId != "onnx")
      unsupported("{} changes the quantization, on which its readers rely", title);
    if (isOutput(result) && (isOutput(source) || graph().values[source].producer == noId))
      wrongUsage("without {}, an output would be an input or another output", title);
    if (isOutput(result)) graph().values[source].declared = typeOf(source);
    revision.redirect(result, source, isOutput(result) && !isTensorFlow_);
    revision.discard(id);
    revision.settle();
  }

  void addOutput(ValueId value) {
    if (isOutput(value)) wrongUsage("{} is an output already", inQuotes(graph().valueName(value)));
    const TensorType type = typeOf(value);
    if (graph().values[value].declared.dtype == DType::Unknown || !graph().values[value].declared.shape)
      graph().values[value].declared = type;
    const std::string name = graph().valueName(value);
    if (Signature* signature = mainSignature()) {
      signature->outputs.push_back({name, value});
    } else if (isTensorFlow_) {  // A GraphDef lists no outputs, but tools take those nodes that nothing
                                 // reads.
      const std::string node = graph().nodeName(graph().values[value].producer) + "/output";
      const ValueId copy = revision.addValue({.name = node + ":0", .declared = type});
      revision.addNode({.name = node,
                        .op = "Identity",
                        .inputs = {std::exchange(value, copy)},
                        .outputs = {copy},
                        .attributes = {{"T", type.dtype}}});
    }
    graph().outputs.push_back(value);
  }

  void dropOutput(ValueId value) {
    if (std::erase(graph().outputs, value) == 0)
      wrongUsage("{} is not an output", inQuotes(graph().valueName(value)));
    if (graph().outputs.empty()) wrongUsage("the model would have no output");
    for (Signature& signature : revision.model.signatures)
      std::erase_if(signature.outputs,
                    [&](const Signature::Port& port) { return signature.graph == 0 && port.value == value; });
  }

  bool renameKey(const std::string& old, const std::string& name) {
    bool isKey = false;
    for (Signature& signature : revision.model.signatures) {
      for (std::vector<Signature::Port>* ports : {&signature.inputs, &signature.outputs}) {
        const auto port = std::ranges::find(*ports, old, &Signature::Port::key);
        if (port == ports->end()) continue;
        if (std::ranges::count(*ports, name, &Signature::Port::key) > 0)
          wrongUsage("the signature has a key {} already", inQuotes(name));
        port->key = revision.renamedKeys[old] = name;
        isKey = true;
      }
    }
    return isKey;
  }

  void rename(const std::string& old, const std::string& name) {
    if (name.empty()) wrongUsage("the new name of {} is empty", inQuotes(old));
    if (renameKey(old, name)) return;
    const bool isNode = isTensorFlow_ || (std::ranges::count(graph().values, old, &ValueInfo::name) == 0 &&
                                          std::ranges::count(graph().nodes, old, &Node::name) > 0);
    for (const Graph& any : revision.model.graphs) {
      if (isNode ? &any == &graph() && std::ranges::count(any.nodes, name, &Node::name) > 0
                 : std::ranges::count(any.values, name, &ValueInfo::name) > 0)
        wrongUsage("the name {} is taken", inQuotes(name));
    }
    if (!isNode) return void(graph().values[tensorNamed(old)].name = name);
    Node& node = graph().nodes[nodeNamed(old)];
    node.name = name;
    if (!isTensorFlow_) return;
    if (node.role == Role::Variable) unsupported("the checkpoint knows {} by that name", inQuotes(old));
    const auto isAllowed = [](unsigned char letter) {
      return std::isalnum(letter) != 0 ||
             std::string_view("_./->").find(static_cast<char>(letter)) != std::string::npos;
    };
    if (!std::ranges::all_of(name, isAllowed) || std::isalnum(static_cast<unsigned char>(name[0])) == 0)
      wrongUsage("TensorFlow does not allow a node the name {}", inQuotes(name));
    for (size_t k = 0; k < node.outputs.size(); ++k)
      graph().values[node.outputs[k]].name = fmt::format("{}:{}", name, k);
  }

  void stripMetadata() {
    revision.stripsMetadata = true;
    for (Graph& any : revision.model.graphs) {
      for (Node& node : any.nodes) {
        node.origin = nullptr;
        node.metadata.clear();
        node.description.clear();
      }
    }
  }

  const Task& task_;
  bool isTensorFlow_;
};

}  // namespace

Revision applyEdits(const ModelPtr& model, const std::vector<Edit>& edits, const Task& task) {
  partExtension(*model);  // It refuses a format that opscope does not write.
  Editor editor(model, task);
  for (const Edit& edit : edits) editor.apply(edit);
  editor.finish();
  return std::move(editor.revision);
}

void checkRevisionPath(const Model& model, const std::string& path) {
  if (model.formatName.starts_with("TensorFlow SavedModel")) return;
  const std::string own =
      model.formatName.starts_with("TensorFlow MetaGraph") ? ".meta" : partExtension(model);
  if (lowerExtension(path) != own)
    wrongUsage("{}: the result is a binary file of the model's own format, so end its name in {}", path, own);
  const OutputFile unused(path, {.mark = revisionMark});
}

std::vector<std::string> saveRevision(const Revision& revision, const std::string& path, const Task& task) {
  checkRevisionPath(revision.model, path);
  task.report("Writing the model");
  ModelFiles files(path);
  walkMapping(*revision.original->file,
              [&] { formatById(revision.model.formatId).partWriter->writeRevision(revision, files); });
  task.throwIfCancelled();
  return files.commit();
}

}  // namespace opscope
