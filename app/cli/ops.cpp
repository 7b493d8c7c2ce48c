#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/text.h"
#include "cli/output.h"
#include "formats/catalogs.h"
#include "formats/formats.h"
#include "runner/model_summary.h"

namespace opscope::cli {
namespace {

using Table = std::vector<std::vector<std::string>>;

struct ListedOp {
  std::string format;  // Empty for an op of a file that names no format.
  OpSchema schema;

  std::string fullName() const {
    return schema.domain.empty() ? schema.name : schema.domain + "." + schema.name;
  }
  std::string refusal() const { return opRefusal(format, schema.domain, schema.name); }
  std::string status() const {
    if (format.empty()) return "";
    const std::string reason = refusal();
    return reason.empty() ? "runs" : "does not run: " + reason;
  }
};

std::vector<ListedOp> listedOps(const Arguments& arguments) {
  const std::string wanted =
      arguments.has("--format") ? std::string(formatById(arguments.text("--format")).id) : "";
  std::vector<ListedOp> ops;
  const auto add = [&](const std::string& format, const Catalog& catalog) {
    for (const OpSchema& op : catalog.ops()) ops.push_back({format, op});
  };
  for (const std::string& path : arguments.all("--catalog")) {
    add(wanted.empty() ? formatOfCatalogFile(path) : wanted, readCatalogFile(path));
  }
  for (const Format& format : wanted.empty() ? graphFormats() : allFormats()) {
    if (arguments.has("--catalog") || (!wanted.empty() && format.id != wanted)) continue;
    const UserCatalog user = catalogForUsers(std::string(format.id));
    for (const std::string& fault : user.faults) printMessage(fault);
    add(std::string(format.id), *user.catalog);
  }
  std::stable_sort(ops.begin(), ops.end(), [](const ListedOp& a, const ListedOp& b) {
    return std::tie(a.format, a.schema.domain, a.schema.name, b.schema.version) <
           std::tie(b.format, b.schema.domain, b.schema.name, a.schema.version);
  });
  return ops;
}

void keepOnly(std::vector<ListedOp>& ops, const std::string& name) {
  std::vector<std::string> names;
  names.reserve(ops.size());
  for (const ListedOp& op : ops) names.push_back(op.schema.name);
  const std::string wanted = comparableOpName(name);
  std::erase_if(ops, [&](const ListedOp& op) {
    return comparableOpName(op.schema.name) != wanted && comparableOpName(op.fullName()) != wanted;
  });
  if (!ops.empty()) return;
  std::sort(names.begin(), names.end());
  names.erase(std::unique(names.begin(), names.end()), names.end());
  const std::vector<std::string> nearest = nearestNames(name, names);
  wrongUsage("there is no op {}{}", inQuotes(name),
             nearest.empty() ? "" : "; the nearest are " + joined(nearest, ", "));
}

bool hasDefault(const AttributeSchema& attribute) {
  return !std::holds_alternative<std::monostate>(attribute.defaultValue);
}

Json toJson(const std::vector<ArgumentSchema>& arguments) {
  Json list = Json::array();
  for (const ArgumentSchema& argument : arguments) {
    list.push_back({{"name", argument.name}, {"list", argument.list}, {"optional", argument.optional}});
    if (!argument.description.empty()) list.back()["description"] = argument.description;
  }
  return list;
}

Json toJson(const std::vector<AttributeSchema>& attributes) {
  Json list = Json::array();
  for (const AttributeSchema& attribute : attributes) {
    list.push_back({{"name", attribute.name}, {"type", attribute.type}});
    if (hasDefault(attribute)) list.back()["default"] = toString(attribute.defaultValue);
    if (!attribute.description.empty()) list.back()["description"] = attribute.description;
  }
  return list;
}

Json toJson(const ListedOp& op) {
  const OpSchema& schema = op.schema;
  Json json = {{"name", schema.name},
               {"domain", schema.domain},
               {"version", schema.version},
               {"category", schema.category},
               {"description", schema.description},
               {"inputs", toJson(schema.inputs)},
               {"outputs", toJson(schema.outputs)},
               {"attributes", toJson(schema.attributes)}};
  if (op.format.empty()) return json;
  const std::string reason = op.refusal();
  json["format"] = op.format;
  json["runs"] = reason.empty();
  if (!reason.empty()) json["reason"] = reason;
  return json;
}

// One row for all versions of an op.
void printList(const std::vector<ListedOp>& ops) {
  Table rows;
  for (const ListedOp& op : ops) {
    if (!rows.empty() && rows.back()[0] == op.format && rows.back()[1] == op.fullName()) continue;
    rows.push_back({op.format, op.fullName(), op.schema.category, op.status()});
  }
  printTable(rows);
}

void addRows(Table& rows, const std::string& kind, const std::vector<ArgumentSchema>& arguments) {
  for (const ArgumentSchema& argument : arguments) {
    const char* remark = argument.optional ? "optional" : "";
    rows.push_back({kind, argument.name, argument.list ? "list" : remark, argument.description});
  }
}

void printDetails(const ListedOp& op) {
  const OpSchema& schema = op.schema;
  std::vector<std::string> facts = {op.format,
                                    schema.version > 0 ? fmt::format("version {}", schema.version) : "",
                                    schema.category, op.status()};
  std::erase(facts, "");
  printLine(printable(op.fullName() + (facts.empty() ? "" : " (" + joined(facts, ", ") + ")")));
  if (!schema.description.empty()) printLine("  " + printable(schema.description));
  Table rows;
  addRows(rows, "input", schema.inputs);
  addRows(rows, "output", schema.outputs);
  for (const AttributeSchema& attribute : schema.attributes) {
    const std::string fallback = hasDefault(attribute) ? " = " + toString(attribute.defaultValue) : "";
    rows.push_back({"attribute", attribute.name, attribute.type + fallback, attribute.description});
  }
  printTable(rows, 2);
}

int runOps(const Arguments& arguments) {
  std::vector<ListedOp> ops = listedOps(arguments);
  if (arguments.has("NAME")) keepOnly(ops, arguments.text("NAME"));
  if (arguments.has("--json")) {
    Json json = {{"ops", Json::array()}};
    for (const ListedOp& op : ops) json["ops"].push_back(toJson(op));
    printJson(json);
  } else if (arguments.has("NAME")) {
    for (const ListedOp& op : ops) {
      if (&op != ops.data()) printLine("");
      printDetails(op);
    }
  } else {
    printList(ops);
  }
  return exitSuccess;
}

}  // namespace

Command opsCommand() {
  return {
      "ops",
      "List the ops of each format and say which can run, or show one",
      {{.name = "NAME", .valueName = "NAME", .help = "The op to show; case and underscores do not matter"},
       {.name = "--format", .valueName = "ID", .help = "Only the ops of this format"},
       {.name = "--catalog",
        .valueName = "FILE",
        .help = "Only the ops of this metadata file",
        .repeatable = true},
       jsonOption()},
      runOps};
}

}  // namespace opscope::cli
