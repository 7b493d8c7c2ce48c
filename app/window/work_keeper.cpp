#include "window/work_keeper.h"

#include "base/text.h"
#include "runner/inputs.h"

namespace opscope::gui {
namespace {

using Name = RememberedWork::Name;

Name storedNameOf(const Document& document, const Target& target) {
  if (const auto* group = std::get_if<GroupRef>(&target))
    return {"group", document.tree->groups[group->group].key};
  return {std::holds_alternative<NodeRef>(target) ? "node" : "tensor", document.nameOf(target)};
}

// In the order of the names. One pass serves them all.
std::vector<std::optional<Target>> targetsNamed(const Document& document, const std::vector<Name>& names) {
  std::map<std::pair<std::string, std::string>, std::optional<Target>> found;
  for (const Name& name : names) {
    const diagram::GroupId group = name.kind == "group" ? document.tree->groupWithKey(name.name) : noId;
    found[{name.kind, name.name}] = group != noId ? std::optional<Target>(GroupRef{group}) : std::nullopt;
  }
  const auto offer = [&](const Target& target) {
    const Name name = storedNameOf(document, target);
    if (const auto entry = found.find({name.kind, name.name}); entry != found.end() && !entry->second)
      entry->second = target;
  };
  for (const Scope& scope : document.scopes) {
    if (names.empty() || scope.root != document.entry.root) continue;
    const Graph& graph = document.model->graphs[scope.graph()];
    for (NodeId node = 0; node < std::ssize(graph.nodes); ++node) offer(NodeRef{scope, node});
    for (ValueId value = 0; value < std::ssize(graph.values); ++value) offer(TensorRef{scope, value});
  }
  std::vector<std::optional<Target>> targets;
  targets.reserve(names.size());
  for (const Name& name : names) targets.push_back(found.at({name.kind, name.name}));
  return targets;
}

}  // namespace

RememberedWork workIn(const GraphState& graph, const RunState& run) {
  constexpr size_t mostSelected = 200;
  const Document& document = *graph.document();
  const GraphState::View view = graph.view();
  RememberedWork work{.entry = entryTitle(*document.model, document.entry),
                      .dims = document.dims,
                      .labels = run.labelsFile(),
                      .expand = view.expand,
                      .open = view.open};
  for (const ChosenInput& input : run.chosenInputs()) work.inputs.push_back({input.name, input.source});
  for (size_t i = 0; i < std::min(view.selection.size(), mostSelected); ++i)
    work.selection.push_back(storedNameOf(document, view.selection[i]));
  if (view.anchor)
    work.view = {storedNameOf(document, *view.anchor), view.offset.x, view.offset.y, view.scale};
  return work;
}

ResumedWork resume(const std::string& path, const RememberedWork& work, const Task& task) {
  ResumedWork resumed{openDocument(path, task, work.entry, work.dims), {work.expand, work.open}};
  const Document& document = *resumed.document;
  if (document.tensors) return {resumed.document};
  std::vector<Name> names = work.selection;
  if (work.view) names.push_back(work.view->anchor);
  const std::vector<std::optional<Target>> targets = targetsNamed(document, names);
  for (size_t i = 0; i < work.selection.size(); ++i) {
    if (targets[i]) resumed.view.selection.push_back(*targets[i]);
  }
  if (work.view) {
    resumed.view.anchor = targets.back();
    resumed.view.offset = {work.view->x, work.view->y};
    resumed.view.scale = work.view->scale;
  }
  for (const RememberedWork::Input& input : work.inputs) {
    try {
      const std::vector<NamedTensor> found =
          resolveName(*document.model, document.entry.root, document.signature(), input.name, true);
      resumed.inputs.push_back({input.name, found.at(0).ref, input.source});
    } catch (const Error&) {
      resumed.lost.push_back(inQuotes(input.name));
    }
  }
  try {
    if (!work.labels.empty()) resumed.labels = readLabels(work.labels);
  } catch (const Error&) {
    resumed.lost.emplace_back("the labels");
  }
  return resumed;
}

}  // namespace opscope::gui
