#include "analysis/overlays/readers.h"
#include "base/error.h"
#include "base/text.h"

namespace opscope::diagram {
namespace {

// A row of a table may start with a bracket too, as TFLite's names do.
bool looksLikeJson(std::string_view text) {
  text = trimmed(text);
  return text.starts_with('{') || (text.starts_with('[') && trimmed(text.substr(1)).starts_with('{'));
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

std::string groupsTitle(size_t groups) { return fmt::format("{} groups; fused nodes are coloured", groups); }

}  // namespace opscope::diagram
