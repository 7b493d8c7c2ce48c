#include "analysis/diff/runtime_comparison.h"

#include <algorithm>
#include <set>

#include "analysis/diff/common_inputs.h"
#include "analysis/diff/input_pairing.h"
#include "analysis/diff/paired_models.h"

namespace opscope {
namespace {

// Exposing the floats between a dequantizer and a quantizer would keep ONNX Runtime from its integer kernels.
std::vector<TensorRef> tensorsToExpose(const Model& model, GraphId root) {
  std::set<ValueId> fused;
  for (const Node& node : model.graphs[root].nodes) {
    if (node.op == "QuantizeLinear" && !node.inputs.empty()) fused.insert(node.inputs[0]);
    if (node.op == "DequantizeLinear" && !node.outputs.empty()) fused.insert(node.outputs[0]);
  }
  std::vector<TensorRef> tensors = varyingTensors(model, root);
  std::erase_if(tensors, [&](const TensorRef& tensor) { return fused.contains(tensor.value); });
  return tensors;
}

// Where an input fits in several layouts, the engine finds the one in which the models agree.
RunOptions optionsForB(const ComparisonRequest& request, EngineSource& a, std::vector<std::string>& notes,
                       const Task& task) {
  const std::vector<Feeding> feedings = feedLikeA(request, a, task);
  if (feedings.size() > 1 && request.a != request.b)
    return dynamic_cast<EngineSource&>(*PairedModels(request, notes, task).b).session.options();
  for (const std::string& note : summarizeNotes(a.session.notes())) notes.push_back("A: " + note);
  notes.insert(notes.end(), feedings[0].notes.begin(), feedings[0].notes.end());
  return feedings[0].options;
}

}  // namespace

Comparison compareWithRuntime(const ComparisonRequest& request, std::vector<std::string>& notes,
                              const Task& task, std::shared_ptr<const PairedModels>* kept) {
  if (request.dumpB) wrongUsage("B's tensors come from a dump or from a runtime, not both");
  ComparisonRequest dumped = request;
  dumped.runtimeB = {};
  const auto a = withContext(request.a->path, [&] {
    return std::make_unique<EngineSource>(request.a, optionsSuitingBoth(request), request.outputs, task);
  });
  const RuntimeRun run = withContext(request.b->path, [&] {
    Session session(request.b, optionsForB(dumped, *a, notes, task));
    return RuntimeRun(request.b, session, tensorsToExpose(*request.b, session.options().root),
                      request.runtimeB, task);
  });
  for (const TensorRef& input : a->inputs) dumped.options.feeds[input] = a->session.run({input}, task)[0];
  dumped.dumpB = run.exposed;
  std::vector<std::string> sameNotes = notes;
  Comparison result = compareModels(dumped, notes, task, kept);
  // The verdict must hold for the run that users will have.
  if (run.outputsChange && !result.firstDivergence) {
    dumped.dumpB = run.plain;
    std::shared_ptr<const PairedModels> models;
    Comparison normal = compareModels(dumped, sameNotes, task, &models);
    if (normal.firstDivergence) {
      normal.firstDivergence->causes = {
          "the models agree while inner tensors are exposed, so the cause is likely a fusion or another "
          "optimization of the runtime, at this node or at any before it"};
      result = std::move(normal);
      if (kept != nullptr) *kept = models;
    } else {
      result.verdict = std::max(result.verdict, normal.verdict);
      result.outputs = normal.outputs;
    }
  }
  result.generatedInputs =
      std::ranges::count(a->session.notes(), RunNote::Kind::GeneratedInput, &RunNote::kind) > 0;
  std::set<std::string> seen;
  std::erase_if(result.notes, [&](const std::string& note) { return !seen.insert(note).second; });
  return result;
}

}  // namespace opscope
