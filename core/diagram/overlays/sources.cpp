#include <iconv.h>

#include <unordered_map>

#include "base/error.h"
#include "base/mapped_file.h"
#include "base/text.h"
#include "diagram/overlays/readers.h"

namespace opscope::diagram {
namespace {

constexpr size_t largestFile = size_t{1} << 30;
constexpr size_t unmatchedShown = 3;

// Excel's "Unicode text" and PowerShell's redirection are UTF-16.
std::string fromUtf16(std::string text) {
  std::string result(2 * text.size(), '\0');
  char* in = text.data();
  char* out = result.data();
  size_t inLeft = text.size();
  size_t outLeft = result.size();
  iconv_t converter = iconv_open("UTF-8", "UTF-16");
  iconv(converter, &in, &inLeft, &out, &outLeft);
  iconv_close(converter);
  if (inLeft > 0) malformed("it starts as UTF-16 text, but is not");
  result.resize(result.size() - outLeft);
  return result;
}

std::string plainText(const MappedFile& file) {
  if (file.size() > largestFile) overLimit("an overlay may have at most {}", formatBytes(largestFile));
  std::string text = file.read(file.bytes());
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) text = fromUtf16(std::move(text));
  if (text.find('\0') != std::string::npos) malformed("it is not a text file");
  if (text.find('\n') == std::string::npos) std::replace(text.begin(), text.end(), '\r', '\n');
  std::erase(text, '\r');
  return std::string(withoutByteOrderMark(text));
}

// A row of a table may start with a bracket too, as TFLite's names do.
bool looksLikeJson(std::string_view text) {
  text = trimmed(text);
  return text.starts_with('{') || (text.starts_with('[') && trimmed(text.substr(1)).starts_with('{'));
}

// The nodes of a tree by every name that another tool may know them by. The first to claim a name keeps it.
class NameIndex {
 public:
  explicit NameIndex(const GroupTree& tree) : tree_(tree) {
    for (const bool qualified : {true, false}) {
      for (ScopeId scope = qualified ? 0 : 1; scope < std::ssize(tree.instances); ++scope) {
        addScope(scope, qualified ? scopePrefix(*tree.model, tree.instances[scope].scope) : "");
      }
    }
  }

  std::optional<NodeRef> find(const std::vector<std::string>& names) const {
    for (const std::string& name : names) {
      const auto found = nodes_.find(name);
      if (found != nodes_.end())
        return NodeRef{tree_.instances[found->second.first].scope, found->second.second};
    }
    return std::nullopt;
  }

 private:
  void addScope(ScopeId scope, const std::string& prefix) {
    const Graph& graph = tree_.graphOf(scope);
    const auto add = [&](const std::string& name, NodeId node) {
      if (!name.empty()) nodes_.try_emplace(prefix + name, scope, node);
    };
    for (NodeId node = 0; node < std::ssize(graph.nodes); ++node) add(graph.nodes[node].name, node);
    for (ValueId value = 0; value < std::ssize(graph.values); ++value) {
      // A weight that no node gives stands for its user.
      const ItemId item = tree_.instances[scope].itemOfValue[value];
      const NodeId user = item != noId && tree_.nodeOf(item) != nullptr ? tree_.items[item].id : noId;
      const NodeId node = graph.values[value].producer != noId ? graph.values[value].producer : user;
      if (node != noId) add(graph.valueName(value), node);
    }
    // ONNX Runtime calls a nameless node by its op and its position among those that are not constants.
    int32_t position = 0;
    for (NodeId node = 0; node < std::ssize(graph.nodes); ++node) {
      const Node& info = graph.nodes[node];
      if (info.op == "Constant") continue;
      if (info.name.empty()) add(info.op + "_" + std::to_string(position), node);
      ++position;
    }
  }

  const GroupTree& tree_;
  std::unordered_map<std::string, std::pair<ScopeId, NodeId>> nodes_;
};

void dropEnclosingCalls(std::vector<Overlay::Entry>& entries) {
  std::set<NodeRef> enclosing;
  for (const Overlay::Entry& entry : entries) {
    Scope outer = {entry.node.scope.root, {}};
    for (const Call& call : entry.node.scope.calls) {
      enclosing.insert({outer, call.node});
      outer.calls.push_back(call);
    }
  }
  std::erase_if(entries, [&](const Overlay::Entry& entry) { return enclosing.contains(entry.node); });
}

}  // namespace

Overlay parametersOverlay(const GroupTree& tree) {
  Overlay overlay = {.title = "Parameters", .unit = Overlay::Unit::Count};
  std::set<const ValueInfo*> counted;
  // What is set aside comes last.
  for (const ItemId item : tree.itemsIn(rootGroup)) {
    const double parameters = tree.parametersOf(item, counted);
    if (parameters > 0) overlay.entries.push_back({*tree.nodeRef(item), parameters});
  }
  return overlay;
}

Overlay flopsOverlay(const GroupTree& tree, const Inference& inference) {
  Overlay overlay = {.title = "FLOPs", .unit = Overlay::Unit::Count};
  for (const Instance& instance : tree.instances) {
    const Inference* known = inference.find(instance.scope);
    for (NodeId node = 0; known != nullptr && node < std::ssize(known->flops); ++node) {
      const NodeRef ref = {instance.scope, node};
      const Role role = nodeAt(*tree.model, ref).role;
      if (known->flops[node] > 0 && role != Role::Initializer && role != Role::Plumbing)
        overlay.entries.push_back({ref, known->flops[node]});
    }
  }
  return overlay;
}

OverlayFile readOverlayFile(const std::string& path) {
  return withContext(printable(path), [&] {
    const std::string text = plainText(*MappedFile::open(path));
    OverlayFile file = looksLikeJson(text) ? readJsonOverlay(text) : readTextOverlay(text);
    if (file.records.empty())
      malformed(
          "it has no names with values: it is not node data, a profile, a listing of groups or two columns");
    if (file.overlay.title.empty()) file.overlay.title = path.substr(path.rfind('/') + 1);
    return file;
  });
}

Overlay matchOverlay(const OverlayFile& file, const GroupTree& tree) {
  const NameIndex index(tree);
  Overlay overlay = file.overlay;
  for (const OverlayFile::Record& record : file.records) {
    if (std::optional<NodeRef> node = index.find(record.names)) {
      overlay.entries.emplace_back(record.entry).node = std::move(*node);
    } else {
      overlay.unmatched.push_back(record.names.front());
    }
  }
  if (overlay.entries.empty()) malformed("{}; it may be for another model", describeUnmatched(overlay));
  if (file.callsIncludeBodies) dropEnclosingCalls(overlay.entries);
  return overlay;
}

std::string describeUnmatched(const Overlay& overlay) {
  const size_t count = overlay.unmatched.size();
  if (count == 0) return "";
  std::vector<std::string> names;
  for (size_t i = 0; i < std::min(count, unmatchedShown); ++i)
    names.push_back(inQuotes(overlay.unmatched[i]));
  return fmt::format("{} of the overlay's names match{} nothing: {}{}", count, count == 1 ? "es" : "",
                     joined(names, ", "), count > unmatchedShown ? ", …" : "");
}

std::string groupsTitle(size_t groups) { return fmt::format("{} groups; fused nodes are coloured", groups); }

}  // namespace opscope::diagram
