#include <algorithm>
#include <nlohmann/json.hpp>

#include "analysis/weights/figures.h"
#include "cli/input_options.h"
#include "cli/weights.h"
#include "formats/formats.h"
#include "model/tensor_tree.h"
#include "tensor/block_codec.h"

namespace opscope::cli {
namespace {

// The stored tensors alone, in the order of their tree.
Graph weightsOf(const Model& model) {
  std::vector<const ValueInfo*> stored;
  for (const ValueInfo& value : model.graphs[0].values) {
    if (value.weight) stored.push_back(&value);
  }
  if (hasGraph(model)) std::ranges::stable_sort(stored, namePrecedes, &ValueInfo::name);
  Graph graph;
  graph.values.reserve(stored.size());
  for (const ValueInfo* value : stored) graph.values.push_back(*value);
  return graph;
}

std::vector<WeightFigures> figuresIf(bool wanted, const Graph& graph) {
  return figuresOf(graph, 0, wanted ? static_cast<ValueId>(graph.values.size()) : 0, terminalProgress());
}

bool allWereRead(const std::vector<WeightFigures>& figures) {
  const auto unread =
      std::ranges::count_if(figures, [](const WeightFigures& one) { return !one.failure.empty(); });
  if (unread > 0) printMessage(fmt::format("{} of the tensors could not be read", unread));
  return unread == 0;
}

struct TreeTable {
  const Graph& graph;
  const TensorTree tree;
  std::vector<WeightFigures> figures;
  std::vector<std::vector<std::string>> rows;

  void addChildren(int32_t parent, size_t depth) {
    for (const TensorTree::Run& run : tree.childrenOf(parent, figures.empty())) {
      const TensorTree::Branch& branch = tree.branches[run.branch];
      const std::string label = std::string(2 * depth, ' ') + run.label;
      if (branch.isTensor()) {
        addTensor(label, branch.first);
        continue;
      }
      rows.push_back({label, fmt::format("{} in {} tensors{}", formatCount(branch.elements),
                                         branch.last - branch.first, run.count > 1 ? ", each" : "")});
      addChildren(run.branch, depth + 1);
    }
  }

  void addTensor(const std::string& label, ValueId value) {
    std::vector<std::string>& row =
        rows.emplace_back(std::vector{label, describeType(*graph.values[value].weight)});
    if (!figures.empty()) {
      const WeightFigures& own = figures[value];
      for (const std::string& cell : cellsOf(own.statistics)) row.push_back(own.failure.empty() ? cell : "-");
      if (!own.failure.empty()) return row.push_back(own.failure);
    }
    if (const ValueId twin = tree.tiedTo[value]; twin != noId)
      row.push_back("tied to " + graph.values[twin].name);
  }
};

}  // namespace

TensorChoice tensorChoiceFrom(const Arguments& arguments) {
  std::vector<Option> options = inputOptions();
  for (const char* name : {"--signature", "--signature-b", "--dim", "--dump-b", "--svg", "--svg-b"})
    options.push_back({name});
  for (const Option& option : options) {
    if (arguments.has(option.name))
      wrongUsage("{} needs a graph to run, and these are weights without one", option.name);
  }
  return {arguments.all("--node")};
}

bool listsTensors(const Model& model) { return !hasGraph(model) || model.formatId == "gguf"; }

Option statisticsOption() {
  return {.name = "--statistics",
          .help = "For weights without a graph: read each tensor, and show its statistics"};
}

bool wantsStatistics(const Arguments& arguments, const Model& model) {
  if (arguments.has("--statistics") && !listsTensors(model))
    wrongUsage(
        "{}: --statistics is for weights without a graph; `opscope run` gives those of a graph's tensors",
        model.path);
  return arguments.has("--statistics");
}

bool addTensorsToJson(const Model& model, bool withStatistics, Json& json) {
  const Graph graph = weightsOf(model);
  const TensorTree tree(graph);
  const std::vector<WeightFigures> figures = figuresIf(withStatistics, graph);
  Json& list = json["tensors"] = Json::array();
  for (ValueId value = 0; value < std::ssize(graph.values); ++value) {
    const Weight& weight = *graph.values[value].weight;
    Json entry = {{"name", graph.values[value].name},
                  {"dtype", dtypeName(weight.dtype())},
                  {"shape", describeType(weight) == "?" ? Json() : Json(weight.shape())}};
    if (weight.codec() != nullptr) entry["block_type"] = weight.codec()->name;
    if (tree.tiedTo[value] != noId) entry["tied_to"] = graph.values[tree.tiedTo[value]].name;
    if (withStatistics && !figures[value].failure.empty()) {
      entry["error"] = figures[value].failure;
    } else if (withStatistics) {
      const Statistics& all = figures[value].statistics;
      entry.update({{"min", all.min},
                    {"max", all.max},
                    {"mean", all.mean},
                    {"std", all.std},
                    {"nan", all.nan},
                    {"inf", all.inf},
                    {"zeros", all.zeros}});
    }
    list.push_back(std::move(entry));
  }
  return allWereRead(figures);
}

bool printTensorTree(const Model& model, bool withStatistics) {
  const Graph graph = weightsOf(model);
  if (graph.values.empty()) return true;
  TreeTable table = {graph, TensorTree(graph), figuresIf(withStatistics, graph)};
  if (withStatistics) table.rows.push_back({"", "", "min", "max", "mean", "std", "nan", "inf", "zeros"});
  table.addChildren(0, 0);
  printLine("\nTensors");
  printTable(table.rows, 2);
  return allWereRead(table.figures);
}

}  // namespace opscope::cli
