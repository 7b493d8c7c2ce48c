#pragma once

#include "cli/output.h"
#include "model/scope.h"

// How the commands say where a node came from.
namespace opscope::cli {

// {"module": PATH, "source": {"file": FILE, "line": N}}, each null where the model does not record it.
Json originJson(const Model& model, const NodeRef& node);

// Adds "module" to a row of a list, where the model records one.
void addModule(Json& entry, const Model& model, const NodeRef& node, const char* key = "module");

}  // namespace opscope::cli
