#include "cli/origins.h"

#include <nlohmann/json.hpp>

#include "model/origin.h"
#include "model/traceback.h"

namespace opscope::cli {

Json originJson(const Model& model, const NodeRef& node) {
  Json json = {{"module", nullptr}, {"source", nullptr}};
  addModule(json, model, node);
  if (const std::optional<SourceLine> line = sourceLineOf(tracebackOf(model, node)))
    json["source"] = {{"file", line->file}, {"line", line->line}, {"code", line->code}};
  return json;
}

void addModule(Json& entry, const Model& model, const NodeRef& node) {
  const std::optional<std::string> path = modulePathOf(model, node);
  if (!path) return;
  entry["module"] = *path;
  entry.erase("folded_module");
  if (const std::string& folded = moduleOriginOf(model, node)->foldedModule; !folded.empty())
    entry["folded_module"] = folded;
}

}  // namespace opscope::cli
