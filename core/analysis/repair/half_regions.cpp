#include "analysis/repair/half_regions.h"

#include <algorithm>
#include <cmath>

#include "analysis/masks.h"
#include "analysis/tensor_stream.h"
#include "runner/inputs.h"
#include "tensor/convert.h"

namespace opscope {
namespace {

constexpr double largestHalf = 65504;
constexpr double halfMask = -30000;       // Two of them and a score still fit.
constexpr int64_t largestSetting = 4096;  // A stored tensor with more elements was learned.

bool isOpenBound(double value) {
  return std::isfinite(value) && (std::abs(value) >= 1e9 || (value < halfMask && isMaskValue(value)));
}

// Any other op stays in float32.
bool hasHalfKernel(const Node& node) {
  constexpr std::string_view ops =
      " Abs Add ArgMax ArgMin Attention AveragePool BatchNormalization Cast Ceil Clip Concat Conv "
      "ConvTranspose Cos DepthToSpace Div Einsum Elu Equal Erf Exp Expand Flatten Floor GRU Gather "
      "GatherElements GatherND Gelu Gemm GlobalAveragePool GlobalMaxPool Greater GreaterOrEqual "
      "GroupNormalization HardSigmoid HardSwish Identity InstanceNormalization IsNaN LSTM "
      "LayerNormalization LeakyRelu Less LessOrEqual Log LogSoftmax MatMul Max MaxPool Mean Min Mish Mul "
      "Neg PRelu Pad Pow RMSNormalization Reciprocal ReduceL2 ReduceMax ReduceMean ReduceMin ReduceSum "
      "Relu Reshape Resize ScatterElements ScatterND Selu Shape Sigmoid Sign Sin Size Slice Softmax "
      "Softplus SpaceToDepth Split Sqrt Squeeze Sub Sum Tanh Tile TopK Transpose Trilu Unsqueeze Where ";
  return node.domain.empty() && ops.find(" " + node.op + " ") != std::string_view::npos &&
         (node.op != "Resize" || node.version >= 11);
}

bool isOwnProduct(const Node& node) {
  return node.op == "Mul" && node.inputs.size() == 2 && node.inputs[0] == node.inputs[1];
}

bool onlyMeasures(const Node& node) { return node.op == "Shape" || node.op == "Size"; }

}  // namespace

HalfRegions::HalfRegions(const ModelPtr& model, const TrialRuns& runs, const Task& task) : clamped_(model) {
  clampMasks();
  measure(runs, task);
  findOverflows();
  findSumsOfSquares();
  findExactArithmetic();
}

void HalfRegions::clampMasks() {
  Graph& graph = clamped_.graph();
  const auto count = static_cast<ValueId>(graph.values.size());
  for (ValueId id = 0; id < count; ++id) {
    const std::optional<Weight> weight = graph.values[id].weight;
    if (!weight || weight->dtype() != DType::Float32 || std::ranges::count(graph.inputs, id) > 0) continue;
    const Tensor stored = weight->load();
    const std::span<const float> elements = stored.values<float>();
    // A mask holds nothing else but zeros and ones.
    if (std::ranges::none_of(elements, isOpenBound) ||
        !std::ranges::all_of(elements, [](float x) { return x == 0 || x == 1 || isOpenBound(x); }))
      continue;
    const std::vector<NodeId> readers = consumersOf(graph)[id];
    const auto isArithmetic = [&](NodeId reader) {
      return graph.nodes[reader].op == "Div" || graph.nodes[reader].op == "Pow";
    };
    const auto isBound = [&](NodeId reader) {
      return graph.nodes[reader].op == "Clip" || graph.nodes[reader].op == "Min" ||
             graph.nodes[reader].op == "Max";
    };
    const bool areBounds = std::ranges::all_of(readers, isBound);
    if (std::ranges::any_of(readers, isArithmetic) || (!areBounds && std::ranges::max(elements) > 1))
      continue;
    std::vector<double> values = stored.toDoubles();
    for (double& value : values) value = std::clamp(value, areBounds ? -largestHalf : halfMask, largestHalf);
    const ValueId clamped =
        clamped_.addValue({.name = graph.values[id].name + "_clamped",
                           .declared = weight->type(),
                           .weight = Weight(Tensor::fromDoubles(DType::Float32, stored.shape(), values))});
    clamped_.redirect(id, clamped, false);
    masks_.insert(clamped);
    ++masks;
  }
}

void HalfRegions::measure(const TrialRuns& runs, const Task& task) {
  const auto model = std::make_shared<const Model>(clamped_.model);
  const Graph& graph = model->graphs[0];
  for (const TensorType& type : inferShapes(*model, 0, {}, task).types) ranges_.push_back({type.dtype});
  const auto widen = [&](ValueId value, const DeviceTensor& tensor) {
    Range& range = ranges_[value];
    range.dtype = tensor.dtype();
    const Statistics figures = isFloat(range.dtype) ? tensor.statistics() : Statistics();
    range.lowest = std::fmin(range.lowest, figures.min);
    range.highest = std::fmax(range.highest, figures.max);
  };
  for (ValueId id = 0; id < std::ssize(graph.values); ++id) {
    if (!graph.values[id].weight || graph.values[id].weight->dtype() != DType::Float32) continue;
    const Tensor stored = graph.values[id].weight->load();
    widen(id, DeviceTensor::onHost(stored));
    ranges_[id].vanishes =
        !masks_.contains(id) &&
        measureDifference(stored, opscope::convert(stored, DType::Float16), {}).relative() > 0.02;
  }
  for (size_t sample = 0; sample < runs.count(); ++sample) {
    task.report("Measuring ranges", static_cast<double>(sample) / static_cast<double>(runs.count()));
    Session session(model, runs.optionsFor(*model, sample));
    for (const auto& [input, data] : session.options().feeds) widen(input.value, DeviceTensor::onHost(data));
    for (const ValueId output : graph.outputs) session.lower({{}, output}, task);
    streamResults(
        session, [](const TensorRef& tensor, const NodeRef&) { return tensor.scope.calls.empty(); }, task,
        [&](const TensorRef& tensor, const DeviceTensor& values) { widen(tensor.value, values); });
  }
}

bool HalfRegions::computesFloats(NodeId id) const {
  const Node& node = clamped_.graph().nodes[id];
  const auto isWide = [&](ValueId value) { return isFloat32(value); };
  return node.role != Role::Constant && !onlyMeasures(node) &&
         (std::ranges::any_of(node.inputs, isWide) || std::ranges::any_of(node.outputs, isWide));
}

bool HalfRegions::takesHalves(const Node& node) const {
  return hasHalfKernel(node) && node.calledGraphs().empty();
}

// A node stays if it reads or gives a tensor that does not fit, so a region ends where the values fit again.
void HalfRegions::findOverflows() {
  const Graph& graph = clamped_.graph();
  std::vector<bool> isMasked(graph.values.size()), isUnfit(graph.values.size());
  const auto judge = [&](ValueId value, double headroom) {
    const Range& range = ranges_[value];
    const bool isOnlyMask = isMasked[value] && range.lowest <= 0.9 * halfMask && range.lowest > -largestHalf;
    const double largest = std::max(range.highest, isOnlyMask ? 0 : -range.lowest);
    const bool isTiny = largest > 0 && largest < 1e-4 && !graph.values[value].weight;
    isUnfit[value] = isFloat32(value) && !masks_.contains(value) &&
                     (largest * headroom > largestHalf || isTiny || range.vanishes);
  };
  for (ValueId value = 0; value < std::ssize(graph.values); ++value) {
    isMasked[value] = masks_.contains(value);
    judge(value, graph.values[value].weight ? 1 : 4);
  }
  for (const NodeId id : executionOrder(graph)) {
    const Node& node = graph.nodes[id];
    // Other inputs than the samples may be a few times as large, and a square then the square of that.
    const bool grows = node.op == "Pow" || node.op == "Exp" || isOwnProduct(node);
    const bool passesMask =
        !mentions(node.op, {"softmax", "matmul", "attention"}) &&
        std::ranges::any_of(node.inputs, [&](ValueId input) { return input != noId && isMasked[input]; });
    for (const ValueId output : node.outputs) {
      if (output == noId || node.role == Role::Constant) continue;
      isMasked[output] = passesMask;
      judge(output, grows ? 16 : 4);
    }
    const auto isBad = [&](ValueId value) { return value != noId && isUnfit[value]; };
    if (computesFloats(id) && (!takesHalves(node) || std::ranges::any_of(node.inputs, isBad) ||
                               std::ranges::any_of(node.outputs, isBad)))
      needed.insert(id);
  }
}

// A norm overflows as soon as one feature passes 256, which a single rare token can cause. No samples rule
// that out.
void HalfRegions::findSumsOfSquares() {
  const Graph& graph = clamped_.graph();
  const std::vector<std::vector<NodeId>> readers = consumersOf(graph);
  const auto isSum = [&](NodeId id) {
    return graph.nodes[id].op == "ReduceMean" || graph.nodes[id].op == "ReduceSum";
  };
  std::vector<bool> isSquared(graph.values.size());
  for (const NodeId id : executionOrder(graph)) {
    const Node& node = graph.nodes[id];
    if (node.outputs.empty() || !isFloat32(node.outputs[0])) continue;
    const bool begins =
        (node.op == "Pow" || isOwnProduct(node)) && std::ranges::any_of(readers[node.outputs[0]], isSum);
    const bool goesOn =
        std::ranges::any_of(node.inputs, [&](ValueId input) { return input != noId && isSquared[input]; });
    if (!begins && !goesOn) continue;
    needed.insert(id);
    const bool isByConstant =
        node.inputs.size() == 2 && node.inputs[1] != noId && graph.values[node.inputs[1]].weight;
    isSquared[node.outputs[0]] =
        begins || isSum(id) || node.op == "Cast" || node.op == "Clip" ||
        (isByConstant && (node.op == "Add" || node.op == "Div" || node.op == "Mul" || node.op == "Max"));
  }
}

// Sizes, indices and angles that are worked out in floats must come out the same.
void HalfRegions::findExactArithmetic() {
  const Graph& graph = clamped_.graph();
  std::vector<bool> isData(graph.values.size()), mustBeExact(graph.values.size());
  for (ValueId value = 0; value < std::ssize(graph.values); ++value) {
    const ValueInfo& info = graph.values[value];
    isData[value] =
        isFloat32(value) && (info.weight ? info.weight->size() > largestSetting : info.producer == noId);
  }
  const std::vector<NodeId> order = executionOrder(graph);
  const auto any = [](const std::vector<ValueId>& values, const std::vector<bool>& flags) {
    return std::ranges::any_of(values, [&](ValueId value) { return value != noId && flags[value]; });
  };
  for (const NodeId id : order) {
    for (const ValueId output : graph.nodes[id].outputs) {
      if (isFloat32(output) && any(graph.nodes[id].inputs, isData)) isData[output] = true;
    }
  }
  for (auto id = order.rbegin(); id != order.rend(); ++id) {
    const Node& node = graph.nodes[*id];
    const bool makesIndex = node.op == "Cast" && isInteger(ranges_[node.outputs[0]].dtype);
    if (node.op == "Resize" && node.inputs.size() > 2 && node.inputs[2] != noId)
      mustBeExact[node.inputs[2]] = true;
    if (!computesFloats(*id) || any(node.inputs, isData) ||
        !(makesIndex || node.op == "Sin" || node.op == "Cos" || node.op == "Range" ||
          any(node.outputs, mustBeExact)))
      continue;
    needed.insert(*id);
    for (const ValueId input : node.inputs) {
      if (isFloat32(input)) mustBeExact[input] = true;
    }
  }
}

Revision HalfRegions::convert(const std::set<NodeId>& kept) const {
  Revision revision = clamped_;
  const Graph& old = clamped_.graph();
  std::vector<bool> isHalf(old.values.size());
  std::map<ValueId, ValueId> twins;  // In the other type.
  int32_t version = 0;
  for (const Node& node : old.nodes) version = node.domain.empty() ? node.version : version;
  const auto twinOf = [&](ValueId value) {
    if (twins.contains(value)) return twins.at(value);
    const ValueInfo& info = old.values[value];
    const DType dtype = isHalf[value] ? DType::Float32 : DType::Float16;
    ValueInfo twin{.name = info.name + (isHalf[value] ? "_fp32" : "_fp16"),
                   .declared = {dtype, info.declared.shape}};
    if (info.weight && std::ranges::count(old.inputs, value) == 0)
      twin.weight = Weight(dtype, info.weight->shape(),
                           [wide = *info.weight] { return opscope::convert(wide.load(), DType::Float16); });
    const ValueId added = twins[value] = revision.addValue(twin);
    if (!twin.weight)
      revision.addNode({.op = "Cast",
                        .version = version,
                        .inputs = {value},
                        .outputs = {added},
                        .attributes = {{"to", dtype}}});
    return added;
  };
  for (const NodeId id : executionOrder(old)) {
    const Node& node = old.nodes[id];
    const bool narrows = computesFloats(id) && takesHalves(node) && !kept.contains(id);
    for (size_t i = 0; i < node.inputs.size() && !onlyMeasures(node) && node.op != "Cast"; ++i) {
      const bool wantsHalf = narrows && (node.op != "Resize" || i == 0);
      if (isFloat32(node.inputs[i]) && wantsHalf != isHalf[node.inputs[i]])
        revision.setInput(id, i, twinOf(node.inputs[i]));
    }
    for (const ValueId output : node.outputs) {
      if (!narrows || !isFloat32(output)) continue;
      isHalf[output] = true;
      revision.graph().values[output].declared.dtype = DType::Float16;
      if (node.op == "Cast") revision.setAttribute(id, {"to", DType::Float16});
    }
  }
  for (size_t i = 0; i < old.outputs.size(); ++i) {
    const ValueId output = old.outputs[i];
    if (!isHalf[output] || revision.graph().outputs[i] != output) continue;
    const ValueId wide = twinOf(output);
    std::ranges::replace(revision.graph().outputs, output, wide);
    revision.graph().values[output].name =
        revision.graph().values[revision.addValue({.name = old.values[output].name + "_fp16"})].name;
    revision.graph().values[wide].name = old.values[output].name;
  }
  revision.settle();
  return revision;
}

}  // namespace opscope
