#include "cli/diff_structure.h"

#include <nlohmann/json.hpp>

#include "analysis/structure/structure.h"
#include "base/error.h"
#include "cli/origins.h"
#include "cli/output.h"
#include "formats/formats.h"
#include "model/origin.h"

namespace opscope::cli {
namespace {

using Place = StructureChange::Place;

std::vector<Option> ignoreOptions() {
  return {{.name = "--ignore-nodes",
           .help = "With --structure: leave out added and removed nodes, ops and edges"},
          {.name = "--ignore-attributes", .help = "With --structure: leave out attributes"},
          {.name = "--ignore-shapes", .help = "With --structure: leave out types and shapes"},
          {.name = "--ignore-weights", .help = "With --structure: leave out weights, and do not read them"}};
}

// "conv1", "body/add", or "body/" for a graph as a whole. Empty for the main graph.
std::string nameOf(const Model& model, Place place) {
  if (place.graph == noId) return "";
  const Graph& graph = model.graphs[place.graph];
  return (place.graph == 0 ? "" : graph.name + "/") + (place.node == noId ? "" : graph.nodeName(place.node));
}

NodeRef nodeOfPlace(Place place) { return {{.root = place.graph}, place.node}; }

Json textOrNull(const std::string& text) { return text.empty() ? Json() : Json(text); }

void printAsJson(const StructureDiff& diff, const Model& a, const Model& b) {
  Json changes = Json::array();
  for (const StructureChange& change : diff.changes) {
    const bool isAboutNode = change.a.node != noId || change.b.node != noId;
    const auto place = [&](const Model& model, Place at) {
      return isAboutNode && at.node == noId ? Json() : textOrNull(nameOf(model, at));
    };
    changes.push_back({{"kind", kindName(change.kind)},
                       {"a", place(a, change.a)},
                       {"b", place(b, change.b)},
                       {"subject", textOrNull(change.subject)},
                       {"before", textOrNull(change.before)},
                       {"after", textOrNull(change.after)},
                       {"remark", textOrNull(change.remark)}});
    addModule(changes.back(), b, nodeOfPlace(change.b));
    addModule(changes.back(), a, nodeOfPlace(change.a));
  }
  Json renamed = Json::array();
  for (const StructureDiff::Renaming& pair : diff.renamings)
    renamed.push_back({{"a", nameOf(a, pair.a)}, {"b", nameOf(b, pair.b)}});
  printJson({{"differ", !diff.changes.empty()},
             {"matched", diff.matchedNodes},
             {"changes", changes},
             {"renamed", renamed}});
}

void printAsText(const StructureDiff& diff, const Model& a, const Model& b, bool withRenamings) {
  std::vector<std::vector<std::string>> rows;
  const bool namesModules = hasOrigins(a) || hasOrigins(b);
  const auto addModuleCell = [&](Place inA, Place inB) {
    const std::string label = moduleLabel(a, nodeOfPlace(inA));
    if (namesModules)
      rows.back().insert(rows.back().begin() + 2, label.empty() ? moduleLabel(b, nodeOfPlace(inB)) : label);
  };
  for (const StructureChange& change : diff.changes) {
    const bool isAdded = change.kind == StructureChange::Kind::Added;
    const std::string name = isAdded ? nameOf(b, change.b) : nameOf(a, change.a);
    rows.push_back({std::string(kindName(change.kind)), name.empty() ? "(model)" : name, detailOf(change)});
    addModuleCell(change.a, change.b);
  }
  for (const StructureDiff::Renaming& pair : diff.renamings) {
    if (!withRenamings) break;
    rows.push_back({"renamed", nameOf(a, pair.a), nameOf(b, pair.b)});
    addModuleCell(pair.a, pair.b);
  }
  if (!rows.empty()) printTable(rows);
  const size_t count = diff.changes.size();
  printLine(fmt::format("{} difference{}; {} nodes matched, {} of them under another name",
                        count == 0 ? "No" : std::to_string(count), count == 1 ? "" : "s", diff.matchedNodes,
                        diff.renamings.size()));
}

}  // namespace

std::vector<Option> withStructureOptions(std::vector<Option> own) {
  own.push_back(
      {.name = "--structure", .help = "Compare nodes, attributes, shapes and weights without running"});
  for (const Option& option : ignoreOptions()) own.push_back(option);
  return own;
}

bool wantsStructure(const Arguments& arguments) {
  const bool wanted = arguments.has("--structure");
  for (const Option& option : ignoreOptions()) {
    if (!wanted && arguments.has(option.name)) wrongUsage("{} needs --structure", option.name);
  }
  for (const char* name : {"--input", "--node", "--dump-b", "--rtol", "--atol", "--svg", "--svg-b"}) {
    if (wanted && arguments.has(name))
      wrongUsage("{} is for comparing numbers, and --structure runs nothing", name);
  }
  return wanted;
}

int reportStructure(const Arguments& arguments, const Model& a, const Model& b) {
  for (const Model* model : {&a, &b}) {
    if (!hasGraph(*model))
      wrongUsage("{}: it holds weights without a graph; leave out --structure to compare them", model->path);
  }
  const StructureDiff diff = compareStructure(a, b,
                                              {.nodes = !arguments.has("--ignore-nodes"),
                                               .attributes = !arguments.has("--ignore-attributes"),
                                               .shapes = !arguments.has("--ignore-shapes"),
                                               .weights = !arguments.has("--ignore-weights")},
                                              terminalProgress());
  arguments.has("--json") ? printAsJson(diff, a, b) : printAsText(diff, a, b, arguments.has("--all"));
  return diff.changes.empty() ? exitSuccess : exitFinding;
}

}  // namespace opscope::cli
