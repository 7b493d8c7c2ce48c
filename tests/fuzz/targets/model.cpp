#include <stdexcept>

#include "analysis/extract/extract.h"
#include "diagram/group_tree.h"
#include "formats/usage_notes.h"
#include "fuzz/targets/targets.h"
#include "runner/inputs.h"
#include "runner/model_summary.h"
#include "support/shape_checks.h"
#include "tensor/statistics.h"

namespace opscope::fuzz {
namespace {

constexpr int64_t mostElements = 1 << 16;
constexpr double mostFlops = 1e7;
constexpr int64_t namedSize = 2;

bool isSmall(const Inference& inference, const DimSizes& dims) {
  double flops = 0;
  for (const double ofNode : inference.flops) flops += ofNode;
  for (const TensorType& type : inference.types) {
    double elements = 1;
    for (const Dim dim : type.shape.value_or(Dims())) {
      const Dim size = test::withSizes(dim, dims);
      if (size.isInteger()) elements *= static_cast<double>(size.value());
    }
    if (elements > mostElements) return false;
  }
  for (const auto& [call, inner] : inference.calls) {
    if (!isSmall(inner, dims)) return false;
  }
  return flops <= mostFlops;
}

void show(const Model& model, Refusals& refusals) {
  for (const Problem& problem : model.problems) refusals.add(problem.text);
  statedLabels(model);
  for (const ValueId input : model.graphs[0].inputs) statedNormalization(model, 0, input);
  for (const Graph& graph : model.graphs) {
    for (const Node& node : graph.nodes) {
      for (const Attribute& attribute : node.attributes) toString(attribute.value, 8);
    }
    for (const ValueInfo& value : graph.values) {
      if (!value.weight || value.weight->size() > mostElements) continue;
      refusals.attempt([&] {
        const Tensor stored = value.weight->load();
        if (!value.quantization.empty()) dequantize(stored, value.quantization);
      });
    }
  }
}

RunOptions optionsFor(const Model& model) {
  RunOptions options{.root = rootGraph(model.signature("")), .execution = {.threads = 1}};
  for (const std::string& name : dimensionNames(model.graphs[options.root])) options.dims[name] = namedSize;
  return options;
}

std::vector<TensorRef> outputsOf(const Model& model, GraphId root) {
  std::vector<TensorRef> outputs;
  for (const ValueId output : model.graphs[root].outputs) outputs.push_back({{root}, output});
  return outputs;
}

// Asking for the outputs alone lets the engine fuse; asking for all tensors shows each shape.
void run(const ModelPtr& model, const RunOptions& options, const Inference& inference, const Task& task,
         Refusals& refusals) {
  const Graph& graph = model->graphs[options.root];
  std::vector<TensorRef> all(graph.values.size(), {{options.root}});
  for (ValueId id = 0; id < std::ssize(all); ++id) all[id].value = id;

  Session session(model, options);
  for (const TensorResult& result : session.tryRun(outputsOf(*model, options.root), task)) {
    if (isReal(result.tensor.dtype())) computeStatistics(result.tensor);
  }
  const std::vector<TensorResult> results = session.tryRun(all, task);
  for (ValueId id = 0; id < std::ssize(results); ++id) {
    if (const std::optional<Error>& error = results[id].error) refusals.add(*error);
    const Tensor& computed = results[id].tensor;
    const TensorType& shown = inference.types[id];
    if (!shown.shape && shown.dtype == graph.values[id].declared.dtype)
      continue;  // It is the file's own claim.
    // So is the shape of what a loop gives when it never ran.
    if (computed.size() == 0 && model->graphs.size() > 1) continue;
    if (computed.valid() && test::contradicts(shown, computed, options.dims)) {
      throw std::logic_error(fmt::format("{} is shown as {}, but is {}", graph.valueName(id),
                                         shown.toString(), computed.type().toString()));
    }
  }
}

// Gives `work` a task that is cancelled after a while, as a user would end a long loop.
bool attemptBriefly(Refusals& refusals, const std::function<void(const Task&)>& work) {
  constexpr int mostReports = 2000;
  int reports = 0;
  const Task task([&](std::string_view, double) {
    if (++reports > mostReports) throw Cancelled();
  });
  try {
    return refusals.attempt([&] { work(task); });
  } catch (const Cancelled& cancelled) {
    refusals.add(cancelled.what());
    return false;
  }
}

}  // namespace

bool runModel(const ModelPtr& model, Refusals& refusals) {
  bool small = false;
  const bool ended = attemptBriefly(refusals, [&](const Task& task) {
    const RunOptions options = optionsFor(*model);
    modelInputs(*model, options.root, model->signature(""));
    const Inference inference = inferShapes(*model, options.root, {}, task);
    for (const ModelSummary::Refusal& refusal : summarizeModel(*model, inference).refusals)
      refusals.add(refusal.reason);
    small = isSmall(inference, options.dims);
    if (small) run(model, options, inference, task, refusals);
  });
  return ended && small;
}

void exerciseModel(const ModelPtr& model, Refusals& refusals) {
  show(*model, refusals);
  const bool ran = runModel(model, refusals);
  attemptBriefly(refusals, [&](const Task& task) {
    const RunOptions options = optionsFor(*model);
    diagram::buildGroupTree(model, options.root, model->signature(""), task);
    if (!ran) return;
    // The writers walk the file again.
    const std::string path = scratchPath("part" + partExtension(*model));
    extractPart({.model = model, .run = options, .to = outputsOf(*model, options.root), .path = path}, task);
  });
}

}  // namespace opscope::fuzz
