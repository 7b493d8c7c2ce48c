#include "analysis/structure/structure.h"

#include <algorithm>
#include <array>
#include <deque>
#include <map>
#include <set>

#include "analysis/structure/structure_matching.h"
#include "analysis/structure/structure_values.h"
#include "base/error.h"
#include "base/text.h"
#include "model/catalog.h"
#include "runner/shapes.h"

namespace opscope {
namespace {

using Kind = StructureChange::Kind;

// One of the two graphs that are compared.
struct GraphSide {
  GraphId id;
  const Graph* graph;
  const Inference* inference;  // Null where shapes are not inferred.

  const ValueInfo& value(ValueId index) const { return graph->values[index]; }
  std::string nameOf(ValueId index) const { return index == noId ? "none" : graph->valueName(index); }

  TensorType typeOf(ValueId index) const {
    const bool isInferred = inference != nullptr && inference->types[index].shape;
    return isInferred ? inference->types[index] : value(index).declared;
  }

  GraphSide calledBy(NodeId node, GraphId called, const Model& model) const {
    const bool isInferred = inference != nullptr && inference->calls.contains({node, called});
    return {called, &model.graphs[called], isInferred ? &inference->calls.at({node, called}) : nullptr};
  }
};

struct GraphPair {
  GraphSide a;
  GraphSide b;
  bool isCalled = false;  // Then its inputs and outputs go by position.
};

// What the file says, else the catalogue's default, else null.
const AttributeValue* effectiveAttribute(const Node& node, const std::string& name) {
  if (const AttributeValue* stated = node.attribute(name)) return stated;
  const AttributeSchema* schema = node.schema != nullptr ? node.schema->attribute(name) : nullptr;
  return schema != nullptr && schema->defaultValue.index() != 0 ? &schema->defaultValue : nullptr;
}

std::string opName(const Node& node) { return node.domain.empty() ? node.op : node.domain + "." + node.op; }

class GraphComparer {
 public:
  GraphComparer(const GraphPair& pair, const StructureOptions& options, const Task& task, StructureDiff& diff,
                std::function<bool()> isOneFile)
      : a_(pair.a),
        b_(pair.b),
        options_(options),
        task_(task),
        diff_(diff),
        isOneFile_(std::move(isOneFile)),
        match_(matchGraphs(*a_.graph, *b_.graph, !pair.isCalled, options.weights, task)) {
    for (size_t i = 0; i < a_.graph->inputs.size(); ++i) {
      if (const int32_t k = match_.inputs.ofA[i]; k != noId)
        inputPartners_[a_.graph->inputs[i]] = b_.graph->inputs[k];
    }
  }

  const GraphMatch& compare() {
    comparePorts("input", a_.graph->inputs, b_.graph->inputs, match_.inputs);
    for (NodeId id = 0; id < std::ssize(a_.graph->nodes); ++id) {
      task_.report("Comparing structure",
                   static_cast<double>(id) / static_cast<double>(a_.graph->nodes.size()));
      at_ = {id, match_.nodes.ofA[id]};
      at_.second == noId ? add(Kind::Removed, "", opName(a_.graph->nodes[id]), "") : compareNodes();
    }
    for (NodeId id = 0; id < std::ssize(b_.graph->nodes); ++id) {
      at_ = {noId, id};
      if (match_.nodes.ofB[id] == noId) add(Kind::Added, "", "", opName(b_.graph->nodes[id]));
    }
    at_ = {noId, noId};
    comparePorts("output", a_.graph->outputs, b_.graph->outputs, match_.outputs);
    return match_;
  }

  // After `compare`. A key that has come to name another tensor breaks every caller.
  void compareKeys(const std::string& title, const std::vector<Signature::Port>& a,
                   const std::vector<Signature::Port>& b) {
    std::map<std::string, ValueId> inB;
    for (const Signature::Port& port : b) inB[port.key] = port.value;
    for (const Signature::Port& port : a) {
      const auto other = inB.extract(port.key);
      other ? compareEdge(title + port.key, port.value, other.mapped())
            : add(Kind::Removed, title + port.key, "key", "");
    }
    for (const auto& [key, value] : inB) add(Kind::Added, title + key, "", "key");
  }

