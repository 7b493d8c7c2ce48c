#include "window/models/origin_properties.h"

#include "base/text_table.h"
#include "model/traceback.h"

namespace opscope::gui {
namespace {

using OriginRows = std::vector<PropertyTable::Row>;

PropertyTable::Row sourceRow(std::string label, SourceLine line) {
  line.file.remove_prefix(line.file.find_last_of("/\\") + 1);  // The traceback has the whole path.
  return {std::move(label), line.place(), std::string(line.code)};
}

PropertyTable::Row classRow(const std::string& className) {
  const std::string_view name = shortClassName(className);
  const size_t package = className.size() - std::min(name.size() + 1, className.size());
  return {"class", std::string(name), className.substr(0, package)};
}

}  // namespace

OriginRows originRows(const Document& document, const NodeRef& node) {
  OriginRows rows;
  const Origin* origin = moduleOriginOf(*document.model, node);
  if (origin != nullptr && !origin->modules.empty()) {
    const ModuleCall& module = origin->modules.back();
    const bool isOwn = origin->basis != Origin::Basis::Neighbours;
    rows.push_back(
        {isOwn ? "module" : "near module", module.path, isOwn ? "" : "The file gives it no module"});
    if (isOwn && !module.className.empty()) rows.push_back(classRow(module.className));
    if (!origin->foldedModule.empty()) rows.push_back({"folded in", origin->foldedModule});
  }
  const std::string_view traceback = tracebackOf(*document.model, node);
  const std::optional<SourceLine> line = sourceLineOf(traceback), own = projectLineOf(traceback);
  if (line) rows.push_back(sourceRow("source", *line));
  if (own && own != line) rows.push_back(sourceRow("called from", *own));
  return rows;
}

OriginRows tracebackRows(const Model& model, const NodeRef& node) {
  OriginRows rows;
  std::string_view traceback = tracebackOf(model, node);
  for (const SourceLine& frame : framesOf(traceback)) {
    const std::string function = frame.function.empty() ? "" : ", in " + std::string(frame.function);
    rows.push_back({.value = frame.place() + function, .detail = std::string(frame.code)});
  }
  if (!rows.empty()) return rows;
  while (!traceback.empty()) rows.push_back({.value = std::string(takeLine(traceback))});
  return rows;
}

OriginRows metadataRows(const Node& node) {
  OriginRows rows;
  rows.reserve(node.metadata.size() + 1);
  if (node.origin && !node.origin->tracedNode.empty()) rows.push_back({"traced as", node.origin->tracedNode});
  for (const auto& [key, value] : node.metadata) rows.push_back({key, value});
  return rows;
}

OriginRows moduleRows(const Model& model, const CalledModule& call) {
  OriginRows rows = {{"path", call.module.path}};
  if (!call.module.className.empty()) rows.push_back(classRow(call.module.className));
  // With one frame for each module, the frame of the module around it is the line that calls it.
  const Origin* origin = nodeAt(model, {call.scope, call.nodes.back()}).origin.get();
  const std::vector<SourceLine> frames = framesOf(origin->traceback);
  const size_t level =
      std::ranges::find(origin->modules, call.module.path, &ModuleCall::path) - origin->modules.begin();
  if (frames.size() == origin->modules.size() + 1) rows.push_back(sourceRow("called at", frames[level]));
  if (!call.doubt.empty()) rows.push_back({"result", "May not be in the file", call.doubt});
  return rows;
}

}  // namespace opscope::gui
