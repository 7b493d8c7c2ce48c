#include "window/models/outline_model.h"

#include <algorithm>
#include <limits>

#include "window/models/item_text.h"
#include "window/models/job.h"
#include "window/models/property_table.h"

namespace opscope::gui {

using diagram::Category;
using diagram::GroupId;
using diagram::ItemId;

namespace {

struct Label {
  std::string text;
  std::string detail;
  std::optional<Category> category;
};

Label itemLabel(const diagram::GroupTree& tree, ItemId item) {
  const std::string name = tree.nameOf(item);
  const std::string kind = tree.items[item].kind == diagram::ItemKind::Input ? "input" : "output";
  if (tree.nodeOf(item) == nullptr) return {tree.titleOf(item), kind, Category::Terminal};
  if (const std::string& module = tree.items[item].label; !module.empty())
    return {module, tree.nodeOf(item)->op, tree.categoryOf(item)};
  const size_t slash = name.size() < 2 ? std::string::npos : name.rfind('/', name.size() - 2);
  const std::string last = name.substr(slash + 1);
  const std::string& op = tree.nodeOf(item)->op;
  return {last, last == op ? "" : op, tree.categoryOf(item)};
}

Label groupLabel(const diagram::Group& group) {
  return {group.heading(), group.className.empty() ? counted(group.nodeCount, "") : group.className};
}

}  // namespace

void OutlineModel::setDocument(DocumentPtr document) {
  beginResetModel();
  document_ = std::move(document);
  lines_ = {Line()};
  if (document_) {
    const std::vector<diagram::Group>& groups = document_->tree->groups;
    firstItems_.assign(groups.size(), std::numeric_limits<ItemId>::max());
    for (GroupId group = std::ssize(groups) - 1; group > diagram::rootGroup; --group) {
      for (const ItemId item : groups[group].items) {
        // Inputs are numbered before all nodes, wherever they are read.
        if (document_->tree->nodeOf(item) != nullptr) firstItems_[group] = std::min(firstItems_[group], item);
      }
      firstItems_[groups[group].parent] = std::min(firstItems_[groups[group].parent], firstItems_[group]);
    }
  }
  endResetModel();
}

std::vector<OutlineModel::Line> OutlineModel::childrenOf(const Line& line) const {
  std::vector<Line> children;
  const diagram::GroupTree& tree = *document_->tree;
  if (line.kind == Kind::Functions) {
    for (GraphId graph = 1; graph < std::ssize(tree.model->graphs); ++graph)
      children.push_back({Kind::Function, graph});
  }
  if (line.kind != Kind::Group) return children;
  const diagram::Group& group = tree.groups[line.id];
  for (const GroupId child : group.groups) children.push_back({Kind::Group, child});
  for (const ItemId item : group.items) {
    const bool passesThrough =
        tree.items[item].feed != noId && tree.items[item].kind != diagram::ItemKind::Node;
    if (item != group.call && !passesThrough) children.push_back({Kind::Item, item});
  }
  const auto order = [&](const Line& child) {
    if (child.kind == Kind::Item)
      return std::pair(tree.items[child.id].kind == diagram::ItemKind::Input ? 0 : 1, child.id);
    return std::pair(tree.groups[child.id].kind == diagram::GroupKind::Aside ? 2 : 1, firstItems_[child.id]);
  };
  std::stable_sort(children.begin(), children.end(),
                   [&](const Line& a, const Line& b) { return order(a) < order(b); });
  if (line.id == diagram::rootGroup && tree.model->graphs.size() > 1) children.push_back({Kind::Functions});
  return children;
}

OutlineModel::Line OutlineModel::opened(int32_t line) const {
  if (lines_[line].firstChild == noId) {
    std::vector<Line> children = childrenOf(lines_[line]);
    for (Line& child : children) child.parent = line;
    lines_[line].firstChild = std::ssize(lines_);
    lines_[line].childCount = std::ssize(children);
    lines_.insert(lines_.end(), children.begin(), children.end());
  }
  return lines_[line];
}

int32_t OutlineModel::lineAt(const QModelIndex& index) { return static_cast<int32_t>(index.internalId()); }

QModelIndex OutlineModel::indexOfLine(int32_t line) const {
  return line == 0 ? QModelIndex() : createIndex(line - lines_[lines_[line].parent].firstChild, 0, line);
}

// The parent itself if it has no such child.
int32_t OutlineModel::childLine(int32_t parent, Kind kind, int32_t id) const {
  const Line line = opened(parent);
  for (int32_t child = line.firstChild; child < line.firstChild + line.childCount; ++child) {
    if (lines_[child].kind == kind && lines_[child].id == id) return child;
  }
  return parent;
}

QModelIndex OutlineModel::indexOf(const Target& target) const {
  const ItemId item = document_->itemOf(target);
  const GroupId group = item != noId ? document_->tree->items[item].group : document_->groupOf(target);
  if (group == noId) return {};
  int32_t line = 0;
  for (const GroupId step : document_->tree->pathTo(group)) line = childLine(line, Kind::Group, step);
  return indexOfLine(childLine(line, Kind::Item, item));
}

std::optional<Target> OutlineModel::targetAt(const QModelIndex& index) const {
  const Line& line = lines_[lineAt(index)];
  if (line.kind == Kind::Item) return document_->targetOfItem(line.id);
  if (line.kind == Kind::Group && index.isValid()) return document_->targetOfGroup(line.id);
  return std::nullopt;
}

std::optional<Entry> OutlineModel::entryAt(const QModelIndex& index) const {
  const Line& line = lines_[lineAt(index)];
  return line.kind == Kind::Function ? std::optional(Entry{line.id}) : std::nullopt;
}

QModelIndex OutlineModel::index(int row, int column, const QModelIndex& parent) const {
  return hasIndex(row, column, parent) ? indexOfLine(opened(lineAt(parent)).firstChild + row) : QModelIndex();
}

QModelIndex OutlineModel::parent(const QModelIndex& child) const {
  return child.isValid() ? indexOfLine(lines_[lineAt(child)].parent) : QModelIndex();
}

int OutlineModel::rowCount(const QModelIndex& parent) const {
  return document_ ? opened(lineAt(parent)).childCount : 0;
}

bool OutlineModel::hasChildren(const QModelIndex& parent) const {
  if (!document_) return false;
  const Kind kind = lines_[lineAt(parent)].kind;
  return (kind == Kind::Group || kind == Kind::Functions) && rowCount(parent) > 0;
}

QVariant OutlineModel::data(const QModelIndex& index, int role) const {
  if (!index.isValid() || (role != Qt::DisplayRole && role != detailRole && role != categoryRole)) return {};
  const Line& line = lines_[lineAt(index)];
  const Model& model = *document_->model;
  Label label;
  switch (line.kind) {
    case Kind::Group: label = groupLabel(document_->tree->groups[line.id]); break;
    case Kind::Item: label = itemLabel(*document_->tree, line.id); break;
    case Kind::Functions: label = {"Functions and bodies", counted(std::ssize(model.graphs) - 1, "")}; break;
    case Kind::Function:
      label = {graphTitle(model, line.id), counted(std::ssize(model.graphs[line.id].nodes), "")};
      break;
  }
  if (role == categoryRole) return label.category ? QVariant(static_cast<int>(*label.category)) : QVariant();
  return shown(role == detailRole ? label.detail : label.text, 200);
}

}  // namespace opscope::gui
