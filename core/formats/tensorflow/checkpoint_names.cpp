#include "formats/tensorflow/checkpoint_names.h"

#include <algorithm>

#include "formats/protobuf/text_format.h"
#include "formats/protobuf/wire.h"
#include "formats/tensorflow/folders.h"

namespace opscope::tensorflow {
namespace {

std::string latestOfSeries(const Folder& folder, const std::string& series, std::string_view extension) {
  for (const std::string& prefix : prefixesIn(folder, extension)) {
    if (seriesOf(prefix) == series) return prefix;
  }
  return "";
}

std::string namedByStateFile(const Folder& folder) {
  try {
    return checkpointNamedBy(asText(folder.open("checkpoint")->bytes()));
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

std::vector<std::string> prefixesIn(const Folder& folder, std::string_view extension) {
  std::vector<std::string> prefixes;
  for (const std::filesystem::path name : newestFirst(folder.files())) {
    if (name.extension() == extension) prefixes.push_back(name.stem());
  }
  return prefixes;
}

std::string latestOfOneSeries(const std::vector<std::string>& prefixes) {
  const auto isAlike = [&](const std::string& prefix) { return seriesOf(prefix) == seriesOf(prefixes[0]); };
  return !prefixes.empty() && std::ranges::all_of(prefixes, isAlike) ? prefixes[0] : "";
}

std::string latestCheckpointIn(const Folder& folder) {
  const std::string named = namedByStateFile(folder);
  return named.empty() ? latestOfOneSeries(prefixesIn(folder)) : named;
}

std::string checkpointNamedBy(std::string_view stateText) {
  const std::string state = wire::encodeText(stateText, "tensorflow", "CheckpointState").data;
  const std::string_view path = wire::Message(asBytes(state)).text(1);
  return std::string(path.substr(path.find_last_of("/\\") + 1));
}

std::string metaGraphFor(const Folder& folder, const std::string& prefix) {
  if (folder.has(prefix + ".meta")) return prefix + ".meta";
  if (const std::string earlier = latestOfSeries(folder, seriesOf(prefix), ".meta"); !earlier.empty())
    return earlier + ".meta";
  const std::vector<std::string> all = prefixesIn(folder, ".meta");
  return all.size() == 1 ? all[0] + ".meta" : "";
}

std::string fileOfCheckpoint(const Folder& folder, const std::string& name) {
  if (std::filesystem::path(name).extension().native().starts_with(".data-") &&
      folder.has(stemOf(name) + ".index"))
    return stemOf(name) + ".index";
  if (folder.has(name)) return "";
  if (folder.has(name + ".index")) return name + ".index";
  // A saver is given the series, and adds the step.
  const std::string named = namedByStateFile(folder);
  const std::string latest = seriesOf(named) == name && folder.has(named + ".index")
                                 ? named
                                 : latestOfSeries(folder, name, ".index");
  if (!latest.empty()) return latest + ".index";
  return folder.has(name + ".meta") ? name + ".meta" : "";
}

}  // namespace opscope::tensorflow
