#include <algorithm>
#include <set>

#include "base/text.h"
#include "model/traceback.h"
#include "window/models/origin_properties.h"
#include "window/models/property_table.h"

namespace opscope::gui {
namespace {

using Row = PropertyTable::Row;

bool isStored(const ValueInfo& value) { return value.weight || value.isVariable(); }

class SheetMaker {
 public:
  SheetMaker(const Document& document, const Marks& marks)
      : document_(document), model_(*document.model), marks_(marks) {}

  PropertyTable operator()(const NodeRef& ref) const {
    const Node& node = nodeAt(model_, ref);
    PropertyTable properties{
        .title = node.op, .name = document_.nameOf(ref), .description = node.description};
    if (node.schema != nullptr) {
      properties.titleLink = OpLink{model_.formatId, node.schema->domain, node.schema->name};
      if (properties.description.empty()) properties.description = node.schema->description;
    }
    if (const std::string refusal = document_.refusalOf(ref); !refusal.empty()) {
      properties.warning = Row{"Cannot run: " + refusal,
                               node.outputs.empty() ? "" : "Feed its output instead", "", FeedLink{ref}};
    }
    properties.add("Origin", originRows(document_, ref));
    properties.add("Attributes", attributeRows(ref));
    const OpSchema unknown;
    const OpSchema& schema = node.schema != nullptr ? *node.schema : unknown;
    properties.add("Inputs", node.inputs.size(), [&](size_t i) {
      return inputRow(printable(node.inputName(i)), {ref.scope, node.inputs[i]});
    });
    properties.add("Runs after", node.controlInputs.size(), [&](size_t i) {
      return targetRow(NodeRef{ref.scope, node.controlInputs[i]});
    });
    properties.add("Outputs", node.outputs.size(), [&](size_t i) {
      return tensorRow(argumentName(schema.outputs, i, node.outputs.size()), {ref.scope, node.outputs[i]});
    });
    addUsers(properties, outputsOf(model_, ref));
    properties.add("Details", detailRows(ref));
    properties.add("Traceback", tracebackRows(model_, ref));
    properties.add("Metadata", metadataRows(node));
    return properties;
  }

  PropertyTable operator()(const TensorRef& ref) const {
    const ValueInfo& value = valueAt(model_, ref);
    const TensorType type = document_.typeOf(ref);
    PropertyTable properties{.title = type.toString(), .name = document_.nameOf(ref)};
    if (!value.absence.empty()) properties.warning = Row{"Nothing gives this tensor: " + value.absence};
    std::vector<Row> rows;
    if (const Dim count = type.elementCount(); !count.isUnknown()) {
      rows.push_back({"elements", count.isInteger() ? counted(count.value(), "") : count.toString()});
    }
    if (!value.quantization.empty()) rows.push_back({"quantization", value.quantization.toString()});
    if (const Marks::Mark* mark = marks_.find(ref)) rows.push_back({"last run", rangeOf(*mark)});
    if (isStored(valueAt(model_, document_.sourceOf(ref))))
      rows.push_back({"values", "Show", "", StoredLink{ref}});
    properties.add("Tensor", rows);
    if (value.producer != noId) properties.add("Comes from", {targetRow(NodeRef{ref.scope, value.producer})});
    addUsers(properties, {ref});
    return properties;
  }

  PropertyTable operator()(const GroupRef& ref) const {
    const diagram::GroupTree& tree = *document_.tree;
    const diagram::Group& group = tree.groups[ref.group];
    PropertyTable properties{.title = group.heading(), .name = group.key};
    std::vector<NodeRef> nodes;
    for (const diagram::ItemId item : tree.itemsIn(ref.group)) {
      if (std::optional<NodeRef> node = tree.nodeRef(item)) nodes.push_back(std::move(*node));
    }
    if (const CalledModule* module = document_.moduleOf(ref.group))
      properties.add("Module", moduleRows(model_, *module));
    const auto isOfLastLine = [&](const NodeRef& node) {
      return tracebackOf(model_, node) == tracebackOf(model_, nodes.back());
    };
    if (group.kind == diagram::GroupKind::Line && std::ranges::all_of(nodes, isOfLastLine))
      properties.add("Origin", originRows(document_, nodes.back()));
    addTotals(properties, nodes, ref);
    const std::vector<diagram::GroupId> twins = tree.twinsOf(ref.group);
    properties.add("Same structure", twins.size(), [&](size_t i) {
      return Row{.value = tree.groups[twins[i]].key, .link = document_.targetOfGroup(twins[i])};
    });
    return properties;
  }

  PropertyTable ofSeveral(const std::vector<Target>& targets) const {
    PropertyTable properties{.title = counted(std::ssize(targets), "") + " selected"};
    properties.add("Selection", targets.size(), [&](size_t i) { return targetRow(targets[i]); });
    return properties;
  }

 private:
  std::string rangeOf(const Marks::Mark& mark) const {
    return describe(mark) + (marks_.fromGeneratedInputs() ? " (generated input)" : "");
  }

  Row targetRow(const Target& target) const {
    return {.value = document_.nameOf(target),
            .detail = kindOf(document_, target),
            .link = target,
            .remark = document_.moduleLabelOf(target)};
  }

