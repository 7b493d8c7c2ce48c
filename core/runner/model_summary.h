#pragma once

#include <map>
#include <string>
#include <vector>

#include "model/inference.h"

namespace opscope {

struct ModelSummary {
  struct Refusal {
    std::string op;
    std::string reason;
    std::vector<NodeRef> nodes;
  };

  int64_t nodes = 0;                        // In the main graph, before any folding.
  std::map<std::string, int64_t> opCounts;  // Of all graphs.
  double parameters = 0;                    // Elements of stored tensors and variables.
  double parameterBytes = 0;
  double fileBytes = 0;  // With the files that hold its weights.
  double flops = 0;      // Of one run, with named dimensions as 1 and loop bodies once.
  std::vector<Refusal> refusals;
};

ModelSummary summarizeModel(const Model& model, const Inference& inference);

// "90.9 MB with 1 data file"
std::string describeFileSize(const Model& model, const ModelSummary& summary);

// Why nodes of this op cannot run, whatever their inputs; empty if they can.
std::string opRefusal(const std::string& formatId, const std::string& domain, const std::string& op);

}  // namespace opscope
