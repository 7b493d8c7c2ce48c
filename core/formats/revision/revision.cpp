#include "formats/revision/revision.h"

#include <algorithm>
#include <filesystem>

#include "base/files.h"
#include "base/folder.h"

namespace opscope {
namespace {

std::vector<NodeId> predecessorsOf(const Graph& graph, NodeId node) {
  std::vector<NodeId> before = graph.nodes[node].controlInputs;
  for (const ValueId input : graph.nodes[node].inputs) {
    if (input != noId && graph.values[input].producer != noId) before.push_back(graph.values[input].producer);
  }
  return before;
}

// The nodes that the outputs or `pending` need.
std::vector<bool> neededNodes(const Model& model, std::vector<NodeId> pending) {
  const Graph& graph = model.graphs[0];
  for (const ValueId output : graph.outputs)
    pending.push_back(output == noId ? noId : graph.values[output].producer);
  for (const Signature& signature : model.signatures) {
    for (const Signature::Port& port : signature.outputs)
      pending.push_back(signature.graph == 0 ? graph.values[port.value].producer : noId);
  }
  std::vector<bool> needed(graph.nodes.size());
  while (!pending.empty()) {
    const NodeId node = pending.back();
    pending.pop_back();
    if (node == noId || needed[node]) continue;
    needed[node] = true;
    for (const NodeId before : predecessorsOf(graph, node)) pending.push_back(before);
  }
  return needed;
}

std::vector<bool> valuesUsedIn(const Graph& graph) {
  std::vector<bool> used(graph.values.size());
  const auto mark = [&](const std::vector<ValueId>& values) {
    for (const ValueId value : values) {
      if (value != noId) used[value] = true;
    }
  };
  mark(graph.inputs);
  mark(graph.outputs);
  for (const Node& node : graph.nodes) {
    mark(node.inputs);
    mark(node.outputs);
  }
  return used;
}

}  // namespace

Revision::Revision(ModelPtr base)
    : original(std::move(base)), model(*original), servedOutputs_(neededNodes(model, {})) {
  for (NodeId node = 0; node < std::ssize(graph().nodes); ++node) {
    sources.push_back({original, node});
    if (!graph().nodes[node].name.empty()) nodeNames_.claim(graph().nodes[node].name);
  }
  for (const Graph& any : model.graphs) {
    for (const ValueInfo& value : any.values) valueNames_.claim(value.name);
  }
}

std::vector<bool> Revision::usedValues() const { return valuesUsedIn(graph()); }

std::vector<bool> Revision::orphans() const {
  std::vector<bool> lost = valuesUsedIn(original->graphs[0]);
  const std::vector<bool> used = usedValues();
  lost.resize(used.size(), true);
  for (size_t value = 0; value < used.size(); ++value) lost[value] = lost[value] && !used[value];
  return lost;
}

ValueId Revision::addValue(ValueInfo value) {
  value.name = valueNames_.claim(value.name);
  return graph().addValue(std::move(value));
}

void Revision::addNode(Node node, Source source) {
  node.name = nodeNames_.claim(node.name.empty() ? graph().values[node.outputs.at(0)].name : node.name);
  for (const ValueId output : node.outputs) {
    if (output != noId) graph().values[output].producer = static_cast<NodeId>(sources.size());
  }
  graph().nodes.push_back(std::move(node));
  sources.push_back(std::move(source));
}

void Revision::setAttribute(NodeId node, Attribute attribute) {
  sources[node].setAttributes.insert(attribute.name);
  std::vector<Attribute>& attributes = graph().nodes[node].attributes;
  const auto place = std::ranges::find(attributes, attribute.name, &Attribute::name);
  place == attributes.end() ? attributes.emplace_back(std::move(attribute)) : * place = std::move(attribute);
}

void Revision::setInput(NodeId node, size_t position, ValueId value) {
  Node& reader = graph().nodes[node];
  const ValueId old = std::exchange(reader.inputs[position], value);
  if (position + reader.capturedInputs < reader.inputs.size()) return;
  for (const GraphId body : reader.calledGraphs())
    std::ranges::replace(model.graphs[body].captures, old, value);
}

void Revision::redirect(ValueId from, ValueId to, bool handsOverName) {
  for (NodeId node = 0; node < std::ssize(sources); ++node) {
    for (size_t i = 0; i < graph().nodes[node].inputs.size(); ++i) {
      if (graph().nodes[node].inputs[i] == from) setInput(node, i, to);
    }
  }
  for (Signature& signature : model.signatures) {
    for (Signature::Port& port : signature.outputs)
      port.value = signature.graph == 0 && port.value == from ? to : port.value;
  }
  std::ranges::replace(graph().outputs, from, to);
  if (handsOverName) std::swap(graph().values[from].name, graph().values[to].name);
}

ModelPtr Revision::settle() {
  std::vector<NodeId> kept;  // Savers, writers of state and the like never led to an output.
  for (NodeId node = 0; node < std::ssize(sources); ++node) {
    const bool isAside = sources[node].model == original && !servedOutputs_[sources[node].node];
    if (isAside || graph().nodes[node].role == Role::Input) kept.push_back(node);
  }
  const std::vector<bool> needed = neededNodes(model, kept);
  std::vector<NodeId> placeOf(sources.size(), noId);
  std::vector<Node> nodes;
  std::vector<Source> origins;
  for (const NodeId node : executionOrder(graph())) {
    if (!needed[node]) continue;
    placeOf[node] = static_cast<NodeId>(nodes.size());
    nodes.push_back(graph().nodes[node]);
    origins.push_back(sources[node]);
  }
  for (Node& node : nodes) {
    for (NodeId& before : node.controlInputs) before = placeOf[before];
  }
  for (NodeId& node : graph().controlOutputs) node = placeOf[node];
  std::erase(graph().controlOutputs, noId);
  for (Problem& problem : model.problems) {
    if (problem.graph == 0 && problem.node != noId) problem.node = placeOf[problem.node];
  }
  graph().nodes = std::move(nodes);
  sources = std::move(origins);
  linkModel(model);
  return std::make_shared<Model>(model);
}

ModelFiles::~ModelFiles() {
  files_.clear();
  std::error_code ignored;  // One that has received its files stays.
  for (auto folder = newFolders_.rbegin(); folder != newFolders_.rend(); ++folder)
    std::filesystem::remove(*folder, ignored);
}

OutputFile& ModelFiles::add(const std::string& path) {
  std::filesystem::path folder;
  for (const std::filesystem::path& step : std::filesystem::path(path).parent_path()) {
    std::error_code leftToTheFile;
    folder /= step;
    if (path != path_ && std::filesystem::create_directory(folder, leftToTheFile))
      newFolders_.push_back(folder);
  }
  return files_.emplace_back(path, Replaces{.mark = revisionMark});
}

void ModelFiles::carry(const Folder& from, const std::string& name, const std::string& to) {
  const FilePart part = from.openPart(name);
  const std::string target = std::filesystem::path(to) / name;
  if (resolvedPath(target) == resolvedPath(from.pathOf(name))) return;
  OutputFile& copy = add(target);
  constexpr size_t piece = 64 << 20;
  for (size_t done = 0; done < part.bytes.size(); done += piece)
    copy.append(part.file->read(part.bytes.subspan(done, std::min(piece, part.bytes.size() - done))));
}

std::vector<std::string> ModelFiles::commit() {
  std::vector<OutputFile*> all;
  std::vector<std::string> paths;
  for (OutputFile& file : files_) {
    all.push_back(&file);
    paths.push_back(file.path());
  }
  OutputFile::commit(all);
  return paths;
}

}  // namespace opscope