 private:
  void add(Kind kind, std::string subject, std::string before, std::string after, std::string remark = "") {
    const bool isWanted = kind == Kind::Attribute ? options_.attributes
                          : kind == Kind::Shape   ? options_.shapes
                          : kind == Kind::Weight  ? options_.weights
                                                  : options_.nodes;
    if (!isWanted) return;
    diff_.changes.push_back({kind,
                             {a_.id, at_.first},
                             {b_.id, at_.second},
                             std::move(subject),
                             std::move(before),
                             std::move(after),
                             std::move(remark)});
  }

  void comparePorts(const std::string& title, const std::vector<ValueId>& a, const std::vector<ValueId>& b,
                    const GraphMatch::Partners& partners) {
    for (size_t i = 0; i < a.size(); ++i) {
      const std::string subject = title + " " + a_.nameOf(a[i]);
      if (partners.ofA[i] == noId) {
        add(Kind::Removed, subject, a_.typeOf(a[i]).toString(), "");
        continue;
      }
      const ValueId other = b[partners.ofA[i]];
      compareEdge(subject, a[i], other);
      compareTypes(subject, a[i], other);
    }
    for (size_t k = 0; k < b.size(); ++k) {
      if (partners.ofB[k] == noId)
        add(Kind::Added, title + " " + b_.nameOf(b[k]), "", b_.typeOf(b[k]).toString());
    }
  }

  void compareNodes() {
    const Node& a = a_.graph->nodes[at_.first];
    const Node& b = b_.graph->nodes[at_.second];
    ++diff_.matchedNodes;
    if (stableName(*a_.graph, at_.first) != stableName(*b_.graph, at_.second))
      diff_.renamings.push_back({{a_.id, at_.first}, {b_.id, at_.second}});
    if (opName(a) != opName(b)) {
      add(Kind::Op, "", opName(a), opName(b));
    } else if (a.role != Role::Constant ||
               b.role != Role::Constant) {  // A constant's attributes are its weight.
      compareAttributes(a, b);
    }
    if (a.version != b.version && reportedDomains_.insert(a.domain).second && a.domain == b.domain) {
      add(Kind::Attribute, "operator set", std::to_string(a.version), std::to_string(b.version),
          "also for later nodes");
    }
    const auto at = [](const std::vector<ValueId>& values, size_t i) {
      return i < values.size() ? values[i] : noId;
    };
    bool inheritsShapes = false;
    for (size_t i = 0; i < std::max(a.inputs.size(), b.inputs.size()); ++i) {
      const ValueId x = at(a.inputs, i);
      const ValueId y = at(b.inputs, i);
      compareEdge(fmt::format("input {}", i), x, y);
      inheritsShapes = inheritsShapes || (x != noId && y != noId && !a_.value(x).weight &&
                                          !sameType(a_.typeOf(x), b_.typeOf(y)));
    }
    compareControlInputs(a, b);
    if (a.outputs.size() != b.outputs.size())
      add(Kind::Op, "outputs", std::to_string(a.outputs.size()), std::to_string(b.outputs.size()));
    for (size_t i = 0; i < std::min(a.outputs.size(), b.outputs.size()); ++i) {
      if (a.outputs[i] == noId || b.outputs[i] == noId) continue;
      compareContents(a.outputs[i], b.outputs[i]);
      if (!inheritsShapes && !a_.value(a.outputs[i]).weight && !inputPartners_.contains(a.outputs[i])) {
        compareTypes(fmt::format("output {}", i), a.outputs[i], b.outputs[i]);
      }
    }
  }

