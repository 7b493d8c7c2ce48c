#include "analysis/weights/tensor_diagram.h"

#include <cmath>

#include "analysis/weights/figures.h"
#include "base/error.h"
#include "base/text.h"
#include "diagram/boxes.h"
#include "model/tensor_tree.h"

namespace opscope {
namespace {

using diagram::baselineIn, diagram::Box, diagram::boxPadding, diagram::Category, diagram::Diagram,
    diagram::expandAll, diagram::Font, diagram::frameFont, diagram::GroupId, diagram::GroupKind,
    diagram::GroupTree, diagram::ItemId, diagram::ItemKind, diagram::Point, diagram::Rect, diagram::rootGroup,
    diagram::Row, diagram::TextRun;

class TensorDrawer {
 public:
  TensorDrawer(const ModelPtr& model, const TensorDiagramOptions& options, const Task& task)
      : graph_(model->graphs[0]),
        tree_(graph_),
        options_(options),
        task_(task),
        foldsRepeats_(options.expand != expandAll && !options.withStatistics) {
    groups_->model = model;
    groups_->instances.emplace_back();
    groups_->groups.push_back({.kind = GroupKind::Root});
  }

  Diagram draw() {
    std::vector<TensorTree::Run> top = tree_.childrenOf(0, foldsRepeats_);
    if (!options_.focus.empty()) top = {{focusedBranch(), 1, options_.focus}};
    depth_ = options_.expand.value_or(options_.withStatistics ? expandAll : depthThatFits(top));
    const Rect all = flow(top, rootGroup, 0, {margin, margin});
    diagram_.bounds = {0, 0, all.right() + margin, all.bottom() + margin};
    diagram_.tree = groups_;
    return std::move(diagram_);
  }

 private:
  static constexpr double margin = 16;
  static constexpr double gap = 10;
  static constexpr double titleHeight = 24;
  static constexpr double widestRow = 1200;
  static constexpr double widestText = 320;

  int32_t focusedBranch() const {
    std::vector<std::string> paths;
    for (int32_t id = 1; id < std::ssize(tree_.branches); ++id) {
      const std::string_view path = tree_.branches[id].path;
      if (path == options_.focus || path.starts_with(options_.focus + ".")) return id;
      paths.emplace_back(path);
    }
    wrongUsage("there is no tensor or path {}; the nearest are {}", inQuotes(options_.focus),
               printable(joined(nearestNames(options_.focus, paths), ", ")));
  }

  int depthThatFits(std::vector<TensorTree::Run> level) const {
    constexpr size_t mostBoxes = 200;
    size_t tensorsAbove = 0;
    for (int depth = 0;; ++depth) {
      std::vector<TensorTree::Run> next;
      for (const TensorTree::Run& run : level) {
        tensorsAbove += tree_.branches[run.branch].isTensor() ? 1 : 0;
        for (TensorTree::Run& child : tree_.childrenOf(run.branch, foldsRepeats_))
          next.push_back(std::move(child));
      }
      if (next.empty() || tensorsAbove + next.size() > mostBoxes) return depth;
      level = std::move(next);
    }
  }

  // Places them in rows, and gives their bounds.
  Rect flow(const std::vector<TensorTree::Run>& runs, GroupId parent, int depth, Point corner) {
    Rect all = {corner.x, corner.y, 0, 0};
    Point next = corner;
    for (const TensorTree::Run& run : runs) {
      const size_t frames = diagram_.frames.size(), boxes = diagram_.boxes.size();
      const bool isOpen = !tree_.branches[run.branch].isTensor() && depth < depth_;
      Rect rect = isOpen ? addFrame(run, parent, depth) : addBox(run, parent);
      if (next.x > corner.x && next.x - corner.x + rect.width > widestRow)
        next = {corner.x, all.bottom() + gap};
      for (size_t i = boxes; i < diagram_.boxes.size(); ++i)
        diagram_.boxes[i].rect = diagram_.boxes[i].rect.moved(next);
      for (size_t i = frames; i < diagram_.frames.size(); ++i) {
        diagram_.frames[i].rect = diagram_.frames[i].rect.moved(next);
        diagram_.frames[i].title.at = diagram_.frames[i].title.at + next;
      }
      rect = rect.moved(next);
      all.width = std::max(all.width, rect.right() - corner.x);
      all.height = std::max(all.height, rect.bottom() - corner.y);
      next.x = rect.right() + gap;
    }
    return all;
  }

