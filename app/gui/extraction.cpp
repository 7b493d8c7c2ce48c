#include "gui/extraction.h"

#include "analysis/extract/extract.h"
#include "base/text.h"

namespace opscope::gui {
namespace {

std::vector<NodeRef> nodesIn(const diagram::GroupTree& tree, const std::vector<Target>& selection) {
  std::vector<NodeRef> nodes;
  for (const Target& target : selection) {
    if (const auto* node = std::get_if<NodeRef>(&target)) nodes.push_back(*node);
    const auto* group = std::get_if<GroupRef>(&target);
    if (group == nullptr) continue;
    for (const diagram::ItemId item : tree.itemsIn(group->group)) {
      if (const std::optional<NodeRef> node = tree.nodeRef(item)) nodes.push_back(*node);
    }
  }
  return nodes;
}

}  // namespace

std::vector<std::string> extractSelection(const Document& document, const std::vector<Target>& selection,
                                          const RunSetup& setup, const std::string& path, const Task& task) {
  std::vector<std::string> notes;
  ExtractRequest request{.model = document.model,
                         .run = setup.load(notes),
                         .selection = nodesIn(*document.tree, selection),
                         .path = path,
                         .withData = true};
  if (request.selection.empty()) request.to = document.resultsOf(selection);
  for (const RunSetup::Feed& feed : setup.feeds) {
    if (!feed.source.path.empty()) request.filesInUse.push_back(feed.source.path);
  }
  const Extraction part = extractPart(request, task);
  std::vector<std::string> lines = {fmt::format("Wrote {} nodes to {}.", part.nodes, printable(path))};
  if (!part.inputsFile.empty()) lines.push_back("Its inputs are in " + printable(part.inputsFile) + ".");
  if (!part.expectedFile.empty())
    lines.push_back("Its expected outputs are in " + printable(part.expectedFile) + ".");
  lines.insert(lines.end(), notes.begin(), notes.end());
  lines.insert(lines.end(), part.notes.begin(), part.notes.end());
  return lines;
}

}  // namespace opscope::gui
