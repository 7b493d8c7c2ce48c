#include "window/models/document.h"

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/limits.h"
#include "formats/formats.h"
#include "model/node_order.h"
#include "runner/inputs.h"
#include "runner/unsized_nodes.h"

namespace opscope::gui {
namespace {

bool isInside(const Scope& scope, GraphId graph) {
  return scope.root == graph || std::any_of(scope.calls.begin(), scope.calls.end(),
                                            [&](const Call& call) { return call.graph == graph; });
}

std::vector<Scope> listScopes(const Model& model, GraphId root) {
  // Calls that nest can have exponentially many instances. Past this, only a graph's first one is listed.
  int64_t spareNodes = 500'000;
  std::vector<Scope> scopes{{.root = root}};
  std::vector<bool> listed(model.graphs.size());
  listed[root] = true;
  for (size_t next = 0; next < scopes.size(); ++next) {
    const Scope scope = scopes[next];
    if (std::ssize(scope.calls) >= limits::nestingDepth) continue;
    const std::vector<Node>& nodes = model.graphs[scope.graph()].nodes;
    for (NodeId node = 0; node < std::ssize(nodes); ++node) {
      for (const GraphId called : nodes[node].calledGraphs()) {
        if (called == noId || isInside(scope, called)) continue;
        if (listed[called] && (spareNodes -= 1 + std::ssize(model.graphs[called].nodes)) < 0) continue;
        listed[called] = true;
        scopes.push_back(scope.inside({node, called}));
      }
    }
  }
  for (GraphId graph = 0; graph < std::ssize(listed); ++graph) {
    if (!listed[graph]) scopes.push_back({.root = graph});
  }
  return scopes;
}

// What the caller passes for an input of a called graph.
std::optional<TensorRef> argumentFor(const Model& model, const TensorRef& tensor) {
  if (tensor.scope.calls.empty()) return std::nullopt;
  const Graph& graph = model.graphs[tensor.scope.graph()];
  const auto position =
      std::find(graph.inputs.begin(), graph.inputs.end(), tensor.value) - graph.inputs.begin();
  Scope outer = tensor.scope;
  outer.calls.pop_back();
  const Node& caller = nodeAt(model, {outer, tensor.scope.calls.back().node});
  if (caller.role != Role::Call || position >= std::ssize(graph.inputs) ||
      position >= std::ssize(caller.inputs) || caller.inputs[position] == noId) {
    return std::nullopt;
  }
  return TensorRef{outer, caller.inputs[position]};
}

// What the groups hand to the rest of the graph; if nothing, the results in them that nobody reads.
std::vector<TensorRef> tensorsLeaving(const diagram::GroupTree& tree,
                                      const std::vector<diagram::GroupId>& groups) {
  std::vector<bool> inside(tree.items.size());
  for (const diagram::GroupId group : groups) {
    for (const diagram::ItemId item : tree.itemsIn(group)) inside[item] = true;
  }
  std::vector<bool> read(tree.items.size());
  std::vector<TensorRef> tensors;
  for (const diagram::Link& link : tree.links) {
    if (link.value == noId || !inside[link.from]) continue;
    read[link.from] = true;
    if (!inside[link.to]) tensors.push_back({tree.instances[link.scope].scope, link.value});
  }
  if (!tensors.empty()) return tensors;
  for (diagram::ItemId item = 0; item < std::ssize(inside); ++item) {
    if (!inside[item] || read[item]) continue;
    if (std::optional<TensorRef> tensor = tree.tensorRef(item)) tensors.push_back(*tensor);
    if (const std::optional<NodeRef> node = tree.nodeRef(item)) {
      for (const TensorRef& output : outputsOf(*tree.model, *node)) tensors.push_back(output);
    }
  }
  return tensors;
}

Entry entryTitled(const Model& model, const std::string& title) {
  for (int32_t i = 0; i < std::ssize(model.signatures) && !title.empty(); ++i) {
    if (model.signatures[i].name == title) return {model.signatures[i].graph, i};
  }
  for (GraphId graph = 0; graph < std::ssize(model.graphs); ++graph) {
    if (graphTitle(model, graph) == title) return {graph};
  }
  return defaultEntry(model);
}

// The tree opens calls only to a small depth, so this may recurse.
void addInOrder(Document& document, diagram::ScopeId scope) {
  const diagram::GroupTree& tree = *document.tree;
  const diagram::Instance& instance = tree.instances[scope];
  const Graph& graph = tree.graphOf(scope);
  for (const NodeId id : executionOrder(graph)) {
    const Node& node = graph.nodes[id];
    const diagram::ItemId item = instance.itemOfNode[id];
    const bool computes = node.role == Role::Operation || node.role >= Role::Call;
    if (!computes || item == noId || tree.items[item].id != id ||
        tree.items[item].kind != diagram::ItemKind::Node)
      continue;
    for (const GraphId called : node.calledGraphs()) {
      if (const auto inner = instance.calls.find({id, called}); inner != instance.calls.end())
        addInOrder(document, inner->second);
    }
    if (node.outputs.empty()) continue;
    document.stepOfItem[item] = static_cast<int32_t>(document.order.size());
    document.order.push_back({instance.scope, id});
  }
}

}  // namespace

std::string Document::fileName() const { return path.substr(path.rfind('/') + 1); }

const Signature* Document::signature() const {
  return entry.signature == noId ? nullptr : &model->signatures[entry.signature];
}

std::vector<TensorRef> Document::outputTensors() const {
  std::vector<TensorRef> tensors;
  for (const NamedTensor& output : outputs()) tensors.push_back(output.ref);
  return tensors;
}

TensorType Document::typeOf(const TensorRef& tensor) const {
  const Inference* known = inference->find(tensor.scope);
  if (known != nullptr && tensor.value < std::ssize(known->types)) return known->types[tensor.value];
  const ValueInfo& value = valueAt(*model, tensor);
  if (value.weight) return value.weight->type();
  // What a file declares for an inner tensor is often stale.
  return value.producer == noId ? value.declared : TensorType();
}

double Document::flopsOf(const NodeRef& node) const {
  const Inference* known = inference->find(node.scope);
  return known != nullptr && node.node < std::ssize(known->flops) ? known->flops[node.node] : 0;
}

std::string Document::refusalOf(const NodeRef& node) const {
  const Inference* known = inference->find(node.scope);
  return known != nullptr && known->refusals.contains(node.node) ? known->refusals.at(node.node) : "";
}

TensorRef Document::sourceOf(TensorRef tensor) const {
  TensorRef current = tensor;
  // A damaged file can make reads go round in a circle.
  for (int step = 0; step < 4 * limits::nestingDepth; ++step) {
    const ValueInfo& value = valueAt(*model, current);
    if (value.weight || value.isVariable()) return current;
    if (std::optional<TensorRef> argument = argumentFor(*model, current)) {
      current = std::move(*argument);
      continue;
    }
    if (value.producer == noId) break;
    const Node& producer = nodeAt(*model, {current.scope, value.producer});
    if (producer.role != Role::Read || producer.inputs.empty() || producer.inputs[0] == noId) break;
    current.value = producer.inputs[0];
  }
  return tensor;
}

std::string Document::nameOf(const Target& target) const {
  if (const auto* node = std::get_if<NodeRef>(&target)) return qualifiedName(*model, *node);
  if (const auto* tensor = std::get_if<TensorRef>(&target)) return qualifiedName(*model, *tensor);
  return tree->groups[std::get<GroupRef>(target).group].key;
}

std::string Document::moduleLabelOf(const Target& target) const {
  if (const auto* node = std::get_if<NodeRef>(&target)) return moduleLabel(*model, *node);
  const auto* tensor = std::get_if<TensorRef>(&target);
  return tensor != nullptr ? moduleLabel(*model, *tensor) : "";
}

const CalledModule* Document::moduleOf(diagram::GroupId group) const {
  const auto place = std::ranges::find(tree->modules, group, &diagram::ModulePlace::group);
  if (place == tree->modules.end() || !place->isRecorded) return nullptr;
  const auto isDrawnThere = [&](const CalledModule& call) {
    if (call.module.path != place->module.path) return false;
    const diagram::ItemId item = tree->itemOf(NodeRef{call.scope, call.nodes.back()});
    return item != noId && tree->isInside(tree->items[item].group, group);
  };
  const auto found = std::ranges::find_if(modules, isDrawnThere);
  return found == modules.end() ? nullptr : &*found;
}

GraphId Document::rootOf(const Target& target) const {
  if (const auto* node = std::get_if<NodeRef>(&target)) return node->scope.root;
  if (const auto* tensor = std::get_if<TensorRef>(&target)) return tensor->scope.root;
  return entry.root;
}

diagram::ItemId Document::itemOf(const Target& target) const {
  if (const auto* node = std::get_if<NodeRef>(&target)) return tree->itemOf(*node);
  if (const auto* tensor = std::get_if<TensorRef>(&target)) return tree->itemOf(*tensor);
  return noId;
}

diagram::GroupId Document::groupOf(const Target& target) const {
  if (const auto* group = std::get_if<GroupRef>(&target)) return group->group;
  const auto* node = std::get_if<NodeRef>(&target);
  const diagram::ItemId item = node != nullptr ? tree->itemOf(*node) : noId;
  if (item == noId || tree->nodeRef(item) != *node) return noId;
  const diagram::GroupId group = tree->items[item].group;
  return tree->groups[group].call == item ? group : noId;
}

Target Document::targetOfGroup(diagram::GroupId group) const {
  const diagram::ItemId call = tree->groups[group].call;
  return call == noId ? GroupRef{group} : targetOfItem(call);
}

Target Document::targetOfItem(diagram::ItemId item) const {
  if (std::optional<NodeRef> node = tree->nodeRef(item)) return *node;
  return tree->tensorRef(item).value();
}

int32_t Document::stepOf(const Target& target) const {
  const auto* tensor = std::get_if<TensorRef>(&target);
  if (tensor != nullptr && valueAt(*model, *tensor).producer == noId) return noId;
  const diagram::ItemId item =
      itemOf(tensor != nullptr ? NodeRef{tensor->scope, valueAt(*model, *tensor).producer} : target);
  return item == noId ? noId : stepOfItem[item];
}

std::vector<TensorRef> Document::resultsOf(const std::vector<Target>& targets) const {
  std::vector<TensorRef> results;
  std::set<TensorRef> seen;
  const auto add = [&](const std::vector<TensorRef>& tensors) {
    for (const TensorRef& tensor : tensors) {
      if (seen.insert(tensor).second) results.push_back(tensor);
    }
  };
  std::vector<diagram::GroupId> groups;
  for (const Target& target : targets) {
    if (const auto* node = std::get_if<NodeRef>(&target)) add(outputsOf(*model, *node));
    if (const auto* tensor = std::get_if<TensorRef>(&target)) add({*tensor});
    if (const auto* group = std::get_if<GroupRef>(&target)) {
      const CalledModule* module = moduleOf(group->group);
      module != nullptr && !module->results.empty() ? add(module->results) : groups.push_back(group->group);
    }
  }
  if (!groups.empty()) add(tensorsLeaving(*tree, groups));
  return results;
}

Entry defaultEntry(const Model& model) {
  return model.signatures.empty() ? Entry() : Entry{model.signatures.front().graph, 0};
}

std::string graphTitle(const Model& model, GraphId graph) {
  if (graph == 0) return model.signatures.empty() ? "Main graph" : "Raw graph";
  return model.graphs[graph].name.empty() ? "Graph " + std::to_string(graph) : model.graphs[graph].name;
}

std::string entryTitle(const Model& model, const Entry& entry) {
  return entry.signature == noId ? graphTitle(model, entry.root) : model.signatures[entry.signature].name;
}

DocumentPtr makeDocument(std::string path, ModelPtr model, Entry entry, DimSizes dims, const Task& task) {
  auto document = std::make_shared<Document>();
  document->dimensionNames = dimensionNames(model->graphs[entry.root]);
  std::erase_if(dims, [&](const auto& size) {
    return std::count(document->dimensionNames.begin(), document->dimensionNames.end(), size.first) == 0;
  });
  task.report("Working out shapes");
  try {
    document->inference = std::make_shared<Inference>(inferShapes(*model, entry.root, dims, task));
    document->unsizedNodes = countUnsized(*model, *document->inference);
  } catch (const Error& error) {  // The graph is still worth drawing.
    document->inference = std::make_shared<Inference>();
    document->inferenceFailure = error.what();
  }
  document->summary = summarizeModel(*model, *document->inference);
  for (const Graph& graph : model->graphs) document->consumers.push_back(consumersOf(graph));
  document->scopes = listScopes(*model, entry.root);
  document->modules = moduleCallsOf(*model, entry.root);
  if (!hasGraph(*model)) document->tensors = std::make_shared<TensorTree>(model->graphs[0]);
  document->path = std::move(path);
  document->model = std::move(model);
  document->entry = entry;
  document->dims = std::move(dims);
  document->tree = diagram::buildGroupTree(document->model, entry.root, document->signature(), task);
  document->stepOfItem.assign(document->tree->items.size(), noId);
  addInOrder(*document, 0);
  if (!document->tensors) document->labels = labelsAround(*document->model);
  return document;
}

DocumentPtr openDocument(const std::string& path, const Task& task, const std::string& entry,
                         const DimSizes& dims) {
  const ModelPtr model = openModel(path, task);
  return makeDocument(path, model, entryTitled(*model, entry), dims, task);
}

}  // namespace opscope::gui
