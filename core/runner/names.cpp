#include "runner/names.h"

#include <algorithm>
#include <charconv>

#include "base/error.h"
#include "base/limits.h"
#include "base/text.h"
#include "runner/module_names.h"

namespace opscope {
namespace {

using Found = std::vector<NamedTensor>;

std::string outputName(const Graph& graph, size_t index) {
  return index < graph.outputNames.size() ? graph.outputNames[index] : graph.valueName(graph.outputs[index]);
}

std::optional<size_t> parseIndex(std::string_view text, size_t count) {
  size_t index = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), index);
  return error == std::errc() && end == text.data() + text.size() && index < count ? std::optional(index)
                                                                                   : std::nullopt;
}

bool hasNode(const Graph& graph, std::string_view name) {
  return std::any_of(graph.nodes.begin(), graph.nodes.end(),
                     [&](const Node& node) { return node.name == name; });
}

class Resolver {
 public:
  Resolver(const Model& model, const std::string& name, bool preferInputs)
      : model_(model), name_(name), preferInputs_(preferInputs) {}

  Found inSignature(const Signature& signature) {
    for (const bool inputs : {preferInputs_, !preferInputs_}) {
      for (const Signature::Port& port : inputs ? signature.inputs : signature.outputs) {
        if (port.key == name_) return {{name_, {{.root = signature.graph}, port.value}}};
        candidates_.push_back(port.key);
      }
    }
    return {};
  }

  // `rest` is the name without the prefix of the scope.
  Found inScope(const Scope& scope, std::string_view rest) {
    const Graph& graph = model_.graphs[scope.graph()];
    const ValueId named = findValue(graph, rest);
    Found direct = named != noId ? Found{{name_, {scope, named}}} : findNode(scope, rest);
    if (!direct.empty()) {
      if (scope.calls.empty())
        direct[0].remark = remarkOnHiddenModule(model_, scope.root, name_, direct[0].ref);
      return direct;
    }
    if (Found found = scope.calls.empty() ? resolveModule(model_, scope.root, name_) : Found();
        !found.empty())
      return found;
    if (const auto index = parseIndex(rest, graph.values.size()))
      return {{name_, {scope, static_cast<ValueId>(*index)}}};
    if (Found found = inCalls(scope); !found.empty()) return found;
    const std::string prefix = name_.substr(0, name_.size() - rest.size());
    for (NodeId node = 0; node < std::ssize(graph.nodes); ++node)
      candidates_.push_back(prefix + graph.nodeName(node));
    for (const std::string& path : modulePathsIn(graph)) candidates_.push_back(path);
    for (const ValueInfo& value : graph.values) {
      // "conv:0" adds nothing to a suggestion of "conv".
      const bool namedAfterNode =
          value.producer != noId && value.name == graph.nodes[value.producer].name + ":0";
      if (!value.name.empty() && !namedAfterNode) candidates_.push_back(prefix + value.name);
    }
    return {};
  }

  [[noreturn]] void refuse() const {
    std::vector<std::string> nearest = nearestNames(name_, candidates_);
    std::transform(nearest.begin(), nearest.end(), nearest.begin(), inQuotes);
    wrongUsage("there is no {} {}{}", hasOrigins(model_) ? "tensor, node or module" : "tensor or node",
               inQuotes(name_), nearest.empty() ? "" : "; the nearest are " + joined(nearest, ", "));
  }

 private:
  ValueId findPort(const Graph& graph, std::string_view rest, bool inputs) const {
    const std::vector<ValueId>& ports = inputs ? graph.inputs : graph.outputs;
    for (size_t i = 0; i < ports.size(); ++i) {
      if ((inputs ? graph.values[ports[i]].name : outputName(graph, i)) == rest) return ports[i];
    }
    return noId;
  }