  void compareAttributes(const Node& a, const Node& b) {
    if (!options_.attributes) return;
    std::set<std::string> names;
    for (const Node* node : {&a, &b}) {
      for (const Attribute& attribute : node->attributes) names.insert(attribute.name);
    }
    names.erase("_class");  // It only repeats the names of nodes.
    if (a.role == Role::Input || a.role == Role::Variable)
      names.erase("shape");  // It is compared as a shape.
    const auto text = [](const AttributeValue* value) {
      return value == nullptr ? "none" : printable(toString(*value), 200);
    };
    for (const std::string& name : names) {
      const AttributeValue* x = effectiveAttribute(a, name);
      const AttributeValue* y = effectiveAttribute(b, name);
      if (x != nullptr && y != nullptr && sameAttribute(*x, *y)) {
        if (std::holds_alternative<std::monostate>(*x) && !name.starts_with('_') && !isOneFile_())
          add(Kind::Attribute, name, "?", "?", "opscope cannot read it, so it may differ");
        continue;
      }
      add(Kind::Attribute, name, text(x), text(y), text(x) == text(y) ? "the contents differ" : "");
    }
  }

  void compareControlInputs(const Node& a, const Node& b) {
    std::set<NodeId> expected;
    std::set<NodeId> found;
    for (const NodeId other : a.controlInputs) expected.insert(match_.nodes.ofA[other]);
    for (const NodeId other : b.controlInputs) found.insert(match_.nodes.ofB[other] == noId ? noId : other);
    for (const NodeId other : expected) {
      if (other != noId && !found.contains(other))
        add(Kind::Input, "control input", a_.graph->nodeName(match_.nodes.ofB[other]), "none");
    }
    for (const NodeId other : found) {
      if (other != noId && !expected.contains(other))
        add(Kind::Input, "control input", "none", b_.graph->nodeName(other));
    }
  }

  // An edge from a node that was added or removed needs no line of its own.
  bool isRewired(ValueId x, ValueId y) const {
    if (x == noId || y == noId) return x != y;
    const NodeId a = a_.value(x).producer;
    const NodeId b = b_.value(y).producer;
    if ((a != noId && match_.nodes.ofA[a] == noId) || (b != noId && match_.nodes.ofB[b] == noId))
      return false;
    if (a == noId && b == noId) {
      const auto input = inputPartners_.find(x);
      const bool areStored = a_.value(x).weight && b_.value(y).weight;
      return !areStored &&
             (input != inputPartners_.end() ? input->second != y
                                            : a_.value(x).absence.empty() || b_.value(y).absence.empty());
    }
    if (a == noId || b == noId || match_.nodes.ofA[a] != b) return true;
    const auto portOf = [](const Node& node, ValueId value) {
      return std::find(node.outputs.begin(), node.outputs.end(), value) - node.outputs.begin();
    };
    return portOf(a_.graph->nodes[a], x) != portOf(b_.graph->nodes[b], y);
  }

  void compareEdge(const std::string& subject, ValueId x, ValueId y) {
    if (isRewired(x, y)) return add(Kind::Input, subject, a_.nameOf(x), b_.nameOf(y));
    if (x != noId && a_.value(x).producer == noId && b_.value(y).producer == noId) compareContents(x, y);
  }

  void compareTypes(const std::string& subject, ValueId x, ValueId y) {
    if (!sameType(a_.typeOf(x), b_.typeOf(y)))
      add(Kind::Shape, subject, a_.typeOf(x).toString(), b_.typeOf(y).toString());
  }

