#include "diagram/boxes.h"

#include <fmt/core.h>

#include <cmath>
#include <set>

#include "base/counted.h"
#include "base/error.h"
#include "base/text.h"
#include "diagram/groups/op_kinds.h"
#include "model/catalog.h"
#include "tensor/block_codec.h"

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
constexpr double repeatCountWidth = 40;
constexpr double leastWidth = 44;
constexpr double leastNoteWidth = 84;
constexpr double openMarkWidth = 14;
constexpr size_t mostWeightRows = 8;
constexpr size_t mostAttributeRows = 12;
constexpr size_t mostPartRows = 8;
constexpr size_t mostOpsNamed = 3;
constexpr int64_t mostElementsShown = 5;
constexpr size_t mostDimensions = 8;
constexpr size_t longestText = 200;

// A number or one word, as against an expression.
bool isPlainSize(std::string_view size) {
  return size.find_first_of(" +-*/%^(", 1) == std::string_view::npos &&
         size.find("×") == std::string_view::npos;
}

// "batch×32". Between expressions that sign would read as part of them, so those are a list: "[16*batch,
// 32]".
std::string shapeLabel(const Dims& dims, bool inBrackets) {
  std::vector<std::string> sizes;
  bool plain = true;
  for (size_t i = 0; i < std::min(dims.size(), mostDimensions); ++i) {
    const std::string size = dims[i].toString();
    plain = plain && isPlainSize(size);
    sizes.push_back(printable(size, isPlainSize(size) ? 24 : 40));
  }
  if (dims.size() > mostDimensions) sizes.emplace_back("…");
  const std::string text = joined(sizes, plain ? "×" : ", ");
  return inBrackets || !plain ? "[" + text + "]" : text;
}

// "= 0.5" or "= [1, 2]"; empty for a weight that is not that small, or cannot be read.
std::string elementsLabel(const Weight& weight) {
  const DType dtype = weight.dtype();
  if (!isReal(dtype) || weight.shape().size() > 1 || weight.size() > (isFloat(dtype) ? 1 : mostElementsShown))
    return "";
  try {
    const Tensor tensor = weight.load();
    std::vector<std::string> elements;
    for (int64_t i = 0; i < tensor.size(); ++i) {
      const bool exact = isInteger(dtype) && dtype != DType::UInt64;
      elements.push_back(exact                  ? std::to_string(tensor.toInts()[i])
                         : dtype == DType::Bool ? (tensor.at(i) != 0 ? "true" : "false")
                                                : fmt::format("{:.6g}", tensor.at(i)));
    }
    return tensor.rank() == 0 ? "= " + elements.front() : "= [" + joined(elements, ", ") + "]";
  } catch (const Error&) {
    return "";
  }
}

// Those of the model that a group hides, such as a cache.
std::string terminalsLabel(const GroupTree& tree, const std::vector<ItemId>& items) {
  std::vector<std::string> parts;
  for (const ItemKind kind : {ItemKind::Input, ItemKind::Output}) {
    const int64_t count = std::ranges::count_if(
        items, [&](ItemId item) { return tree.items[item].kind == kind && tree.items[item].scope == 0; });
    if (count > 0) parts.push_back(counted(count, kind == ItemKind::Input ? "input" : "output"));
  }
  return parts.empty() ? "" : joined(parts, " and ") + " of the model";
}

}  // namespace

double baselineIn(double top, double height, Font font) {
  return std::round(top + height / 2 + 0.35 * font.size);
}

std::string typeLabel(const TensorType& type) {
  std::string dtype(type.dtype == DType::Unknown ? "" : dtypeName(type.dtype));
  if (!type.shape) return dtype;
  const bool named = type.dtype != DType::Float32 && type.dtype != DType::Unknown;
  if (type.shape->empty()) return named ? dtype : "scalar";
  return (named ? dtype : "") + shapeLabel(*type.shape, named);
}

std::string headingOf(const Group& group) {
  const double room = widestText - (group.kind == GroupKind::Repeat ? repeatCountWidth : 0);
  const std::string title = elided(group.title, groupFont, room);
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
        addRun(elided(printable(key, longestText), keyFont, 0.6 * widestText), keyFont, boxPadding, false);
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
  if (!entry.label.empty()) rows.addFaint(elidedAtStart(entry.label, rowFont, widestText));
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
    rows.addPair(printable(node.inputName(i), 40), valueLabel(scope, input)).tensor = {instance.scope, input};
  }
  if (count > mostWeightRows) rows.addFaint(fmt::format("and {} more", count - mostWeightRows));
}

