#include <nlohmann/json.hpp>
#include <set>

#include "base/text.h"
#include "cli/origins.h"
#include "cli/plan_report.h"
#include "model/origin.h"

namespace opscope::cli {
namespace {

void printListing(const Session& session, const ExecutionPlan& plan) {
  const Model& model = session.model();
  size_t number = 0, order = 0;
  for (const PlanGroup& group : plan.groups) {
    printLine(fmt::format("{}Group {}:", number == 0 ? "" : "\n", number + 1));
    ++number;
    if (session.options().execution.device != "cpu" && !group.devices.empty()) {
      printLine("  Device: " + joined(group.devices, ", "));
    }
    if (const std::string modules = modulesOf(model, group); !modules.empty())
      printLine("  Module: " + printable(modules));
    for (const NodeRef& node : group.nodes) {
      printLine(fmt::format("  Order: {}, OP Type: {}, Name: {}", order++, printable(nodeAt(model, node).op),
                            printable(qualifiedName(model, node))));
    }
  }
  if (!plan.eliminated.empty()) {
    printMessage(fmt::format("nodes that need no kernel are left out: {} (constants, views and duplicates)",
                             plan.eliminated.size()));
  }
  if (plan.expandingProducts > 0) {
    printMessage(fmt::format("products whose narrow weights this device expands in memory: {}",
                             plan.expandingProducts));
  }
}

Json planJson(const Model& model, const ExecutionPlan& plan, const std::string& mode) {
  Json report = {{"fuse", mode}, {"groups", Json::array()}};
  for (const PlanGroup& group : plan.groups) report["groups"].push_back(groupJson(model, group));
  if (mode != "all") return report;
  report["eliminated"] = Json::array();
  for (const NodeRef& node : plan.eliminated) report["eliminated"].push_back(nodeJson(model, node));
  report["peak_bytes"] = plan.peakBytes;
  report["expanding_products"] = plan.expandingProducts;
  return report;
}

int printPlan(const Arguments& arguments) {
  const std::string mode = lowerCase(arguments.text("--fuse", "all"));
  const Fusion fusion = mode == "none" ? Fusion::None : mode == "matmul" ? Fusion::MatMul : Fusion::All;
  return withSession(arguments, [&](Session& session, const std::vector<TensorRef>& tensors) {
    const ExecutionPlan plan = planExecution(session, tensors, fusion, terminalProgress());
    if (arguments.has("--json")) return printJson(planJson(session.model(), plan, mode));
    printListing(session, plan);
  });
}

}  // namespace

int withSession(const Arguments& arguments,
                const std::function<void(Session&, const std::vector<TensorRef>&)>& report) {
  const ModelPtr model = openForRunning(arguments.text("MODEL"));
  requireGraph(*model, "this command");
  withContext(arguments.text("MODEL"), [&] {
    const RunRequest request = runRequestFrom(arguments, model);
    Session session(model, request.options);
    withNotes(session, [&] { report(session, refsOf(request.tensors)); });
  });
  return exitSuccess;
}

Json nodeJson(const Model& model, const NodeRef& node) {
  Json entry = {{"name", qualifiedName(model, node)}, {"op", nodeAt(model, node).op}};
  addModule(entry, model, node);
  return entry;
}

std::string modulesOf(const Model& model, const PlanGroup& group, size_t most) {
  std::vector<std::string> labels;
  std::set<std::string> seen = {""};
  for (const NodeRef& node : group.nodes) {
    if (std::string label = moduleLabel(model, node); seen.insert(label).second)
      labels.push_back(std::move(label));
  }
  if (labels.size() <= most) return joined(labels, ", ");
  return fmt::format("{} and {} more", joined(std::span(labels).first(most), ", "), labels.size() - most);
}

Json groupJson(const Model& model, const PlanGroup& group) {
  Json entry = {{"nodes", Json::array()}};
  for (const NodeRef& node : group.nodes) entry["nodes"].push_back(nodeJson(model, node));
  if (!group.steps.empty())
    entry.update({{"kernels", group.kernels}, {"device", joined(group.devices, ", ")}});
  return entry;
}

Command planCommand() {
  return {"plan", "Print the order of execution and the fusion groups",
          withRunOptions(
              {modelOption(),
               {.name = "--fuse",
                .valueName = "MODE",
                .help = "none, matmul (with the Mul and Add after it), or all that the engine fuses (all)",
                .choices = {"none", "matmul", "all"}}}),
          printPlan};
}

}  // namespace opscope::cli
