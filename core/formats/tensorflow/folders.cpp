#include "formats/tensorflow/folders.h"

#include <algorithm>
#include <filesystem>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "formats/protobuf/text_format.h"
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

// Names end in a step or a time, so of two that are otherwise alike the longer or greater one is newer.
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

bool logsGraph(const fs::path& path) {
  try {
    return findLoggedGraph(*MappedFile::open(path)).message.has_value();
  } catch (const Error&) {
    return false;
  }
}

std::string fileDirectlyIn(const fs::path& folder, const std::vector<fs::path>& entries) {
  const std::string latest = latestCheckpointBeside(folder / "checkpoint");
  const auto first = [&](const auto& test) {
    const auto found = std::find_if(entries.begin(), entries.end(), test);
    return found == entries.end() ? fs::path() : *found;
  };
  const auto withExtension = [&](std::string_view extension) {
    return first([&](const fs::path& path) { return lowerExtension(path) == extension; });
  };
  for (const fs::path& path : {folder / "saved_model.pb", folder / "saved_model.pbtxt",
                               folder / (latest + ".meta"), withExtension(".meta"), folder / "graph.pbtxt"}) {
    if (isFile(path)) return path;
  }
  const fs::path log = first([](const fs::path& path) {
    return path.filename().native().find("tfevents") != std::string::npos && logsGraph(path);
  });
  for (const fs::path& path : {log, folder / (latest + ".index"), withExtension(".index")}) {
    if (isFile(path)) return path;
  }
  return "";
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

std::string latestCheckpointIn(std::string_view stateText) {
  const std::string state = wire::encodeText(stateText, "tensorflow", "CheckpointState").data;
  const std::string_view path = wire::Message(asBytes(state)).text(1);
  return std::string(path.substr(path.find_last_of("/\\") + 1));
}

std::string latestCheckpointBeside(const std::string& path) {
  try {
    return latestCheckpointIn(asText(openBeside(path, "checkpoint")->bytes()));
  } catch (const Error&) {
    return "";
  }
}

std::string stemOf(const std::string& path) { return fs::path(path).stem(); }

bool existsBeside(const std::string& path, const std::string& name) {
  return isFile(fs::path(path).parent_path() / name);
}

}  // namespace opscope::tensorflow