  Row tensorRow(std::string label, const TensorRef& ref) const {
    if (ref.value == noId) return {.label = std::move(label), .value = "left out", .faint = true};
    const ValueInfo& value = valueAt(model_, ref);
    Row row{std::move(label), model_.graphs[ref.scope.graph()].valueName(ref.value),
            document_.typeOf(ref).toString(), Target(ref)};
    if (!value.absence.empty()) row.detail = value.absence;
    if (!value.quantization.empty()) row.detail += " · " + value.quantization.toString();
    if (const Marks::Mark* mark = marks_.find(ref)) row.remark = rangeOf(*mark);
    if (isStored(value)) row.link = StoredLink{ref};
    return row;
  }

  // An input leads upstream, and a weight to its values.
  Row inputRow(std::string label, const TensorRef& ref) const {
    if (ref.value == noId) return tensorRow(std::move(label), ref);
    const TensorRef source = document_.sourceOf(ref);
    Row row = tensorRow(std::move(label), source);
    const ValueInfo& value = valueAt(model_, source);
    if (!isStored(value) && value.producer != noId) row.link = Target(NodeRef{ref.scope, value.producer});
    return row;
  }

  std::vector<Row> attributeRows(const NodeRef& ref) const {
    const Node& node = nodeAt(model_, ref);
    std::vector<Row> rows;
    for (const Attribute& attribute : node.attributes) {
      if (!attribute.name.starts_with('_')) rows.push_back(attributeRow(ref, attribute));
    }
    if (node.schema == nullptr) return rows;
    for (const AttributeSchema& schema : node.schema->attributes) {
      const bool hasDefault = !std::holds_alternative<std::monostate>(schema.defaultValue);
      if (!hasDefault || !schema.visible || node.attribute(schema.name) != nullptr) continue;
      rows.push_back(
          {.label = schema.name, .value = toString(schema.defaultValue) + " (default)", .faint = true});
    }
    return rows;
  }

  Row attributeRow(const NodeRef& ref, const Attribute& attribute) const {
    Row row{attribute.name, toString(attribute.value, 256)};
    if (const auto* weight = std::get_if<Weight>(&attribute.value)) {
      row.link = AttributeLink{document_.nameOf(ref) + "." + attribute.name, *weight};
    } else if (const auto* graph = std::get_if<GraphRef>(&attribute.value);
               graph != nullptr && graph->graph != noId) {
      row.link = Entry{graph->graph};
    }
    return row;
  }

  std::vector<Row> detailRows(const NodeRef& ref) const {
    const Node& node = nodeAt(model_, ref);
    std::vector<Row> rows;
    if (!node.fusedActivation.empty()) rows.push_back({"activation", node.fusedActivation});
    if (const double flops = document_.flopsOf(ref); flops > 0) rows.push_back({"FLOPs", formatCount(flops)});
    if (!node.domain.empty()) rows.push_back({"domain", node.domain});
    if (node.version > 0) rows.push_back({"version", std::to_string(node.version)});
    if (!node.device.empty()) rows.push_back({"device", node.device});
    for (const Attribute& attribute : node.attributes) {
      if (attribute.name.starts_with('_')) rows.push_back(attributeRow(ref, attribute));
    }
    return rows;
  }

  void addUsers(PropertyTable& properties, const std::vector<TensorRef>& tensors) const {
    std::set<NodeId> distinct;
    for (const TensorRef& tensor : tensors) {
      const std::vector<NodeId>& readers = document_.consumers[tensor.scope.graph()][tensor.value];
      distinct.insert(readers.begin(), readers.end());
    }
    const std::vector<NodeId> users(distinct.begin(), distinct.end());
    properties.add("Used by", users.size(), [&](size_t i) {
      return targetRow(NodeRef{tensors.front().scope, users[i]});
    });
  }

  void addTotals(PropertyTable& properties, const std::vector<NodeRef>& nodes, GroupRef group) const {
    double flops = 0;
    std::map<std::string, int64_t> ops;
    for (const NodeRef& node : nodes) {
      const Node& info = nodeAt(model_, node);
      if (info.calledGraphs().empty()) flops += document_.flopsOf(node);
      ++ops[info.op];
    }
    properties.add("Group", {{"size", counted(document_.tree->groups[group.group].opCount, "op")},
                             {"FLOPs", formatCount(flops)}});
    const std::vector<TensorRef> results = document_.resultsOf({group});
    const CalledModule* module = document_.moduleOf(group.group);
    const bool areItsResults = module != nullptr
                                   ? !module->results.empty()
                                   : document_.tree->groups[group.group].kind != diagram::GroupKind::Module;
    properties.add(areItsResults ? "Results" : "Tensors that leave it", results.size(),
                   [&](size_t i) { return tensorRow("", results[i]); });
    properties.addOps("Ops", model_.formatId, ops);
  }

  const Document& document_;
  const Model& model_;
  const Marks& marks_;
};

}  // namespace

PropertyTable selectionProperties(const Document& document, const std::vector<Target>& selection,
                                  const Marks& marks) {
  const SheetMaker maker(document, marks);
  return selection.size() == 1 ? std::visit(maker, selection.front()) : maker.ofSeveral(selection);
}

}  // namespace opscope::gui
