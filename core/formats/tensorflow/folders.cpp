#include "formats/tensorflow/folders.h"

#include <algorithm>
#include <filesystem>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "formats/tensorflow/checkpoint_names.h"
#include "formats/tensorflow/event_file.h"

namespace opscope::tensorflow {
namespace {

namespace fs = std::filesystem;

// Deep enough for "logs/RUN/train" and "export/NAME/VERSION".
constexpr int maxFolderDepth = 3;

bool isFile(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

bool logsGraph(const fs::path& path) {
  try {
    return findLoggedGraph(*MappedFile::open(path)).message.has_value();
  } catch (const Error&) {
    return false;
  }
}

// The latest file with that extension, where they are of one series.
std::string onlySeriesIn(const fs::path& folder, const std::string& extension) {
  std::vector<std::string> prefixes = prefixesBeside(folder / "checkpoint", extension);
  if (prefixes.empty()) return "";
  if (!latestOfOneSeries(prefixes).empty()) return folder / (prefixes[0] + extension);
  const auto other = std::ranges::find_if(
      prefixes, [&](const std::string& prefix) { return seriesOf(prefix) != seriesOf(prefixes[0]); });
  malformed(
      "the folder holds several checkpoints, and no file 'checkpoint' says which is meant; name one, such as "
      "{} or {}",
      inQuotes((folder / prefixes[0]).native()), inQuotes((folder / *other).native()));
}

std::string fileDirectlyIn(const fs::path& folder, const std::vector<fs::path>& entries) {
  for (const char* name : {"saved_model.pb", "saved_model.pbtxt"}) {
    if (isFile(folder / name)) return folder / name;
  }
  const std::string latest = latestCheckpointBeside(folder / "checkpoint");
  const fs::path index = folder / (latest + ".index");
  if (isFile(folder / (latest + ".meta"))) return folder / (latest + ".meta");
  // An earlier .meta file would bring its own, older variables.
  if (isFile(index) && !metaGraphFor(index, latest).empty()) return index;
  if (std::string graph = onlySeriesIn(folder, ".meta"); !graph.empty()) return graph;
  if (isFile(folder / "graph.pbtxt")) return folder / "graph.pbtxt";
  for (const fs::path& path : entries) {
    if (path.filename().native().find("tfevents") != std::string::npos && logsGraph(path)) return path;
  }
  return isFile(index) ? index.native() : onlySeriesIn(folder, ".index");
}

}  // namespace

std::string fileInFolder(const std::string& folder) {
  std::vector<fs::path> level = {folder};
  for (int depth = 0; depth <= maxFolderDepth; ++depth) {
    std::vector<fs::path> below;
    for (const fs::path& current : level) {
      const std::vector<fs::path> entries = newestFirst(current);
      if (std::string file = fileDirectlyIn(current, entries); !file.empty()) return file;
      std::error_code ignored;
      for (const fs::path& entry : entries) {
        if (fs::is_directory(fs::symlink_status(entry, ignored))) below.push_back(entry);
      }
    }
    level = std::move(below);
  }
  return "";
}

std::vector<fs::path> newestFirst(const fs::path& folder) {
  std::vector<fs::path> paths;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error)) {
    paths.push_back(entry->path());
  }
  std::sort(paths.begin(), paths.end(), [](const fs::path& a, const fs::path& b) {
    const auto key = [](const std::string& text) {
      const size_t lastDigit = std::min(text.find_last_of("0123456789"), text.size());
      return std::pair(lastDigit, std::string_view(text));
    };
    return key(a.native()) > key(b.native());
  });
  return paths;
}

std::string stemOf(const std::string& path) { return fs::path(path).stem(); }

bool existsBeside(const std::string& path, const std::string& name) {
  return isFile(fs::path(path).parent_path() / name);
}

}  // namespace opscope::tensorflow
