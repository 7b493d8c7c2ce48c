#include "formats/tensorflow/folders.h"

#include <algorithm>

#include "base/text.h"
#include "formats/tensorflow/checkpoint_names.h"
#include "formats/tensorflow/event_file.h"

namespace opscope::tensorflow {
namespace {

// Deep enough for "logs/RUN/train" and "export/NAME/VERSION".
constexpr int maxFolderDepth = 3;

bool logsGraph(const Folder& folder, const std::string& name) {
  try {
    return findLoggedGraph(*folder.aroundFile(name).open(name)).message.has_value();
  } catch (const Error&) {
    return false;
  }
}

// The latest file with that extension, where they are of one series.
std::string onlySeriesIn(const Folder& folder, const std::string& extension) {
  std::vector<std::string> prefixes = prefixesIn(folder, extension);
  if (prefixes.empty()) return "";
  if (!latestOfOneSeries(prefixes).empty()) return prefixes[0] + extension;
  const auto other = std::ranges::find_if(
      prefixes, [&](const std::string& prefix) { return seriesOf(prefix) != seriesOf(prefixes[0]); });
  malformed(
      "the folder holds several checkpoints, and no file 'checkpoint' says which is meant; {}name one, such "
      "as {} or {}",
      folder.isInArchive() ? "unpack it and " : "", inQuotes(folder.pathOf(prefixes[0])),
      inQuotes(folder.pathOf(*other)));
}

std::string fileDirectlyIn(const Folder& folder) {
  for (const char* name : {"saved_model.pb", "saved_model.pbtxt"}) {
    if (folder.has(name)) return name;
  }
  const std::string latest = latestCheckpointIn(folder.aroundFile("checkpoint"));
  std::string index = latest + ".index";
  if (folder.has(latest + ".meta")) return latest + ".meta";
  // An earlier .meta file would bring its own, older variables.
  if (folder.has(index) && !metaGraphFor(folder, latest).empty()) return index;
  if (std::string graph = onlySeriesIn(folder, ".meta"); !graph.empty()) return graph;
  if (folder.has("graph.pbtxt")) return "graph.pbtxt";
  for (const std::string& name : newestFirst(folder.files())) {
    if (name.find("tfevents") != std::string::npos && logsGraph(folder, name)) return name;
  }
  return folder.has(index) ? index : onlySeriesIn(folder, ".index");
}

}  // namespace

std::string fileInFolder(const Folder& folder) {
  std::vector<std::filesystem::path> level = {""};
  for (int depth = 0; depth <= maxFolderDepth; ++depth) {
    std::vector<std::filesystem::path> below;
    for (const std::filesystem::path& way : level) {
      const Folder current = folder.below(way);
      if (const std::string file = fileDirectlyIn(current); !file.empty()) return way / file;
      for (const std::string& name : newestFirst(current.folders())) below.push_back(way / name);
    }
    level = std::move(below);
  }
  return "";
}

bool isPieceOfModel(const Folder& folder, const std::string& name) {
  const std::string extension = folder.has("saved_model.pb") ? ".pb" : ".pbtxt";
  if (folder.has("saved_model" + extension) && (name == "variables" || name.ends_with(extension)))
    return true;
  return name.ends_with(".index") && folder.has(stemOf(name) + ".meta");
}

std::vector<std::string> newestFirst(std::vector<std::string> names) {
  std::ranges::sort(names, std::greater(), [](const std::string& name) {
    return std::pair(std::min(name.find_last_of("0123456789"), name.size()), std::string_view(name));
  });
  return names;
}

std::string stemOf(const std::string& name) { return std::filesystem::path(name).stem(); }

}  // namespace opscope::tensorflow