  ValueId findValue(const Graph& graph, std::string_view rest) const {
    if (rest.empty()) return noId;
    for (const bool inputs : {preferInputs_, !preferInputs_}) {
      if (const ValueId port = findPort(graph, rest, inputs); port != noId) return port;
    }
    std::vector<std::string> indices;
    for (size_t i = 0; i < graph.values.size(); ++i) {
      // Converters leave tensors behind that nothing gives, under the names of nodes that are still there.
      const ValueInfo& value = graph.values[i];
      const bool leftover = value.producer == noId && !value.weight && !value.isVariable();
      if (value.name == rest && !(leftover && hasNode(graph, rest))) indices.push_back(std::to_string(i));
    }
    if (indices.size() > 1) {
      indices.resize(std::min<size_t>(indices.size(), 10));
      wrongUsage("several tensors are called {}; name one by its index: {}", inQuotes(name_),
                 joined(indices, ", "));
    }
    return indices.empty() ? noId : std::stoi(indices[0]);
  }

  // A node's name, or that with ":k" for one of its outputs.
  Found findNode(const Scope& scope, std::string_view rest) const {
    const Graph& graph = model_.graphs[scope.graph()];
    const size_t colon = rest.rfind(':');
    Found found;
    for (const Node& node : graph.nodes) {
      const bool whole = node.name == rest;
      const auto port = colon != std::string_view::npos && node.name == rest.substr(0, colon)
                            ? parseIndex(rest.substr(colon + 1), node.outputs.size())
                            : std::nullopt;
      if (node.name.empty() || (!whole && !port)) continue;
      if (!found.empty())
        wrongUsage("several nodes are called {}; name one of their tensors instead", inQuotes(name_));
      for (size_t k = 0; k < node.outputs.size(); ++k) {
        if (node.outputs[k] == noId || (!whole && k != port)) continue;
        found.push_back({whole && node.outputs.size() > 1 ? fmt::format("{}:{}", name_, k) : name_,
                         {scope, node.outputs[k]}});
      }
      if (found.empty()) wrongUsage("node {} ({}) gives no tensor", inQuotes(name_), printable(node.op, 100));
    }
    return found;
  }

  Found inCalls(const Scope& scope) {
    const Graph& graph = model_.graphs[scope.graph()];
    for (NodeId node = 0; node < std::ssize(graph.nodes) && scope.calls.size() < limits::nestingDepth;
         ++node) {
      for (const GraphId called : graph.nodes[node].calledGraphs()) {
        const Scope inner = scope.inside({node, called});
        const std::string prefix = scopePrefix(model_, inner);
        if (!name_.starts_with(prefix) || ++scopesSearched_ > mostScopes) continue;
        if (Found found = inScope(inner, std::string_view(name_).substr(prefix.size())); !found.empty())
          return found;
      }
    }
    return {};
  }

  static constexpr int mostScopes = 1000;  // Calls that share a name could otherwise multiply without end.

  const Model& model_;
  const std::string& name_;
  bool preferInputs_;
  int scopesSearched_ = 0;
  std::vector<std::string> candidates_;
};

}  // namespace

std::vector<NamedTensor> resolveName(const Model& model, GraphId root, const Signature* signature,
                                     const std::string& name, bool preferInputs) {
  Resolver resolver(model, name, preferInputs);
  Found found = signature != nullptr ? resolver.inSignature(*signature) : Found();
  if (found.empty()) found = resolver.inScope({.root = root}, name);
  if (found.empty()) resolver.refuse();
  return found;
}

std::vector<TensorRef> refsOf(const std::vector<NamedTensor>& tensors) {
  std::vector<TensorRef> refs;
  refs.reserve(tensors.size());
  for (const NamedTensor& tensor : tensors) refs.push_back(tensor.ref);
  return refs;
}

std::vector<NamedTensor> modelOutputs(const Model& model, GraphId root, const Signature* signature) {
  const Scope scope{.root = root};
  const Graph& graph = model.graphs[root];
  Found outputs;
  if (signature != nullptr) {
    for (const Signature::Port& port : signature->outputs) outputs.push_back({port.key, {scope, port.value}});
  } else {
    for (size_t i = 0; i < graph.outputs.size(); ++i)
      outputs.push_back({outputName(graph, i), {scope, graph.outputs[i]}});
  }
  return outputs;
}

}  // namespace opscope
