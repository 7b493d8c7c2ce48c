#include "window/models/property_table.h"

#include <algorithm>

#include "base/text.h"
#include "runner/inputs.h"

namespace opscope::gui {
namespace {

using Row = PropertyTable::Row;

Row argumentRow(const ArgumentSchema& argument) {
  return {argument.name,
          std::string(argument.list ? "tensors" : "tensor") + (argument.optional ? ", optional" : ""),
          argument.description};
}

std::vector<Row> sizeRows(const Document& document) {
  const ModelSummary& summary = document.summary;
  const int64_t own = std::ssize(document.model->graphs[document.entry.root].nodes);
  const int64_t all = document.tree->groups[diagram::rootGroup].nodeCount;
  std::vector<Row> rows{{"nodes", counted(all, ""),
                         all > own ? counted(all - own, "") + " of them in functions and bodies" : ""}};
  rows.push_back({"parameters", formatCount(summary.parameters), formatBytes(summary.parameterBytes)});
  if (document.tensors) return {{"tensors", counted(std::ssize(document.tensors->tiedTo), "")}, rows.back()};
  std::vector<std::string> caveats;
  if (document.dims.size() < document.dimensionNames.size())
    caveats.emplace_back("open dimensions count as 1");
  const bool partial = document.unsizedNodes > 0 || !summary.refusals.empty();
  if (document.unsizedNodes > 0)
    caveats.push_back("without " + counted(document.unsizedNodes, "node") + " of unknown size");
  if (document.inferenceFailure.empty()) {
    rows.push_back(
        {"FLOPs", (partial ? "at least " : "") + formatCount(summary.flops), joined(caveats, "; ")});
  }
  return rows;
}

}  // namespace

void PropertyTable::add(std::string sectionTitle, size_t count, const std::function<Row(size_t)>& row) {
  constexpr size_t mostRows = 200;
  if (count == 0) return;
  Section& section = sections.emplace_back(Section{std::move(sectionTitle)});
  for (size_t i = 0; i < std::min(count, mostRows); ++i) section.rows.push_back(row(i));
  if (count > mostRows)
    section.rows.push_back({.value = counted(count - mostRows, "") + " more", .faint = true});
}

void PropertyTable::add(std::string sectionTitle, const std::vector<Row>& rows) {
  add(std::move(sectionTitle), rows.size(), [&](size_t i) { return rows[i]; });
}

void PropertyTable::addOps(std::string sectionTitle, const std::string& formatId,
                           const std::map<std::string, int64_t>& counts) {
  std::vector<std::pair<std::string, int64_t>> ops(counts.begin(), counts.end());
  std::stable_sort(ops.begin(), ops.end(), [](const auto& a, const auto& b) { return a.second > b.second; });
  add(std::move(sectionTitle), ops.size(), [&](size_t i) {
    return Row{counted(ops[i].second, ""), ops[i].first, "", OpLink{formatId, "", ops[i].first}};
  });
}

std::string kindOf(const Document& document, const Target& target) {
  if (const auto* node = std::get_if<NodeRef>(&target)) return nodeAt(*document.model, *node).op;
  if (const auto* tensor = std::get_if<TensorRef>(&target)) return document.typeOf(*tensor).toString();
  const diagram::Group& group = document.tree->groups[std::get<GroupRef>(target).group];
  return group.className + (group.className.empty() ? "" : " · ") + counted(group.nodeCount, "node");
}

std::string summaryLine(const Document& document) {
  return document.model->formatName + "  ·  " +
         (document.tensors ? counted(std::ssize(document.tensors->tiedTo), "tensor")
                           : counted(document.tree->groups[diagram::rootGroup].nodeCount, "node")) +
         "  ·  " + formatCount(document.summary.parameters) + " parameters";
}

PropertyTable modelProperties(const Document& document) {
  const Model& model = *document.model;
  PropertyTable properties{.title = document.fileName(), .name = model.formatName};
  std::vector<Row> facts = sizeRows(document);
  for (const auto& [name, value] : model.properties) facts.push_back({name, value});
  facts.push_back({"file", model.path, describeFileSize(model, document.summary)});
  properties.add("Model", facts);
  // Without a graph, the window has no list of them.
  if (document.tensors)
    properties.add("Problems", model.problems.size(),
                   [&](size_t i) { return Row{.value = model.problems[i].text}; });

  const auto port = [&](const std::string& name, const TensorRef& tensor) {
    return Row{.value = name, .detail = document.typeOf(tensor).toString(), .link = Target(tensor)};
  };
  std::vector<ModelInput> inputs = modelInputs(model, document.entry.root, document.signature());
  // Older ONNX files list every weight as an input.
  std::erase_if(inputs, [&](const ModelInput& input) {
    return model.graphs[document.entry.root].values[input.value].weight.has_value();
  });
  properties.add("Inputs", inputs.size(), [&](size_t i) {
    return port(inputs[i].name, {{.root = document.entry.root}, inputs[i].value});
  });
  const std::vector<NamedTensor> outputs = document.outputs();
  properties.add("Outputs", outputs.size(), [&](size_t i) { return port(outputs[i].name, outputs[i].ref); });
  properties.add("Signatures", model.signatures.size(), [&](size_t i) {
    return Row{.value = model.signatures[i].name,
               .link = Entry{model.signatures[i].graph, static_cast<int32_t>(i)}};
  });
  properties.addOps("Ops in the file", model.formatId, document.summary.opCounts);
  return properties;
}

PropertyTable opProperties(const std::string& formatId, const OpSchema& op) {
  PropertyTable properties{.title = op.name, .description = op.description};
  std::vector<std::string> origin{formatId};
  if (!op.domain.empty()) origin.push_back(op.domain);
  if (op.version > 0) origin.push_back("since version " + std::to_string(op.version));
  if (!op.category.empty()) origin.push_back(op.category);
  properties.name = joined(origin, " · ");
  if (std::string refusal = opRefusal(formatId, op.domain, op.name); !refusal.empty()) {
    properties.warning = Row{"Cannot run: " + refusal};
  }
  properties.add("Inputs", op.inputs.size(), [&](size_t i) { return argumentRow(op.inputs[i]); });
  properties.add("Outputs", op.outputs.size(), [&](size_t i) { return argumentRow(op.outputs[i]); });
  properties.add("Attributes", op.attributes.size(), [&](size_t i) {
    const AttributeSchema& attribute = op.attributes[i];
    const bool hasDefault = !std::holds_alternative<std::monostate>(attribute.defaultValue);
    return Row{attribute.name, attribute.type + (hasDefault ? " = " + toString(attribute.defaultValue) : ""),
               attribute.description};
  });
  return properties;
}

}  // namespace opscope::gui
