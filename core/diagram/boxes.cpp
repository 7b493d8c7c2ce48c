#include "diagram/boxes.h"

#include <fmt/core.h>

#include <cmath>
#include <set>

#include "base/text.h"
#include "model/catalog.h"

namespace opscope::diagram {
namespace {

constexpr Font headerFont = {12};
constexpr Font groupFont = {12, true};
constexpr Font rowFont = {10};
constexpr Font keyFont = {10, true};
constexpr double headerHeight = 22;
constexpr double rowHeight = 14;
constexpr double rowMargin = 3;  // Above and below a block of plain rows.
constexpr double widestText = 220;
constexpr double leastWidth = 44;
constexpr double leastNoteWidth = 84;
constexpr double openMarkWidth = 14;
constexpr size_t mostWeightRows = 8;
constexpr size_t mostAttributeRows = 12;
constexpr size_t mostDimensions = 8;
constexpr size_t longestText = 200;

std::string shapeLabel(const Dims& dims) {
  std::string text;
  for (size_t i = 0; i < std::min(dims.size(), mostDimensions); ++i) {
    text += (i > 0 ? "×" : "") +
            (dims[i].isInteger() ? std::to_string(dims[i].value()) : printable(dims[i].toString(), 24));
  }
  return dims.size() > mostDimensions ? text + "×…" : text;
}

std::string counted(int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace

double baselineIn(double top, double height, Font font) {
  return std::round(top + height / 2 + 0.35 * font.size);
}

std::string typeLabel(const TensorType& type) {
  const std::string dtype(type.dtype == DType::Unknown ? "" : dtypeName(type.dtype));
  if (!type.shape) return dtype;
  const std::string shape = type.shape->empty() ? "scalar" : shapeLabel(*type.shape);
  const bool plain = type.dtype == DType::Float32 || type.dtype == DType::Unknown;
  return plain ? shape : dtype + " " + shape;
}

std::string headingOf(const Group& group) {
  const std::string title = elided(group.title, groupFont, widestText - 40);
  return group.kind == GroupKind::Repeat ? fmt::format("{} ×{}", title, group.repeats) : title;
}

// Stacks a box's rows and sizes the box to them.
class BoxWriter::Rows {
 public:
  explicit Rows(Box& box) : box_(box) {}

  void addHeader(std::string_view text, Category category, bool opens = false) {
    const Font font = opens ? groupFont : headerFont;
    add(headerHeight).header = category;
    addRun(elided(text, font, widestText), font, boxPadding, false);
    if (opens) box_.rect.width += openMarkWidth;
  }

  // A bold key with a value after it.
  Row& addPair(std::string_view key, std::string_view value) {
    addPlain();
    const double end =
        addRun(elided(printable(key, longestText), keyFont, widestText / 2), keyFont, boxPadding, false);
    if (!value.empty()) addRun(elided(value, rowFont, widestText - end), rowFont, std::ceil(end) + 5, false);
    return box_.rows.back();
  }

  void addFaint(std::string text) {
    addPlain();
    addRun(std::move(text), rowFont, boxPadding, true);
  }

  void finish(bool noteRow) {
    if (noteRow) addPlain();
    if (!box_.rows.back().header) box_.rect.height += rowMargin;
    // An even width keeps the box's middle, and so its edges, on whole pixels.
    box_.rect.width = 2 * std::ceil(std::max(box_.rect.width, noteRow ? leastNoteWidth : leastWidth) / 2);
    for (Row& row : box_.rows) {
      const bool alone = box_.rows.size() == 1 && box_.group == noId;
      if (alone) row.runs.front().at.x = (box_.rect.width - textWidth(row.runs.front().text, headerFont)) / 2;
    }
  }

 private:
  Row& add(double height) {
    box_.rows.push_back({box_.rect.height, height});
    box_.rect.height += height;
    return box_.rows.back();
  }

  void addPlain() {
    if (box_.rows.back().header) box_.rect.height += rowMargin;
    add(rowHeight);
  }

  // Gives where the text ends.
  double addRun(std::string text, Font font, double x, bool faint) {
    Row& row = box_.rows.back();
    const double end = x + textWidth(text, font);
    row.runs.push_back({std::move(text), {x, baselineIn(row.top, row.height, font)}, font, faint});
    box_.rect.width = std::max(box_.rect.width, end + boxPadding);
    return end;
  }

  Box& box_;
};

BoxWriter::BoxWriter(const GroupTree& tree, const Inference* inference, const Options& options)
    : tree_(tree), options_(options) {
  for (const Instance& instance : tree.instances) {
    inferences_.push_back(inference != nullptr ? inference->find(instance.scope) : nullptr);
    if (inferences_.back() == nullptr) continue;
    for (const auto& [node, reason] : inferences_.back()->refusals)
      refusals_.emplace(instance.itemOfNode.at(node), reason);
  }
}

TensorType BoxWriter::typeOf(ScopeId scope, ValueId value) const {
  const Inference* inference = inferences_[scope];
  if (inference != nullptr && value < std::ssize(inference->types) && inference->types[value] != TensorType())
    return inference->types[value];
  // What a file declares of an inner tensor may be stale.
  const Graph& graph = tree_.graphOf(scope);
  const ValueInfo& info = graph.values[value];
  if (info.weight) return info.weight->type();
  const bool given = scope == 0 && (info.producer == noId || graph.nodes[info.producer].role == Role::Input);
  return given || info.isVariable() ? info.declared : TensorType();
}

Box BoxWriter::boxOfItem(ItemId item) const {
  Box box = {.title = tree_.titleOf(item),
             .category = tree_.categoryOf(item),
             .item = item,
             .node = tree_.nodeRef(item),
             .tensor = tree_.tensorRef(item)};
  Rows rows(box);
  if (box.category == Category::Terminal && textWidth(box.title, headerFont) > widestText) {
    // Paths differ at their ends, so the middle goes.
    rows.addHeader(
        elided(box.title, headerFont, 0.55 * widestText) +
            elidedAtStart(box.title, headerFont, 0.45 * widestText).substr(std::string_view("…").size()),
        box.category);
  } else {
    rows.addHeader(box.title, box.category);
  }
  if (box.node) addNodeRows(rows, item);
  rows.finish(options_.noteRow && box.category != Category::Terminal);
  if (const auto refusal = refusals_.find(item); refusal != refusals_.end()) box.refusal = refusal->second;
  if (tree_.items[item].kind == ItemKind::Input) box.refusal = valueAt(*tree_.model, *box.tensor).absence;
  return box;
}

void BoxWriter::addNodeRows(Rows& rows, ItemId item) const {
  const Node& node = *tree_.nodeOf(item);
  const Item& entry = tree_.items[item];
  const bool isStored = node.role == Role::Constant || node.role == Role::Variable;
  if ((options_.showNames && node.role != Role::Input) || isStored) {
    rows.addFaint(
        elidedAtStart(printable(tree_.graphOf(entry.scope).nodeName(entry.id)), rowFont, widestText));
  }
  if (options_.showWeights) addWeights(rows, item);
  size_t shown = 0;
  for (size_t i = 0; options_.showAttributes && i < node.attributes.size() && shown < mostAttributeRows;
       ++i) {
    const Attribute& attribute = node.attributes[i];
    const AttributeSchema* schema = node.schema != nullptr ? node.schema->attribute(attribute.name) : nullptr;
    const std::string value = toString(attribute.value, 8);
    const bool isDefault =
        schema != nullptr && schema->defaultValue.index() != 0 && toString(schema->defaultValue, 8) == value;
    if (attribute.name.starts_with('_') || isDefault || (schema != nullptr && !schema->visible)) continue;
    rows.addPair(attribute.name, "= " + value);
    ++shown;
  }
  if (!node.fusedActivation.empty()) rows.addHeader(printable(node.fusedActivation), Category::Activation);
}

void BoxWriter::addWeights(Rows& rows, ItemId item) const {
  const Node& node = *tree_.nodeOf(item);
  const ScopeId scope = tree_.items[item].scope;
  const Instance& instance = tree_.instances[scope];
  const size_t own = node.inputs.size() - std::clamp<size_t>(node.capturedInputs, 0, node.inputs.size());
  size_t count = 0;
  for (size_t i = 0; i < own; ++i) {
    const ValueId input = node.inputs[i];
    if (input == noId || instance.stored[input].value == noId || ++count > mostWeightRows) continue;
    const std::string name =
        node.schema != nullptr ? argumentName(node.schema->inputs, i, own) : std::to_string(i);
    TensorType type = typeOf(scope, input);
    if (!type.shape) type = typeOf(instance.stored[input].scope, instance.stored[input].value);
    // A row has little room, and the properties panel has the type.
    if (type.shape) type.dtype = DType::Unknown;
    rows.addPair(name, typeLabel(type)).tensor = {instance.scope, input};
  }
  if (count > mostWeightRows) rows.addFaint(fmt::format("and {} more", count - mostWeightRows));
}

Box BoxWriter::boxOfGroup(GroupId id) const {
  const Group& group = tree_.groups[id];
  Box box = {.title = headingOf(group),
             .category = group.category,
             .item = group.call,
             .group = id,
             .stacked = group.kind == GroupKind::Repeat};
  if (group.call != noId) {
    box.node = tree_.nodeRef(group.call);
    box.title = tree_.titleOf(group.call);
    box.category = Category::Control;
  }
  const std::vector<ItemId> items = tree_.itemsIn(id);
  Rows rows(box);
  rows.addHeader(box.title, box.category, true);
  if (group.call != noId && group.title != box.title) rows.addFaint(elided(group.title, rowFont, widestText));
  addSummary(rows, items);
  rows.finish(options_.noteRow);
  for (size_t i = 0; i < items.size() && box.refusal.empty() && group.kind != GroupKind::Aside; ++i) {
    const auto refusal = refusals_.find(items[i]);
    if (refusal != refusals_.end()) box.refusal = tree_.nameOf(items[i]) + ": " + refusal->second;
  }
  return box;
}

// The ops that tell most, then the size.
void BoxWriter::addSummary(Rows& rows, const std::vector<ItemId>& items) const {
  struct Tally {
    bool telling = false;
    int64_t count = 0;
  };
  std::map<std::string_view, Tally> tallies;
  int64_t operations = 0;
  for (const ItemId item : items) {
    const Node* node = tree_.nodeOf(item);
    if (node == nullptr) continue;
    const Category category = tree_.categoryOf(item);
    Tally& tally = tallies[node->op];
    tally = {category == Category::Layer || category == Category::Attention || category == Category::Pool,
             tally.count + 1};
    ++operations;
  }
  std::vector<std::pair<std::string_view, Tally>> ranked(tallies.begin(), tallies.end());
  std::stable_sort(ranked.begin(), ranked.end(), [](const auto& a, const auto& b) {
    return std::pair(a.second.telling, a.second.count) > std::pair(b.second.telling, b.second.count);
  });
  std::string ops;
  for (size_t i = 0; i < std::min<size_t>(ranked.size(), 3); ++i) {
    const std::string longer = fmt::format("{}{}{} {}", ops, i > 0 ? ", " : "", ranked[i].second.count,
                                           printable(ranked[i].first, 28));
    if (i > 0 && textWidth(longer, rowFont) > widestText) break;
    ops = longer;
  }
  if (!ops.empty()) rows.addFaint(ops);
  const double parameters = parametersOf(items);
  rows.addFaint(counted(operations, "op") +
                (parameters > 0 ? " · " + formatCount(parameters) + " parameters" : ""));
}

double BoxWriter::parametersOf(const std::vector<ItemId>& items) const {
  std::set<std::pair<ScopeId, ValueId>> seen;
  double parameters = 0;
  for (const ItemId item : items) {
    const Node* node = tree_.nodeOf(item);
    for (size_t i = 0; node != nullptr && i < node->inputs.size(); ++i) {
      if (node->inputs[i] == noId) continue;
      const Instance::Stored stored = tree_.instances[tree_.items[item].scope].stored[node->inputs[i]];
      if (stored.value == noId || !seen.emplace(stored.scope, stored.value).second) continue;
      const Dim count = typeOf(stored.scope, stored.value).elementCount();
      if (count.isInteger()) parameters += static_cast<double>(count.value());
    }
  }
  return parameters;
}

}  // namespace opscope::diagram
