#include "analysis/sources/hook_dumps.h"

#include <algorithm>

#include "base/text.h"
#include "runner/inputs.h"
#include "runner/shapes.h"

namespace opscope {
namespace {

struct Hooked {
  std::string name;
  Weight data;
  size_t hash = 0;
};

// "a.b" for "a.b.3", and "" for "3".
std::optional<std::string> withoutNumber(const std::string& name) {
  const size_t last = name.find_last_not_of("0123456789");
  if (name.empty() || last + 1 == name.size()) return std::nullopt;
  if (last == std::string::npos) return "";
  return name[last] == '.' || name[last] == ':' ? std::optional(name.substr(0, last)) : std::nullopt;
}

// Of a name that is only a number, or a separator and a number.
size_t positionIn(const std::string& name) {
  return std::strtoul(name.c_str() + name.find_first_of("0123456789"), nullptr, 10);
}

// The tensor, and those that it is a mere copy of.
std::set<ValueId> withOriginals(const Graph& graph, ValueId value) {
  static const std::set<std::string_view> copies = {
      "Cast",   "Flatten", "Identity", "Reshape", "alias",   "clone", "contiguous",
      "detach", "dropout", "dropout_", "flatten", "reshape", "to",    "view"};
  std::set<ValueId> found;
  while (value != noId && found.insert(value).second && graph.values[value].producer != noId) {
    const Node& node = graph.nodes[graph.values[value].producer];
    value = copies.contains(node.op) && !node.inputs.empty() ? node.inputs[0] : noId;
  }
  return found;
}

// A hook that keeps a tensor without cloning it sees what later ops write into it, such as an in-place ReLU.
// Its entry then equals that of a later module.
std::vector<TensorRef> overwrittenIn(const Model& model, const std::map<TensorRef, Hooked>& hooked) {
  std::map<std::pair<Scope, size_t>, std::vector<TensorRef>> byContent;
  for (const auto& [tensor, entry] : hooked) byContent[{tensor.scope, entry.hash}].push_back(tensor);
  std::vector<TensorRef> overwritten;
  for (const auto& [content, equal] : byContent) {
    const auto position = [&](const TensorRef& tensor) { return valueAt(model, tensor).producer; };
    const TensorRef latest = std::ranges::max(equal, {}, position);
    const Graph& graph = model.graphs[latest.scope.graph()];
    const std::set<ValueId> intact = withOriginals(graph, latest.value);
    for (const TensorRef& tensor : equal) {
      if (!intact.contains(tensor.value) && std::ranges::count(graph.outputs, tensor.value) == 0)
        overwritten.push_back(tensor);
    }
  }
  return overwritten;
}

}  // namespace

HookNames::HookNames(const Model& model, const Signature* signature)
    : model_(model), calls_(moduleCallsOf(model, rootGraph(signature))) {
  if (calls_.empty()) return;
  outputs_ = modelOutputs(model, rootGraph(signature), signature);
  shapes_ = inferShapes(model, rootGraph(signature));
  callsByName_.try_emplace("");
  for (const CalledModule& call : calls_) {
    callsByName_[call.module.path].push_back(&call);
    callsByName_[fmt::format("{}@{}", call.module.path, call.module.call)].push_back(&call);
  }
  for (const Node& node : model.graphs[rootGraph(signature)].nodes) {
    if (node.origin) callsByName_.try_emplace(node.origin->foldedModule);
  }
  for (const auto& [name, calls] : callsByName_) {
    if (const std::optional<std::string> parent = withoutNumber(name)) sequences_.insert(*parent);
  }
}

std::optional<std::string> HookNames::moduleIn(std::string name) const {
  // That is what a tensor without a name is called in a file of weights.
  if (name == "tensor" && !callsByName_.contains(name)) name.clear();
  while (!callsByName_.contains(name)) {
    std::optional<std::string> whole = withoutNumber(name);
    if (!whole || sequences_.contains(*whole)) return std::nullopt;
    name = std::move(*whole);
  }
  return name;
}

bool HookNames::fits(const TensorRef& tensor, const Ints& shape) const {
  const Inference* inference = shapes_.find(tensor.scope);
  if (inference == nullptr || !inference->types[tensor.value].shape) return true;
  const auto admits = [](Dim dim, int64_t size) { return !dim.isInteger() || dim.value() == size; };
  return std::ranges::equal(*inference->types[tensor.value].shape, shape, admits);
}

// No file records the order of a module's results, nor does a dump say which call it kept. So the shape must
// leave just one.
std::optional<TensorRef> HookNames::resultFor(const std::string& module, const Ints& shape) const {
  std::vector<TensorRef> results = module.empty() ? refsOf(outputs_) : std::vector<TensorRef>();
  const std::vector<const CalledModule*>& calls = callsByName_.at(module);
  for (const CalledModule* call : calls) {
    if (call->results.empty()) return std::nullopt;
    results.insert(results.end(), call->results.begin(), call->results.end());
  }
  const bool hasLostCalls =
      !calls.empty() && module == calls.back()->module.path && calls.back()->module.call >= std::ssize(calls);
  std::erase_if(results, [&](const TensorRef& result) { return !fits(result, shape); });
  return results.size() == 1 && !hasLostCalls ? std::optional(results[0]) : std::nullopt;
}

// The order of the root's results is known: they are the outputs.
bool HookNames::listsAllOutputs(const NamedWeights& entries) const {
  size_t found = 0;
  for (const auto& [name, data] : entries) {
    if (moduleIn(name) != "") continue;
    if (withoutNumber(name) != "") return false;
    const size_t position = positionIn(name);
    if (position >= outputs_.size() || !fits(outputs_[position].ref, data.shape())) return false;
    ++found;
  }
  return found == outputs_.size();
}

void HookNames::match(const NamedWeights& entries, Dump& dump) const {
  dump.isFromHooks = true;
  const bool outputsAreInOrder = listsAllOutputs(entries);
  std::map<TensorRef, Hooked> hooked;
  std::set<TensorRef> contested;
  for (const auto& [name, data] : entries) {
    const std::string module = moduleIn(name).value();
    const std::optional<TensorRef> tensor = module.empty() && outputsAreInOrder
                                                ? outputs_[positionIn(name)].ref
                                                : resultFor(module, data.shape());
    if (!tensor) {
      dump.unmatched.push_back(name);
      continue;
    }
    const size_t hash = std::hash<std::string_view>()(asText(data.load().bytes()));
    if (hooked.try_emplace(*tensor, Hooked{name, data, hash}).first->second.hash != hash)
      contested.insert(*tensor);
  }
  for (const TensorRef& tensor : contested) dump.unmatched.push_back(hooked.extract(tensor).mapped().name);
  const std::vector<TensorRef> overwritten = overwrittenIn(model_, hooked);
  if (!overwritten.empty()) {
    dump.notes.push_back(
        fmt::format("{} of the dump's tensors, such as {}, equal a later module's and are left out; an "
                    "in-place op overwrites what a hook does not clone",
                    overwritten.size(), inQuotes(hooked.at(overwritten[0]).name)));
  }
  for (const TensorRef& tensor : overwritten) hooked.erase(tensor);
  for (const auto& [tensor, entry] : hooked) dump.tensors.try_emplace(tensor, entry.data);
}

}  // namespace opscope
