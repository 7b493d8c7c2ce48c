#include <algorithm>
#include <charconv>

#include "base/text.h"
#include "base/text_table.h"
#include "diagram/groups/stages.h"
#include "model/traceback.h"

// Groups inside a module: its lists of layers, and the lines of its code that make many nodes.
namespace opscope::diagram {
namespace {

constexpr int64_t mostUndividedMembers = 12;

// An element of a list of modules.
struct ListElement {
  std::string list;
  int index = 0;
  std::string kind;      // Equal for those that may share a pile.
  int32_t position = 0;  // Among its siblings.

  auto operator<=>(const ListElement&) const = default;
};

// Layers of one class are alike to their author, even if the first computes something for all of them.
std::string kindOfModule(const GroupTree& tree, const Group& group) {
  if (group.className == "Sequential") return std::to_string(group.structure);
  if (!group.className.empty()) return group.className;
  std::set<std::string> parts;
  const auto add = [&](const std::string& name) { parts.insert(name.substr(name.rfind('.') + 1)); };
  for (const GroupId child : group.groups) add(tree.groups[child].title);
  for (const ItemId item : group.items) {
    if (tree.items[item].kind == ItemKind::Node && !tree.items[item].label.empty())
      add(tree.items[item].label);
  }
  return joined(std::vector(parts.begin(), parts.end()), "/");
}

std::vector<ListElement> listElements(const GroupTree& tree, const std::vector<Member>& members) {
  std::vector<ListElement> elements;
  for (int32_t position = 0; position < std::ssize(members); ++position) {
    if (!isGroup(members[position])) continue;
    const Group& group = tree.groups[groupOf(members[position])];
    const size_t start = group.key.rfind('.') + 1;
    const char* end = group.key.data() + group.key.size();
    int index = 0;
    const auto [rest, error] = std::from_chars(group.key.data() + start, end, index);
    if (group.kind == GroupKind::Module && error == std::errc() && rest == end)
      elements.push_back({group.key.substr(0, start), index, kindOfModule(tree, group), position});
  }
  std::ranges::sort(elements);
  return elements;
}

void addPile(GroupTree& tree, GroupId container, const Siblings& siblings, std::span<const ListElement> run) {
  const std::string& list = run.front().list;
  std::string title = tree.groups[groupOf(siblings.members[run.front().position])].className;
  if (title.empty() || title == "Sequential") {
    const std::string& first = tree.groups[groupOf(siblings.members[run.front().position])].title;
    title = first.substr(0, first.rfind('.'));
  }
  const GroupId pile =
      addGroup(tree, GroupKind::Repeat, container,
               list + std::to_string(run.front().index) + "-" + std::to_string(run.back().index), title);
  tree.groups[pile].repeats = static_cast<int32_t>(run.size());
  tree.groups[pile].followsModules = true;
  for (const ListElement& element : run) moveInto(tree, siblings.members[element.position], pile);
}

// False if there is no such list.
bool pileLists(GroupTree& tree, GroupId container, const Siblings& siblings) {
  const std::vector<ListElement> elements = listElements(tree, siblings.members);
  if (elements.size() < 2) return false;
  const size_t groupsBefore = tree.groups.size();
  const Dag dag = withoutCycles(siblings.members.size(), siblings.arcs);
  // By member: its rank in the order if it is an element, and the highest such rank upstream or its own.
  std::vector<int32_t> rank(siblings.members.size(), noId);
  std::vector<int32_t> latest(siblings.members.size(), noId);
  for (const ListElement& element : elements) rank[element.position] = 0;
  for (int32_t i = 0; i < std::ssize(dag.order); ++i) {
    const int32_t member = dag.order[i];
    if (rank[member] != noId) latest[member] = rank[member] = i;
    for (const int32_t next : dag.graph.successors(member))
      latest[next] = std::max(latest[next], latest[member]);
  }
  for (size_t first = 0, end = 1; first < elements.size(); first = end++) {
    while (end < elements.size() && elements[end].list == elements[first].list &&
           elements[end].kind == elements[first].kind && elements[end].index - 1 == elements[end - 1].index)
      ++end;
    const std::span run = std::span(elements).subspan(first, end - first);
    std::set<int32_t> inRun;
    int32_t start = INT32_MAX;
    for (const ListElement& element : run) {
      inRun.insert(element.position);
      start = std::min(start, rank[element.position]);
    }
    // Anything between two of them would be a detour out of the pile and back.
    const auto isClosed = [&](int32_t member) {
      return std::ranges::all_of(dag.graph.predecessors(member), [&](int32_t before) {
        return inRun.contains(before) || latest[before] < start;
      });
    };
    if (run.size() > 1 && std::ranges::all_of(inRun, isClosed)) addPile(tree, container, siblings, run);
  }
  return tree.groups.size() > groupsBefore;
}

// The function that a statement calls, or else the variable that it sets.
std::string titleOfCode(std::string_view code) {
  constexpr std::string_view letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.";
  if (code.starts_with("return ")) code.remove_prefix(7);
  const size_t equals = code.find('=');
  const bool assigns = equals < code.find('(');
  const std::string_view value = trimmed(assigns ? code.substr(equals + 1) : code);
  const size_t end = value.find_first_not_of(letters);
  std::string_view called = end != std::string_view::npos && value[end] == '(' ? value.substr(0, end) : "";
  if (called.starts_with("self.")) called.remove_prefix(5);
  const bool isFunction = !called.empty() && called.find('.') == std::string_view::npos;
  return printable(isFunction ? called : assigns ? trimmed(code.substr(0, equals)) : value, 60);
}

void addLine(GroupTree& tree, GroupId container, std::span<const ItemId> items, std::string_view traceback) {
  const std::optional<SourceLine> line = sourceLineOf(traceback);
  std::string title = line ? titleOfCode(line->code) : "";
  const bool isNameless = title.empty();
  if (isNameless) title = tree.titleOf(items.front()) + " … " + tree.titleOf(items.back());
  const GroupId group =
      addGroup(tree, GroupKind::Line, container, tree.groups[container].key + "[" + title + "]", title);
  tree.groups[group].followsModules = true;
  tree.groups[group].isNameless = isNameless;
  for (const ItemId item : items) moveInto(tree, item, group);
}

// Items are numbered in the file's order, so nothing else lies between those of a run.
void gatherLines(GroupTree& tree, GroupId container, const Siblings& siblings, bool hasPile) {
  std::vector<ItemId> loose;
  int64_t boxes = 0;
  for (const Member member : siblings.members) {
    const Node* node = isGroup(member) ? nullptr : tree.nodeOf(member);
    if (isGroup(member) || node != nullptr) ++boxes;
    if (node != nullptr && node->origin && tree.items[member].label.empty()) loose.push_back(member);
  }
  if (boxes <= mostUndividedMembers) return;
  for (size_t first = 0, end = 0; first < loose.size(); first = end) {
    std::string_view traceback;
    for (; end < loose.size() && (end == first || loose[end] == loose[end - 1] + 1); ++end) {
      const std::string& own = tree.nodeOf(loose[end])->origin->traceback;
      if (!own.empty() && !traceback.empty() && own != traceback) break;
      if (!own.empty()) traceback = own;
    }
    const std::span run = std::span(loose).subspan(first, end - first);
    if (std::ssize(run) >= leastItemsOfGroup && std::ssize(run) < boxes)
      addLine(tree, container, run, traceback);
  }
  // Beside a pile of layers, a row of short lines only prepares for it.
  std::erase_if(loose, [&](ItemId item) { return !hasPile || tree.items[item].group != container; });
  for (size_t first = 0, end = 1; first < loose.size(); first = end++) {
    while (end < loose.size() && loose[end] == loose[end - 1] + 1) ++end;
    if (static_cast<int64_t>(end - first) >= leastItemsOfGroup)
      addLine(tree, container, std::span(loose).subspan(first, end - first), "");
  }
}

}  // namespace

void groupWithinModules(GroupTree& tree) {
  const std::vector<Siblings> siblings = siblingsByGroup(tree);
  for (GroupId group = 0; group < std::ssize(siblings); ++group) {
    if (!tree.groups[group].followsModules) continue;
    gatherLines(tree, group, siblings[group], pileLists(tree, group, siblings[group]));
  }
}

}  // namespace opscope::diagram
