#pragma once

#include "analysis/execution_plan.h"
#include "cli/output.h"
#include "cli/run_options.h"

// What `plan` and `profile` have in common.
namespace opscope::cli {

// Opens the model and calls `report` with a session for it and the tensors asked for.
int withSession(const Arguments& arguments,
                const std::function<void(Session&, const std::vector<TensorRef>&)>& report);

Json nodeJson(const Model& model, const NodeRef& node);
// The modules of a group's nodes, or empty.
std::string modulesOf(const Model& model, const PlanGroup& group, size_t most = SIZE_MAX);
Json groupJson(const Model& model, const PlanGroup& group);

}  // namespace opscope::cli
