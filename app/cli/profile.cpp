#include "analysis/profile.h"

#include <nlohmann/json.hpp>

#include "base/output_file.h"
#include "base/parallel.h"
#include "base/short_names.h"
#include "base/text.h"
#include "cli/plan_report.h"
#include "model/origin.h"

namespace opscope::cli {
namespace {

constexpr std::string_view label = "opscope's own timings, not those of the model's runtime";

using Cells = std::vector<std::string>;

int threadsOf(const Session& session) {
  const ThreadCount threads(session.options().execution.threads);
  return ThreadCount::current();
}

Json withCost(Json entry, const Cost& cost) {
  entry.update({{"ms", cost.seconds * 1e3}, {"flops", cost.flops}, {"bytes", cost.bytes}});
  return entry;
}

Json profileJson(const Session& session, const Profile& profile) {
  Json nodes = Json::array(), groups = Json::array();
  for (const auto& [node, cost] : profile.nodes)
    nodes.push_back(withCost(nodeJson(session.model(), node), cost));
  for (const NodeRef& node : profile.plan.eliminated) {
    nodes.push_back(nodeJson(session.model(), node));
    nodes.back().update({{"ms", 0.0}, {"flops", 0.0}, {"bytes", 0}, {"eliminated", true}});
  }
  for (size_t i = 0; i < profile.groups.size(); ++i) {
    groups.push_back(withCost(groupJson(session.model(), profile.plan.groups[i]), profile.groups[i]));
  }
  return {{"source", label},
          {"device", session.options().execution.device},
          {"threads", threadsOf(session)},
          {"repeat", profile.repeats},
          {"total_ms", profile.totalSeconds * 1e3},
          {"peak_bytes", profile.plan.peakBytes},
          {"nodes", nodes},
          {"groups", groups},
          {"notes", summarizeNotes(session.notes())}};
}

// A group goes by its first node.
std::string groupName(const PlanGroup& group, const std::function<std::string(const NodeRef&)>& nameOf) {
  if (group.nodes.empty()) return "(an input)";
  const std::string first = nameOf(group.nodes[0]);
  return group.nodes.size() == 1 ? first : fmt::format("{} and {} more", first, group.nodes.size() - 1);
}

// Chrome's trace event format, which Perfetto reads too: each kernel at its median time, end to end.
Json traceJson(const Model& model, const Profile& profile) {
  std::vector<size_t> groupOf(profile.stepSeconds.size());
  for (size_t group = 0; group < profile.plan.groups.size(); ++group) {
    for (const size_t step : profile.plan.groups[group].steps) groupOf[step] = group;
  }
  Json events = Json::array();
  events.push_back({{"name", "process_name"}, {"ph", "M"}, {"pid", 1}, {"args", {{"name", label}}}});
  double start = 0;
  for (size_t step = 0; step < groupOf.size(); ++step) {
    const PlanGroup& group = profile.plan.groups[groupOf[step]];
    const double microseconds = profile.stepSeconds[step] * 1e6;
    events.push_back(
        {{"name",
          groupName(group, [&](const NodeRef& node) { return printable(qualifiedName(model, node)); })},
         {"cat", "kernel"},
         {"ph", "X"},
         {"ts", start},
         {"dur", microseconds},
         {"pid", 1},
         {"tid", 1},
         {"args",
          {{"group", groupOf[step] + 1},
           {"kernel", profile.run.steps[step].kernel},
           {"device", profile.run.steps[step].device}}}});
    if (const std::string modules = modulesOf(model, group); !modules.empty())
      events.back()["args"]["module"] = modules;
    start += microseconds;
  }
  return {{"traceEvents", events}, {"displayTimeUnit", "ms"}};
}

void printSlowest(const Cells& titles, std::vector<std::pair<Cost, Cells>> rows, size_t most) {
  std::stable_sort(rows.begin(), rows.end(),
                   [](const auto& a, const auto& b) { return a.first.seconds > b.first.seconds; });
  double total = 0;
  for (const auto& row : rows) total += row.first.seconds;
  std::vector<Cells> table{{"ms", "share", "FLOPs", "memory"}};
  table[0].insert(table[0].end(), titles.begin(), titles.end());
  for (const auto& [cost, names] : std::span(rows).first(std::min(most, rows.size()))) {
    table.push_back({fmt::format("{:.3f}", cost.seconds * 1e3),
                     fmt::format("{:.1f}%", total > 0 ? 100 * cost.seconds / total : 0),
                     formatCount(cost.flops), formatBytes(static_cast<double>(cost.bytes))});
    table.back().insert(table.back().end(), names.begin(), names.end());
  }
  printTable(table, 2);
  if (rows.size() > most) printLine(fmt::format("  and {} more; --top shows them", rows.size() - most));
}

void printProfile(const Session& session, const Profile& profile, size_t most) {
  const Model& model = session.model();
  double flops = 0;
  const auto withModule = [namesModules = hasOrigins(model)](Cells cells, std::string module) {
    if (namesModules) cells.insert(cells.begin() + 2, std::move(module));
    return cells;
  };
  std::vector<std::string> names;
  std::map<NodeRef, size_t> positions;
  for (const PlanGroup& group : profile.plan.groups) {
    for (const NodeRef& node : group.nodes) {
      if (positions.try_emplace(node, names.size()).second) names.push_back(qualifiedName(model, node));
    }
  }
  names = shortNames(names, 64);
  const auto shortName = [&](const NodeRef& node) { return names[positions.at(node)]; };
  std::vector<std::pair<Cost, Cells>> groups, nodes;
  for (size_t i = 0; i < profile.groups.size(); ++i) {
    const PlanGroup& group = profile.plan.groups[i];
    flops += profile.groups[i].flops;
    groups.push_back({profile.groups[i], withModule({std::to_string(i + 1), groupName(group, shortName),
                                                     printable(joined(group.kernels, ", "), 60)},
                                                    modulesOf(model, group, 1))});
  }
  nodes.reserve(profile.nodes.size());
  for (const auto& [node, cost] : profile.nodes)
    nodes.push_back(
        {cost, withModule({nodeAt(model, node).op, qualifiedName(model, node)}, moduleLabel(model, node))});
  printLine(fmt::format("These are {}.", label));
  printTable(
      {{"Warm run", fmt::format("{:.3f} ms, the median of {}", profile.totalSeconds * 1e3, profile.repeats)},
       {"Device", session.options().execution.device},
       {"Threads", std::to_string(threadsOf(session))},
       {"FLOPs", formatCount(flops)},
       {"Peak memory", formatBytes(static_cast<double>(profile.plan.peakBytes)) + " of tensors"}});
  printLine("\nGroups, numbered as by `opscope plan`");
  printSlowest(withModule({"group", "nodes", "kernels"}, "module"), std::move(groups), most);
  printLine("\nNodes; those of a fused kernel share its time by their FLOPs");
  printSlowest(withModule({"op", "name"}, "module"), std::move(nodes), most);
}

int runProfile(const Arguments& arguments) {
  const auto repeats = static_cast<int>(arguments.integer("--repeat", 0, 1, 100'000));
  const int64_t most = arguments.integer("--top", 20, 1);
  return withSession(arguments, [&](Session& session, const std::vector<TensorRef>& tensors) {
    std::optional<OutputFile> trace;
    if (arguments.has("--trace"))
      trace.emplace(arguments.text("--trace"), Replaces{".json", "\"traceEvents\""});
    const Profile profile = profileRun(session, tensors, repeats, terminalProgress());
    if (trace) {
      trace->append(traceJson(session.model(), profile).dump(-1, ' ', true, Json::error_handler_t::replace));
      trace->commit();
    }
    if (arguments.has("--json")) return printJson(profileJson(session, profile));
    printProfile(session, profile, most);
  });
}

}  // namespace

Command profileCommand() {
  return {"profile", "Measure time, FLOPs and memory for each node and fusion group",
          withRunOptions({modelOption(),
                          {"--repeat", "N", "Timed runs; by default as many as fit in a second, at least 3"},
                          {"--top", "N", "Rows in each table (20)"},
                          {"--trace", "FILE.json", "Write a Chrome trace"}}),
          runProfile};
}

}  // namespace opscope::cli
