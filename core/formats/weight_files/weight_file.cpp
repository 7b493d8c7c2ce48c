#include "formats/weight_files/weight_file.h"

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>

#include "base/changed_files.h"
#include "base/data_files.h"
#include "base/text.h"
#include "formats/lowering/rule_table.h"
#include "formats/weight_files/json_values.h"
#include "model/tensor_tree.h"

namespace opscope {
namespace {

using ShardReader = WeightFile (*)(const FilePart& file, const Task& task);

// By shard, the names of its tensors.
std::map<std::string, std::set<std::string>> readShardIndex(const MappedFile& file) {
  std::map<std::string, std::set<std::string>> shards;
  size_t count = 0;
  walkJson(asText(file.bytes()), [&](const JsonValue& value) {
    if (value.keys.size() != 2 || value.keys[0] != "weight_map") return;
    if (value.text == nullptr) malformed("the index names no file for {}", inQuotes(value.keys[1]));
    checkWeightCount(++count);
    shards[*value.text].insert(value.keys[1]);
  });
  if (shards.empty()) malformed("the index names no tensors");
  return shards;
}

// A shard that cannot be read still gives its names, so that nothing passes for the whole model without it.
WeightFile readShards(Model& model, ShardReader read, const Task& task) {
  WeightFile all = {"Weights"};
  const auto shards = readShardIndex(*model.file);
  for (auto [name, missing] : shards) {
    task.throwIfCancelled();
    WeightFile shard;
    std::string cause = fmt::format("the index lists it in {}, which lacks it", inQuotes(name));
    std::optional<FilePart> part;
    try {
      part = model.dataFiles->add(name, 0)->open();
      withContext(inQuotes(name), [&] { walkMapping(*part->file, [&] { shard = read(*part, task); }); });
      all.formatName = shard.formatName;
    } catch (const Error& error) {
      if (error.kind == ErrorKind::Limit) throw;
      cause = error.what();
    }
    for (auto& tensor : shard.tensors) {
      missing.erase(tensor.first);
      all.tensors.push_back(std::move(tensor));
    }
    for (const std::string& lost : missing)
      all.tensors.emplace_back(lost, unreadableWeight(DType::Unknown, {}, cause));
    // The model's DataFiles tell of a file that does not open.
    if (part && !missing.empty())
      all.problems.push_back(fmt::format("{}: {}", inQuotes(*missing.begin()), cause));
    for (const std::string& problem : shard.problems)
      all.problems.push_back(fmt::format("{}: {}", inQuotes(name), problem));
    if (all.properties.empty()) all.properties = std::move(shard.properties);
    checkWeightCount(all.tensors.size());
  }
  all.formatName += fmt::format(", in {} shard{}", shards.size(), shards.size() == 1 ? "" : "s");
  return all;
}

// As in "model-00001-of-00004.safetensors".
bool isNamedAsShard(std::string_view name) {
  const size_t middle = name.rfind("-of-0");
  return middle != std::string_view::npos && name.substr(middle).find("-of-00001.") != 0;
}

}  // namespace

void checkWeightCount(size_t count) {
  constexpr size_t mostWeights = 1'000'000;
  if (count > mostWeights) overLimit("it is past the limit of {} tensors", mostWeights);
}

Weight unreadableWeight(DType dtype, const Ints& shape, const std::string& cause) {
  return {dtype, shape, [cause]() -> Tensor { unsupported("{}", cause); }};
}

bool isShardIndex(const MappedFile& file) {
  const std::string_view start = withoutByteOrderMark(asText(file.bytes()).substr(0, 65536));
  const size_t first = start.find_first_not_of(" \t\r\n");
  return first != std::string_view::npos && start[first] == '{' &&
         start.find("\"weight_map\"") != std::string_view::npos;
}

void readWeights(Model& model, ShardReader read, const Task& task) {
  const bool isIndex = isShardIndex(*model.file);
  WeightFile file = isIndex ? readShards(model, read, task) : read({model.file, model.file->bytes()}, task);
  if (!isIndex && isNamedAsShard(model.dataFiles->modelName()))
    file.problems.emplace_back(
        "it is one shard of several; open their folder or index file for all the weights");
  model.formatName = std::move(file.formatName);
  model.properties = std::move(file.properties);
  for (std::string& problem : file.problems) model.problems.push_back({std::move(problem)});
  addTensorTree(model, std::move(file.tensors));
}

void addTensorTree(Model& model, std::vector<std::pair<std::string, Weight>> tensors) {
  // A bare tensor has no name, and the keys "a.b" and "a" then "b" give the same one.
  std::unordered_map<std::string, int> uses;
  for (auto& [name, weight] : tensors) {
    const std::string given = name.empty() ? "tensor" : name;
    for (name = given; uses[name]++ > 0;)
      name = fmt::format("{}#{}", given, name == given ? uses[given] : ++uses[given]);
  }
  std::ranges::sort(tensors, [](const auto& a, const auto& b) { return namePrecedes(a.first, b.first); });
  Graph& graph = model.graphs.emplace_back();
  graph.values.reserve(tensors.size());
  for (auto& [name, weight] : tensors)
    graph.values.push_back({.name = std::move(name), .declared = weight.type(), .weight = weight});
}

const RuleTable& noRules() {
  static const RuleTable table;
  return table;
}

}  // namespace opscope