// A scalar or a few integers show as their values, and anything else as its shape.
std::string BoxWriter::valueLabel(ScopeId scope, ValueId input) const {
  const Instance::Stored stored = tree_.instances[scope].stored[input];
  const ValueInfo& value = tree_.graphOf(stored.scope).values[stored.value];
  TensorType type = typeOf(scope, input);
  if (!type.shape) type = typeOf(stored.scope, stored.value);
  if (value.weight && !value.isVariable() && value.quantization.empty() && value.weight->type() == type) {
    if (std::string text = elementsLabel(*value.weight); !text.empty()) return text;
  }
  // A row has little room, and the properties panel has the type.
  if (type.shape) type.dtype = DType::Unknown;
  const BlockCodec* codec = value.weight ? value.weight->codec() : nullptr;
  return codec != nullptr ? fmt::format("{} {}", codec->name, typeLabel(type)) : typeLabel(type);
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
  if (!group.className.empty()) rows.addFaint(elided(group.className, rowFont, widestText));
  if (group.kind == GroupKind::Repeat && !group.groups.empty()) addParts(rows, group.groups.front());
  const bool needsOps = group.kind != GroupKind::Aside && box.rows.back().runs.size() < 2;
  if (needsOps) rows.addFaint(opsLabel(items, widestText));
  rows.addFaint(sizeLabel(group, items));
  if (const std::string terminals = terminalsLabel(tree_, items); group.followsModules && !terminals.empty())
    rows.addFaint(terminals);
  rows.finish(options_.noteRow);
  for (size_t i = 0; i < items.size() && box.refusal.empty() && group.kind != GroupKind::Aside; ++i) {
    const auto refusal = refusals_.find(items[i]);
    if (refusal != refusals_.end()) box.refusal = tree_.nameOf(items[i]) + ": " + refusal->second;
  }
  return box;
}

// What one block of a repeat is made of, where its author named the parts.
void BoxWriter::addParts(Rows& rows, GroupId id) const {
  const Group& block = tree_.groups[id];
  // The first of a list is the likeliest to differ from the rest.
  if (block.kind == GroupKind::Module)
    return addModuleParts(rows, tree_.groups[tree_.groups[block.parent].groups.back()]);
  if (block.kind != GroupKind::NameScope || block.groups.size() < 2 || block.groups.size() > mostPartRows)
    return;
  for (const GroupId part : block.groups)
    rows.addPair(headingOf(tree_.groups[part]), opsLabel(tree_.itemsIn(part), widestText / 2));
}

// As PyTorch prints a module: the name and class of each one in it.
void BoxWriter::addModuleParts(Rows& rows, const Group& module) const {
  std::map<ItemId, std::pair<std::string, std::string>> parts;  // By their last nodes.
  for (const GroupId id : module.groups) {
    const Group& part = tree_.groups[id];
    if (part.kind == GroupKind::Line) continue;
    std::vector<ItemId> items = tree_.itemsIn(id);
    std::erase_if(items, [&](ItemId item) { return tree_.nodeOf(item) == nullptr; });
    if (items.empty()) continue;
    parts[std::ranges::max(items)] = {
        headingOf(part), part.className.empty() ? opsLabel(items, widestText / 2) : part.className};
  }
  for (const ItemId item : module.items) {
    const Node* node = tree_.nodeOf(item);
    if (node != nullptr && !tree_.items[item].label.empty())
      parts[item] = {tree_.items[item].label, printable(node->op)};
  }
  if (parts.size() < 2) return;
  size_t count = 0;
  for (const auto& [first, part] : parts) {
    if (++count <= mostPartRows) rows.addPair(part.first, part.second);
  }
  if (count > mostPartRows) rows.addPair("…", fmt::format("and {} more", count - mostPartRows));
}

// The ops that tell most: those with the most parameters, then layers, then the most common. No-ops
// show only where there is nothing else.
std::string BoxWriter::opsLabel(const std::vector<ItemId>& items, double width) const {
  struct Tally {
    double parameters = 0;
    bool layer = false;
    int64_t count = 0;
  };
  std::map<std::string_view, Tally> tallies;
  std::set<const ValueInfo*> seen;
  double most = 0;
  for (const ItemId item : items) {
    const Node* node = tree_.nodeOf(item);
    if (node == nullptr) continue;
    const Category category = tree_.categoryOf(item);
    Tally& tally = tallies[node->op];
    tally.parameters += tree_.parametersOf(item, seen);
    tally.layer =
        category == Category::Layer || category == Category::Attention || category == Category::Pool;
    ++tally.count;
    most = std::max(most, tally.parameters);
  }
  const auto isIdle = [](const auto& entry) { return kindOfOp(entry.first) == OpKind::Idle; };
  if (!std::ranges::all_of(tallies, isIdle)) std::erase_if(tallies, isIdle);
  for (auto& [op, tally] : tallies) {
    const OpKind kind = kindOfOp(op);
    tally.layer = tally.layer || kind == OpKind::Product || kind == OpKind::Softmax;
  }
  const auto rank = [&](const Tally& tally) {
    return std::tuple(20 * tally.parameters > most ? tally.parameters : 0, tally.layer, tally.count);
  };
  std::vector<std::pair<std::string_view, Tally>> ranked(tallies.begin(), tallies.end());
  std::stable_sort(ranked.begin(), ranked.end(),
                   [&](const auto& a, const auto& b) { return rank(a.second) > rank(b.second); });
  std::string label;
  for (size_t i = 0; i < std::min(ranked.size(), mostOpsNamed); ++i) {
    std::string longer = fmt::format("{}{}{} {}", label, i > 0 ? ", " : "", ranked[i].second.count,
                                     printable(ranked[i].first, 28));
    if (i > 0 && textWidth(longer, rowFont) > width) break;
    label = std::move(longer);
  }
  return label.empty() ? "no ops" : label;
}

std::string BoxWriter::sizeLabel(const Group& group, const std::vector<ItemId>& items) const {
  std::set<const ValueInfo*> seen;
  double parameters = 0;
  for (const ItemId item : items) parameters += tree_.parametersOf(item, seen);
  return counted(group.opCount, "op") +
         (parameters > 1 ? " · " + formatCount(parameters) + " parameters" : "");
}

}  // namespace opscope::diagram