  // What the file stores for a tensor: its quantization and its weight.
  void compareContents(ValueId x, ValueId y) {
    if (!comparedContents_.emplace(x, y).second) return;
    const ValueInfo& a = a_.value(x);
    const ValueInfo& b = b_.value(y);
    const std::string name = a_.nameOf(x);
    if (a.quantization != b.quantization) {
      const auto text = [](const Quantization& q) { return q.empty() ? "none" : q.toString(); };
      add(a.weight ? Kind::Weight : Kind::Attribute, "quantization of " + name, text(a.quantization),
          text(b.quantization));
    }
    if (a.weight.has_value() != b.weight.has_value()) {
      const auto text = [](const ValueInfo& value) {
        return value.weight ? value.weight->type().toString() : "none";
      };
      add(Kind::Weight, name, text(a), text(b));
    }
    if (!a.weight || !b.weight) return;
    const std::string type = a.weight->type().toString();
    if (a.weight->type() != b.weight->type())
      return add(options_.shapes ? Kind::Shape : Kind::Weight, name, type, b.weight->type().toString());
    if (!options_.weights) return;
    const std::string difference = withContext(
        "weight " + inQuotes(name), [&] { return describeDifference(a.weight.value(), b.weight.value()); });
    if (!difference.empty()) add(Kind::Weight, name, "", "", difference);
  }

  GraphSide a_;
  GraphSide b_;
  const StructureOptions& options_;
  const Task& task_;
  StructureDiff& diff_;
  std::function<bool()> isOneFile_;
  GraphMatch match_;
  std::map<ValueId, ValueId> inputPartners_;
  std::set<std::pair<ValueId, ValueId>> comparedContents_;
  std::set<std::string> reportedDomains_;
  std::pair<NodeId, NodeId> at_ = {noId, noId};  // The nodes that `add` speaks of.
};

// Pairs the main graphs, then the graphs that paired nodes call, then the rest by name.
class ModelComparer {
 public:
  ModelComparer(const Model& a, const Model& b, const StructureOptions& options, const Task& task)
      : a_(a), b_(b), options_(options), task_(task), pairedA_(a.graphs.size()), pairedB_(b.graphs.size()) {}

  StructureDiff compare() {
    compareFrom(0, 0);
    for (const Signature& a : a_.signatures) {
      for (const Signature& b : b_.signatures) {
        if (a.name == b.name) compareFrom(a.graph, b.graph);
      }
    }
    std::map<std::string, int> sides;  // -1 for a signature that only A has, and 1 for one of B's alone.
    for (const Signature& a : a_.signatures) --sides[a.name];
    for (const Signature& b : b_.signatures) ++sides[b.name];
    for (const auto& [name, side] : sides) {
      if (side < 0 && options_.nodes)
        diff_.changes.push_back({.kind = Kind::Removed, .a = {0}, .subject = name, .before = "signature"});
      if (side > 0 && options_.nodes)
        diff_.changes.push_back({.kind = Kind::Added, .b = {0}, .subject = name, .after = "signature"});
    }
    std::multimap<std::string_view, GraphId> byName;
    for (GraphId id = 0; id < std::ssize(b_.graphs); ++id) byName.emplace(b_.graphs[id].name, id);
    for (GraphId id = 0; id < std::ssize(a_.graphs); ++id) {
      for (auto [entry, end] = byName.equal_range(a_.graphs[id].name); entry != end && !pairedA_[id];
           ++entry) {
        if (!pairedB_[entry->second]) compareFrom(id, entry->second);
      }
    }
    const auto size = [](const Graph& graph) { return fmt::format("graph of {} nodes", graph.nodes.size()); };
    for (GraphId id = 0; id < std::ssize(a_.graphs) && options_.nodes; ++id) {
      if (!pairedA_[id])
        diff_.changes.push_back({.kind = Kind::Removed, .a = {id}, .before = size(a_.graphs[id])});
    }
    for (GraphId id = 0; id < std::ssize(b_.graphs) && options_.nodes; ++id) {
      if (!pairedB_[id])
        diff_.changes.push_back({.kind = Kind::Added, .b = {id}, .after = size(b_.graphs[id])});
    }
    return std::move(diff_);
  }

 private:
  bool isOneFile() {
    if (!isOneFile_)
      isOneFile_ = a_.file && b_.file && a_.file->size() == b_.file->size() &&
                   a_.file->read(a_.file->bytes()) == b_.file->read(b_.file->bytes());
    return *isOneFile_;
  }

