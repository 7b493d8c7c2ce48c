#include "formats/tensorflow/checkpoint_names.h"

#include <algorithm>
#include <filesystem>

#include "base/error.h"
#include "base/files.h"
#include "formats/protobuf/text_format.h"
#include "formats/protobuf/wire.h"
#include "formats/tensorflow/folders.h"

namespace opscope::tensorflow {
namespace {

namespace fs = std::filesystem;

std::string latestOfSeries(const std::string& path, const std::string& series, std::string_view extension) {
  for (const std::string& prefix : prefixesBeside(path, extension)) {
    if (seriesOf(prefix) == series) return prefix;
  }
  return "";
}

std::string namedByStateFile(const std::string& path) {
  try {
    return latestCheckpointIn(asText(openBeside(path, "checkpoint")->bytes()));
  } catch (const Error&) {
    return "";
  }
}

}  // namespace

std::string seriesOf(const std::string& prefix) {
  const size_t dash = prefix.find_last_not_of("0123456789");
  return dash != std::string::npos && dash + 1 < prefix.size() && prefix[dash] == '-' ? prefix.substr(0, dash)
                                                                                      : prefix;
}

std::vector<std::string> prefixesBeside(const std::string& path, std::string_view extension) {
  std::vector<std::string> prefixes;
  for (const fs::path& entry : newestFirst((fs::path(".") / path).parent_path())) {
    if (entry.extension() == extension) prefixes.push_back(entry.stem());
  }
  return prefixes;
}

std::string latestOfOneSeries(const std::vector<std::string>& prefixes) {
  const auto isAlike = [&](const std::string& prefix) { return seriesOf(prefix) == seriesOf(prefixes[0]); };
  return !prefixes.empty() && std::ranges::all_of(prefixes, isAlike) ? prefixes[0] : "";
}

std::string latestCheckpointBeside(const std::string& path) {
  const std::string named = namedByStateFile(path);
  return named.empty() ? latestOfOneSeries(prefixesBeside(path)) : named;
}

std::string latestCheckpointIn(std::string_view stateText) {
  const std::string state = wire::encodeText(stateText, "tensorflow", "CheckpointState").data;
  const std::string_view path = wire::Message(asBytes(state)).text(1);
  return std::string(path.substr(path.find_last_of("/\\") + 1));
}

std::string metaGraphFor(const std::string& path, const std::string& prefix) {
  if (existsBeside(path, prefix + ".meta")) return prefix + ".meta";
  if (const std::string earlier = latestOfSeries(path, seriesOf(prefix), ".meta"); !earlier.empty())
    return earlier + ".meta";
  const std::vector<std::string> all = prefixesBeside(path, ".meta");
  return all.size() == 1 ? all[0] + ".meta" : "";
}

std::string fileOfCheckpoint(const std::string& path) {
  const fs::path given(path);
  const auto beside = [&](const std::string& name) { return (given.parent_path() / name).string(); };
  const std::string name = given.filename();
  if (given.extension().native().starts_with(".data-") && existsBeside(path, stemOf(path) + ".index"))
    return beside(stemOf(path) + ".index");
  std::error_code ignored;
  if (fs::exists(given, ignored)) return path;
  if (existsBeside(path, name + ".index")) return path + ".index";
  // A saver is given the series, and adds the step.
  const std::string named = namedByStateFile(path);
  const std::string latest = seriesOf(named) == name && existsBeside(path, named + ".index")
                                 ? named
                                 : latestOfSeries(path, name, ".index");
  if (!latest.empty()) return beside(latest + ".index");
  return existsBeside(path, name + ".meta") ? path + ".meta" : path;
}

}  // namespace opscope::tensorflow
