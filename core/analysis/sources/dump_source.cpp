#include "analysis/sources/dump_source.h"

#include <algorithm>

#include "analysis/sources/plain_channels.h"
#include "base/error.h"
#include "base/text.h"
#include "runner/inputs.h"
#include "runner/names.h"

namespace opscope {
namespace {

std::vector<TensorRef> inputsOf(const Model& model, const NodeRef& node) {
  std::vector<TensorRef> refs;
  for (const ValueId input : nodeAt(model, node).inputs) {
    if (input != noId) refs.push_back({node.scope, input});
  }
  return refs;
}

// The results of the graphs that the tensor's node runs, which stand where the tensor does among the node's.
std::vector<TensorRef> innerResults(const Model& model, const TensorRef& ref) {
  const NodeId producer = valueAt(model, ref).producer;
  std::vector<TensorRef> results;
  if (producer == noId) return results;
  const Node& node = nodeAt(model, {ref.scope, producer});
  for (const GraphId called : node.calledGraphs()) {
    const std::vector<ValueId>& outputs = model.graphs[called].outputs;
    if (outputs.size() != node.outputs.size()) continue;
    const auto position =
        std::find(node.outputs.begin(), node.outputs.end(), ref.value) - node.outputs.begin();
    results.push_back({ref.scope.inside({producer, called}), outputs[position]});
  }
  return results;
}

}  // namespace

DumpSource::DumpSource(const ModelPtr& model, const Signature* signature, const Dump& dump)
    : TensorSource(model), recorded_(dump.tensors) {
  hasEveryIteration = false;
  hasOnlyModuleResults = dump.isFromHooks;
  // What lies in a loop's body comes before what the loop gives.
  for (const auto& [ref, data] : recorded_) {
    if (!ref.scope.calls.empty()) visit(ref);
  }
  for (const NamedTensor& output : modelOutputs(*model, rootGraph(signature), signature)) {
    visit(output.ref);
    const std::optional<size_t> tensor = visits_.at(output.ref).tensor;
    if (tensor && tensors[*tensor].isAvailable) {
      outputs.push_back({output.name, *tensor, output.ref});
    } else {
      missingOutputs.push_back(fmt::format("output {} is not in the dump", inQuotes(output.name)));
    }
  }
  for (const auto& [ref, data] : recorded_) visit(ref);
}

std::vector<TensorRef> DumpSource::sourcesOf(const TensorRef& ref) const {
  const ValueInfo& info = valueAt(*model, ref);
  if (info.weight) return {};
  if (info.producer != noId) {
    std::vector<TensorRef> sources = inputsOf(*model, {ref.scope, info.producer});
    for (const TensorRef& inner : innerResults(*model, ref)) {
      if (recorded_.contains(inner)) sources.push_back(inner);
    }
    return sources;
  }
  if (ref.scope.calls.empty()) return {};
  Scope outer = ref.scope;
  outer.calls.pop_back();
  return inputsOf(*model, {outer, ref.scope.calls.back().node});
}

// A runtime writes nothing for a call, only for the node inside it that makes the result.
const Weight* DumpSource::recordOf(const TensorRef& ref) const {
  if (recorded_.contains(ref)) return &recorded_.at(ref);
  std::vector<TensorRef> inner = innerResults(*model, ref);
  std::erase_if(inner, [&](const TensorRef& result) { return !recorded_.contains(result); });
  return inner.size() == 1 ? &recorded_.at(inner[0]) : nullptr;
}

// Depth first with a stack of its own. An edge that closes a loop meets an unfinished visit, and is left out.
void DumpSource::visit(const TensorRef& end) {
  struct Pending {
    TensorRef ref;
    std::vector<TensorRef> sources;
    size_t next = 0;
  };
  std::vector<Pending> pending;
  const auto begin = [&](const TensorRef& ref) {
    if (visits_.try_emplace(ref).second) pending.push_back({ref, sourcesOf(ref)});
  };
  for (begin(end); !pending.empty();) {
    Pending& top = pending.back();
    if (top.next < top.sources.size()) {
      begin(TensorRef(top.sources[top.next++]));
    } else {
      finishVisit(top.ref, top.sources);
      pending.pop_back();
    }
  }
}

void DumpSource::finishVisit(const TensorRef& ref, const std::vector<TensorRef>& sources) {
  const ValueInfo& info = valueAt(*model, ref);
  const Weight* data = recordOf(ref);
  const std::optional<NodeRef> node =
      info.producer == noId ? std::nullopt : std::optional(NodeRef{ref.scope, info.producer});
  SourceTensor tensor = data != nullptr ? describe(ref, data->dtype(), data->shape(), node)
                                        : describe(ref, info.declared.dtype, {}, node);
  // On x86 that runtime takes the processor's estimate, which has 12 bits.
  if (node && model->formatId == "mslite" && nodeAt(*model, *node).op == "Rsqrt")
    tensor.stored = std::max(tensor.stored, Precision::Float16);
  for (const TensorRef& source : sources) {
    const Visit& visited = visits_.at(source);
    if (visited.tensor) tensor.parents.push_back(*visited.tensor);
    tensor.weights = std::max(tensor.weights, visited.precision);
    const std::optional<Weight>& weight = valueAt(*model, source).weight;
    tensor.isProduct = tensor.isProduct || (weight && withoutOnes(weight->shape()).size() > 1);
  }
  tensor.isInput = sources.empty() && !info.weight && !info.isVariable() &&
                   (!node || nodeAt(*model, *node).role == Role::Input);
  if (tensor.parents.empty() && !tensor.isInput) {
    visits_[ref].precision = std::max({tensor.weights, tensor.inside, tensor.stored});
    return;
  }
  std::sort(tensor.parents.begin(), tensor.parents.end());
  tensor.parents.erase(std::unique(tensor.parents.begin(), tensor.parents.end()), tensor.parents.end());
  tensor.aliases = {ref};
  tensor.isAvailable = data != nullptr;
  tensor.handle = data_.size();
  if (data != nullptr) data_.push_back(*data);
  visits_[ref].tensor = tensors.size();
  tensors.push_back(std::move(tensor));
}

std::vector<RunNote> DumpSource::notesOn(const std::vector<size_t>& indices, const Task& task) const {
  std::vector<RunNote> notes;
  for (const size_t index : indices) {
    const std::optional<NodeRef> node = tensors[index].node();
    if (!node || !node->scope.calls.empty()) continue;
    RunOptions options{.root = node->scope.root};
    try {
      for (const TensorRef& input : inputsOf(*model, *node)) {
        if (valueAt(*model, input).weight) continue;
        if (!recorded_.contains(input)) malformed("the dump lacks an input of the node");
        options.feeds[input] = recorded_.at(input).load();
      }
      Session session(model, std::move(options));
      session.lower(tensors[index].aliases[0], task);
      for (const RunNote& note : session.notes()) notes.push_back(note);
    } catch (const Error& error) {
      // A dump's model need not run here.
      if (error.kind == ErrorKind::System) throw;
    }
  }
  return notes;
}

TensorReader DumpSource::read(const std::vector<size_t>& /*indices*/, const Task& task) {
  return [this, &task](size_t index) {
    task.throwIfCancelled();
    const Tensor real = realValues(data_[tensors[index].handle].load(), tensors[index].quantization);
    return withPlainChannels(*model, tensors[index], OrderedTensor::rowMajor(real));
  };
}

}  // namespace opscope