  GroupId addGroup(const TensorTree::Run& run, GroupId parent) {
    groups_->groups.push_back(
        {.key = std::string(tree_.branches[run.branch].path), .title = titleOf(run), .parent = parent});
    return static_cast<GroupId>(groups_->groups.size()) - 1;
  }

  static std::string titleOf(const TensorTree::Run& run) {
    return printable(run.label, 200) + (run.count > 1 ? fmt::format("  ×{}", run.count) : "");
  }

  Rect addFrame(const TensorTree::Run& run, GroupId parent, int depth) {
    const size_t index = diagram_.frames.size();
    const GroupId group = addGroup(run, parent);
    const TextRun title = {
        elided(titleOf(run), frameFont, widestText), {gap, baselineIn(0, titleHeight, frameFont)}, frameFont};
    diagram_.frames.push_back({.group = group, .depth = depth, .title = title});
    const Rect inside =
        flow(tree_.childrenOf(run.branch, foldsRepeats_), group, depth + 1, {gap, titleHeight});
    const double width = std::max(inside.width, std::ceil(textWidth(title.text, frameFont)));
    return diagram_.frames[index].rect = {0, 0, width + 2 * gap, inside.bottom() + gap};
  }

  Rect addBox(const TensorTree::Run& run, GroupId parent) {
    task_.throwIfCancelled();
    const TensorTree::Branch& branch = tree_.branches[run.branch];
    Box box = {.title = titleOf(run),
               .category = branch.isTensor() ? Category::Layer : Category::Group,
               .parent = parent,
               .stacked = run.count > 1};
    addRow(box, box.title);
    if (branch.isTensor()) {
      box.item = static_cast<ItemId>(groups_->items.size());
      groups_->items.push_back({ItemKind::Input, 0, branch.first, parent});
      describeTensor(box, branch.first);
    } else {
      box.group = addGroup(run, parent);
      box.rect.width += 14;  // For the mark of a closed group.
      addRow(
          box,
          fmt::format("{} tensors · {} elements", branch.last - branch.first, formatCount(branch.elements)),
          true);
    }
    box.rect.height += 3;
    diagram_.boxes.push_back(std::move(box));
    return diagram_.boxes.back().rect;
  }

  void describeTensor(Box& box, ValueId value) const {
    const Weight& weight = *graph_.values[value].weight;
    addRow(box, describeType(weight));
    if (const ValueId twin = tree_.tiedTo[value]; twin != noId)
      addRow(box, "tied to " + printable(graph_.values[twin].name, 200), true);
    if (!options_.withStatistics) return;
    const WeightFigures figures = figuresOf(weight);
    const Statistics& all = figures.statistics;
    box.refusal = all.nan + all.inf > 0 ? fmt::format("{} NaN, {} Inf", all.nan, all.inf) : figures.failure;
    if (figures.failure.empty() && !std::isnan(all.min)) {
      addRow(box, fmt::format("{:.3g} to {:.3g}", all.min, all.max), true);
      addRow(box, fmt::format("mean {:.3g}, std {:.3g}", all.mean, all.std), true);
    }
    if (!box.refusal.empty()) addRow(box, printable(box.refusal));
  }

  static void addRow(Box& box, const std::string& text, bool isFaint = false) {
    const bool isHeader = box.rows.empty();
    const Font font = {isHeader ? 12.0F : 10.0F};
    Row row = {box.rect.height + (box.rows.size() == 1 ? 3 : 0), isHeader ? 22.0 : 14.0};
    if (isHeader) row.header = box.category;
    row.runs.push_back(
        {elided(text, font, widestText), {boxPadding, baselineIn(row.top, row.height, font)}, font, isFaint});
    box.rect.width = std::max(box.rect.width, std::ceil(textWidth(row.runs[0].text, font)) + 2 * boxPadding);
    box.rect.height = row.top + row.height;
    box.rows.push_back(std::move(row));
  }

  const Graph& graph_;
  const TensorTree tree_;
  const TensorDiagramOptions& options_;
  const Task& task_;
  const bool foldsRepeats_;
  int depth_ = 0;
  std::shared_ptr<GroupTree> groups_ = std::make_shared<GroupTree>();
  Diagram diagram_;
};

}  // namespace

Diagram buildTensorDiagram(const ModelPtr& model, const TensorDiagramOptions& options, const Task& task) {
  return TensorDrawer(model, options, task).draw();
}

}  // namespace opscope
