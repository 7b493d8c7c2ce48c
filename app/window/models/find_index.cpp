#include "window/models/find_index.h"

#include <fmt/core.h>

#include <QString>
#include <QStringList>
#include <algorithm>
#include <array>
#include <set>

#include "base/text.h"
#include "model/call_tree.h"
#include "model/traceback.h"

namespace opscope::gui {
namespace {

// One spelling for what people type in several ways: "1×3" as "1x3", and "[1, 3]" as "[1,3]".
QString normalized(std::string_view text) {
  return QString::fromUtf8(text.data(), std::ssize(text))
      .toCaseFolded()
      .replace(u'×', u'x')
      .replace(", ", ",");
}

std::string searchable(std::string_view text) { return normalized(text).toStdString(); }

std::string typeWords(const TensorType& type) {
  if (type.dtype == DType::Unknown && !type.shape) return "";
  std::vector<std::string> sizes;
  for (const Dim dim : type.shape.value_or(Dims())) sizes.push_back(dim.toString());
  return type.toString() + "\n" + joined(sizes, "x") + "\n";
}

std::string detailsOf(const Document& document, const NodeRef& ref) {
  const Graph& graph = document.model->graphs[ref.scope.graph()];
  const Node& node = graph.nodes[ref.node];
  std::string text = node.domain + "\n";
  if (node.origin) {
    text += moduleLabel(*document.model, ref) + "\n";
    if (const std::optional<SourceLine> line = sourceLineOf(node.origin->traceback))
      text += fmt::format("{}:{}\n", line->file.substr(line->file.find_last_of("/\\") + 1), line->line);
  }
  for (const TensorRef& output : outputsOf(*document.model, ref)) {
    text += graph.valueName(output.value) + "\n" + typeWords(document.typeOf(output));
  }
  for (const Attribute& attribute : node.attributes) {
    // TensorFlow's private attributes repeat other nodes' names and stale shapes.
    if (!attribute.name.starts_with('_')) text += attribute.name + "=" + toString(attribute.value) + "\n";
  }
  return text;
}

bool holds(const std::string& text, const std::string& word) { return text.find(word) != std::string::npos; }

}  // namespace

FindIndex::FindIndex(DocumentPtr document) : document_(std::move(document)) {
  const std::vector<diagram::ModulePlace>& modules = document_->tree->modules;
  for (int32_t id = 0; id < std::ssize(modules); ++id) {
    const ModuleCall& module = modules[id].module;
    items_.push_back({0, id, Kind::Module, searchable(callName(module)),
                      searchable(shortClassName(module.className)) + "\n"});
  }
  for (int32_t scope = 0; scope < std::ssize(document_->scopes); ++scope) addScope(scope);
}

void FindIndex::addScope(int32_t index) {
  const Scope& scope = document_->scopes[index];
  const Graph& graph = document_->model->graphs[scope.graph()];
  const std::string prefix = scopePrefix(*document_->model, scope);
  for (NodeId id = 0; id < std::ssize(graph.nodes); ++id) {
    const Node& node = graph.nodes[id];
    items_.push_back({index, id, Kind::Node, searchable(prefix + graph.nodeName(id)),
                      searchable(node.op + "\n" + node.fusedActivation),
                      searchable(detailsOf(*document_, {scope, id}))});
  }
  for (ValueId id = 0; id < std::ssize(graph.values); ++id) {
    if (graph.values[id].producer != noId) continue;
    items_.push_back({index, id, Kind::Value, searchable(prefix + graph.valueName(id)), "",
                      searchable(typeWords(document_->typeOf({scope, id})))});
  }
}

Target FindIndex::targetOf(const Item& item) const {
  if (item.kind == Kind::Module) {
    const diagram::ModulePlace& place = document_->tree->modules[item.id];
    return place.group != noId ? document_->targetOfGroup(place.group) : document_->targetOfItem(place.item);
  }
  const Scope& scope = document_->scopes[item.scope];
  return item.kind == Kind::Node ? Target(NodeRef{scope, item.id}) : Target(TensorRef{scope, item.id});
}

std::vector<Target> FindIndex::find(std::string_view query, const Task& task) const {
  const QString whole = normalized(query).simplified();
  const std::string wholeName = whole.toStdString();
  std::vector<std::string> words;
  for (const QString& word : whole.split(u' ', Qt::SkipEmptyParts)) words.push_back(word.toStdString());

  enum Rank : uint8_t { WholeName, WholeOp, NameOrOp, Details, Ranks };
  std::array<std::vector<Target>, Ranks> ranked;
  for (const Item& item : items_) {
    task.throwIfCancelled();
    Rank rank = item.name == wholeName                  ? WholeName
                : item.op.starts_with(wholeName + "\n") ? WholeOp
                                                        : NameOrOp;
    const bool matches = std::all_of(words.begin(), words.end(), [&](const std::string& word) {
      if (holds(item.name, word) || holds(item.op, word)) return true;
      rank = Details;
      return holds(item.details, word);
    });
    if (matches) ranked[rank].push_back(targetOf(item));
  }
  std::vector<Target> found;
  std::set<Target> seen;  // A module of one node is that node.
  for (const std::vector<Target>& targets : ranked) {
    for (const Target& target : targets) {
      if (document_->tree->modules.empty() || seen.insert(target).second) found.push_back(target);
    }
  }
  return found;
}

}  // namespace opscope::gui
