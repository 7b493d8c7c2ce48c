#pragma once

#include "analysis/diff/comparison.h"
#include "analysis/nan/nan_hunt.h"

// What `nan` and `diff` found, as one HTML file to pass on.
namespace opscope {

// It runs the model again, for the ranges and the pictures. `notes` say where the inputs came from.
std::string nanReportAsHtml(const NanReport& report, const ModelPtr& model, const Signature* signature,
                            const RunOptions& options, const std::vector<TensorRef>& outputs,
                            std::vector<std::string> notes, const Task& task);

// `models` are those of the worst sample.
std::string comparisonAsHtml(const Comparison& comparison, const ComparisonRequest& request,
                             const PairedModels& models, const Task& task);

}  // namespace opscope