  void compareFrom(GraphId rootA, GraphId rootB) {
    if (compared_.contains({rootA, rootB})) return;
    const Inference shapesA = options_.shapes ? inferShapes(a_, rootA, {}, task_) : Inference();
    const Inference shapesB = options_.shapes ? inferShapes(b_, rootB, {}, task_) : Inference();
    std::deque<GraphPair> pending = {{{rootA, &a_.graphs[rootA], options_.shapes ? &shapesA : nullptr},
                                      {rootB, &b_.graphs[rootB], options_.shapes ? &shapesB : nullptr}}};
    for (; !pending.empty(); pending.pop_front()) {
      const GraphPair pair = pending.front();
      if (!compared_.emplace(pair.a.id, pair.b.id).second) continue;
      pairedA_[pair.a.id] = pairedB_[pair.b.id] = true;
      GraphComparer comparer(pair, options_, task_, diff_, [this] { return isOneFile(); });
      const std::vector<NodeId> partners = comparer.compare().nodes.ofA;
      for (const Signature& a : a_.signatures) {
        for (const Signature& b : b_.signatures) {
          if (a.name != b.name || a.graph != pair.a.id || b.graph != pair.b.id) continue;
          comparer.compareKeys(a.name + " input ", a.inputs, b.inputs);
          comparer.compareKeys(a.name + " output ", a.outputs, b.outputs);
        }
      }
      for (NodeId id = 0; id < std::ssize(partners); ++id) {
        if (partners[id] == noId) continue;
        const auto inB = calledByAttribute(pair.b.graph->nodes[partners[id]]);
        for (const auto& [attribute, called] : calledByAttribute(pair.a.graph->nodes[id])) {
          if (!inB.contains(attribute)) continue;
          pending.push_back(
              {pair.a.calledBy(id, called, a_), pair.b.calledBy(partners[id], inB.at(attribute), b_), true});
        }
      }
    }
  }

  // By the attribute's name and the position in it, since files order attributes as they like.
  static std::map<std::pair<std::string_view, size_t>, GraphId> calledByAttribute(const Node& node) {
    std::map<std::pair<std::string_view, size_t>, GraphId> called;
    for (const Attribute& attribute : node.attributes) {
      std::span<const GraphRef> graphs;
      if (const auto* one = std::get_if<GraphRef>(&attribute.value)) graphs = {one, 1};
      if (const auto* many = std::get_if<std::vector<GraphRef>>(&attribute.value)) graphs = *many;
      for (size_t i = 0; i < graphs.size(); ++i) {
        if (graphs[i].graph != noId) called[{attribute.name, i}] = graphs[i].graph;
      }
    }
    return called;
  }

  const Model& a_;
  const Model& b_;
  const StructureOptions& options_;
  const Task& task_;
  std::vector<bool> pairedA_;
  std::vector<bool> pairedB_;
  std::set<std::pair<GraphId, GraphId>> compared_;
  std::optional<bool> isOneFile_;
  StructureDiff diff_;
};

}  // namespace

std::string detailOf(const StructureChange& change) {
  const std::string arrow = change.before.empty() || change.after.empty() ? "" : " -> ";
  std::string text = change.before + arrow + change.after;
  if (!change.remark.empty()) text += (text.empty() ? "" : "; ") + change.remark;
  return change.subject.empty() ? text : change.subject + ": " + text;
}

std::string_view kindName(Kind kind) {
  static constexpr std::array names = {"removed", "added", "op", "input", "attribute", "shape", "weight"};
  return names[static_cast<size_t>(kind)];
}

StructureDiff compareStructure(const Model& a, const Model& b, const StructureOptions& options,
                               const Task& task) {
  if (a.formatId != b.formatId) {
    unsupported("{} and {} have different ops, so only their numbers can be compared", a.formatName,
                b.formatName);
  }
  return ModelComparer(a, b, options, task).compare();
}

}  // namespace opscope
