#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "cli/origins.h"
#include "cli/output.h"
#include "cli/run_options.h"
#include "cli/serve.h"
#include "cli/weights.h"
#include "formats/catalogs.h"
#include "formats/formats.h"
#include "model/describe.h"
#include "runner/inputs.h"
#include "runner/model_summary.h"
#include "runner/unsized_nodes.h"

namespace opscope::cli {
namespace {

using Table = std::vector<std::vector<std::string>>;

struct Port {
  std::string name;
  TensorType type;
  std::string quantization;
  bool hasDefault = false;
};

struct Report {
  const Model& model;
  const Signature* signature;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  ModelSummary summary;
  int64_t unsizedNodes = 0;
  std::string against;  // The format whose ops the model's are compared with, if any.
  std::vector<std::string> withoutCounterpart;
};

Report reportOn(const Model& model, const Arguments& arguments) {
  const Signature* signature = model.signature(arguments.text("--signature"));
  const GraphId root = rootGraph(signature);
  const Graph& graph = model.graphs[root];
  const Inference inference = inferShapes(model, root, dimSizesFrom(arguments, graph), terminalProgress());
  Report report{model, signature, {}, {}, summarizeModel(model, inference), countUnsized(model, inference)};
  for (const ModelInput& input : modelInputs(model, root, signature)) {
    report.inputs.push_back({input.name, inference.types[input.value],
                             graph.values[input.value].quantization.toString(), input.hasDefault});
  }
  for (const NamedTensor& output : modelOutputs(model, root, signature)) {
    report.outputs.push_back({output.name, inference.types[output.ref.value],
                              graph.values[output.ref.value].quantization.toString()});
  }
  if (arguments.has("--against")) {
    report.against = formatById(arguments.text("--against")).id;
    report.withoutCounterpart = opsWithoutCounterpart(model, *catalogForUsers(report.against).catalog);
  }
  return report;
}

Json toJson(const std::vector<Port>& ports) {
  Json list = Json::array();
  for (const Port& port : ports) {
    Json shape = port.type.shape ? Json::array() : Json();
    for (const Dim dim : port.type.shape.value_or(Dims())) {
      shape.push_back(dim.isInteger() ? Json(dim.value()) : dim.isUnknown() ? Json() : Json(dim.toString()));
    }
    list.push_back({{"name", port.name}, {"dtype", dtypeName(port.type.dtype)}, {"shape", shape}});
    if (!port.quantization.empty()) list.back()["quantization"] = port.quantization;
    if (port.hasDefault) list.back()["has_default"] = true;
  }
  return list;
}

Json toJson(const Report& report) {
  const Model& model = report.model;
  Json json = {{"format", model.formatId},
               {"description", model.formatName},
               {"properties", Json::object()},
               {"signatures", Json::array()},
               {"inputs", toJson(report.inputs)},
               {"outputs", toJson(report.outputs)},
               {"nodes", report.summary.nodes},
               {"graphs", model.graphs.size()},
               {"ops", report.summary.opCounts},
               {"parameters", static_cast<uint64_t>(std::min(report.summary.parameters, 0x1p63))},
               {"bytes", static_cast<uint64_t>(report.summary.fileBytes)},
               {"flops", report.summary.flops},
               {"unsized_nodes", report.unsizedNodes},
               {"cannot_run", Json::array()},
               {"problems", Json::array()}};
  for (const auto& [key, value] : model.properties) json["properties"][key] = value;
  for (const Signature& signature : model.signatures) json["signatures"].push_back(signature.name);
  for (const ModelSummary::Refusal& refusal : report.summary.refusals) {
    Json nodes = Json::array();
    for (const NodeRef& node : refusal.nodes) nodes.push_back(qualifiedName(model, node));
    json["cannot_run"].push_back({{"op", refusal.op}, {"reason", refusal.reason}, {"nodes", nodes}});
  }
  for (const Problem& problem : model.problems) json["problems"].push_back(describeProblem(model, problem));
  if (!report.against.empty()) {
    json["against"] = {{"format", report.against}, {"missing", report.withoutCounterpart}};
  }
  return json;
}

void printSection(const std::string& title, Table rows, size_t mostRows = 40) {
  if (rows.empty()) return;
  printLine("\n" + title);
  const size_t hidden = rows.size() - std::min(rows.size(), mostRows);
  rows.resize(rows.size() - hidden);
  printTable(rows, 2);
  if (hidden > 0) printLine(fmt::format("  and {} more; --json lists all", hidden));
}

Table toRows(const std::vector<Port>& ports) {
  Table rows;
  for (const Port& port : ports) {
    rows.push_back({port.name, port.type.toString()});
    if (!port.quantization.empty()) rows.back().push_back("real = " + port.quantization);
    if (port.hasDefault) rows.back().emplace_back("has a default");
  }
  return rows;
}

Table overview(const Report& report) {
  const Model& model = report.model;
  const ModelSummary& summary = report.summary;
  Table rows = {{"format", model.formatName}};
  for (const auto& [key, value] : model.properties) rows.push_back({key, printable(value, 200)});
  std::vector<std::string> signatures;
  for (const Signature& signature : model.signatures) {
    signatures.push_back(signature.name +
                         (&signature == report.signature && model.signatures.size() > 1 ? " (shown)" : ""));
  }
  if (!signatures.empty()) rows.push_back({"signatures", joined(signatures, ", ")});
  if (hasGraph(model)) {
    rows.push_back({"nodes", std::to_string(summary.nodes)});
  } else {
    rows.push_back({"tensors", fmt::format("{}, and no graph", model.graphs[0].values.size())});
  }
  if (model.graphs.size() > 1) rows.push_back({"inner graphs", std::to_string(model.graphs.size() - 1)});
  rows.push_back(
      {"parameters", formatCount(summary.parameters) + " (" + formatBytes(summary.parameterBytes) + ")"});
  rows.push_back({"size", describeFileSize(model, summary)});
  if (!hasGraph(model)) return rows;
  const bool partial = report.unsizedNodes > 0 || !summary.refusals.empty();
  const std::string omitted =
      report.unsizedNodes > 0 ? fmt::format("; {} nodes have unknown sizes", report.unsizedNodes) : "";
  rows.push_back({"FLOPs", fmt::format("{}{} (dynamic dimensions as 1, loop bodies once{})",
                                       partial ? "at least " : "", formatCount(summary.flops), omitted)});
  return rows;
}

void printComparison(const Report& report) {
  Table rows;
  for (const std::string& op : report.withoutCounterpart) {
    rows.push_back({op, std::to_string(report.summary.opCounts.at(op))});
  }
  printSection("Ops with no counterpart of that name in " + report.against, rows, SIZE_MAX);
  if (rows.empty()) printLine("\nEvery op has a counterpart of that name in " + report.against);
}

void printText(const Report& report) {
  printTable(overview(report));
  printSection("Inputs", toRows(report.inputs));
  printSection("Outputs", toRows(report.outputs));
  std::vector<std::pair<std::string, int64_t>> counts(report.summary.opCounts.begin(),
                                                      report.summary.opCounts.end());
  std::stable_sort(counts.begin(), counts.end(),
                   [](const auto& a, const auto& b) { return a.second > b.second; });
  Table ops;
  for (const auto& [op, count] : counts) ops.push_back({op, std::to_string(count)});
  printSection("Ops", ops, SIZE_MAX);
  Table refusals;
  for (const ModelSummary::Refusal& refusal : report.summary.refusals) {
    const size_t count = refusal.nodes.size();
    refusals.push_back({refusal.op,
                        count == 1 ? inQuotes(qualifiedName(report.model, refusal.nodes[0])) +
                                         describeModule(moduleOriginOf(report.model, refusal.nodes[0]))
                                   : fmt::format("{} nodes", count),
                        refusal.reason});
  }
  printSection("Cannot run", refusals);
  Table problems;
  for (const Problem& problem : report.model.problems)
    problems.push_back({describeProblem(report.model, problem)});
  printSection("Problems", problems);
  if (!report.against.empty()) printComparison(report);
}

Json nodesAsJson(const Model& model, const Scope& scope) {
  const Graph& graph = model.graphs[scope.root];
  const auto namesOf = [&](const std::vector<ValueId>& values) {
    Json names = Json::array();
    for (const ValueId value : values) names.push_back(value == noId ? "" : graph.valueName(value));
    return names;
  };
  Json list = Json::array();
  for (NodeId id = 0; id < std::ssize(graph.nodes); ++id) {
    const Node& node = graph.nodes[id];
    list.push_back({{"name", graph.nodeName(id)},
                    {"op", node.op},
                    {"inputs", namesOf(node.inputs)},
                    {"outputs", namesOf(node.outputs)}});
    addModule(list.back(), model, {scope, id});
  }
  return list;
}

void printNodes(const Json& nodes) {
  Table rows;
  for (const Json& node : nodes) rows.push_back({node["name"], node["op"], node.value("module", "")});
  printSection("Nodes", rows, SIZE_MAX);
}

int runInfo(const Arguments& arguments) {
  const ModelPtr model = heldOrOpened(arguments.text("MODEL"));
  if (arguments.has("--against")) requireGraph(*model, "--against");
  const bool withStatistics = wantsStatistics(arguments, *model);
  const Report report = withContext(arguments.text("MODEL"), [&] { return reportOn(*model, arguments); });
  const Json nodes =
      arguments.has("--nodes") ? nodesAsJson(*model, {.root = rootGraph(report.signature)}) : Json();
  bool isWhole = true;
  if (arguments.has("--json")) {
    Json json = toJson(report);
    if (!nodes.is_null()) json["node_list"] = nodes;
    if (listsTensors(*model)) isWhole = addTensorsToJson(*model, withStatistics, json);
    printJson(json);
  } else {
    printText(report);
    printNodes(nodes);
    if (listsTensors(*model)) isWhole = printTensorTree(*model, withStatistics);
  }
  return isWhole ? exitSuccess : exitError;
}

}  // namespace

Command infoCommand() {
  std::vector<Option> options = shapeOptions();
  options.insert(options.begin(), modelOption());
  options.push_back({.name = "--against",
                     .valueName = "FORMAT",
                     .help = "List the ops that this format has no op of the same name for"});
  options.push_back({.name = "--nodes", .help = "List every node of the graph that runs"});
  options.push_back(statisticsOption());
  options.push_back(jsonOption());
  return {"info", "Show a model's inputs, outputs, ops and size, and what cannot run", options, runInfo};
}

}  // namespace opscope::cli
