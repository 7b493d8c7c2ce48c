#include "inputs/matching_inputs.h"

#include <algorithm>
#include <filesystem>
#include <set>

#include "base/files.h"
#include "base/text.h"
#include "inputs/tensor_sets.h"

namespace opscope {
namespace {

namespace fs = std::filesystem;

bool takesImage(const ModelInput& input) {
  if (!input.type.shape || input.type.shape->size() < 3 || input.type.shape->size() > 4) return false;
  const auto isChannels = [](Dim dim) { return dim.is(1) || dim.is(3) || dim.is(4); };
  return isChannels(input.type.shape->back()) || isChannels(input.type.shape->end()[-3]);
}

}  // namespace

InputMatcher::InputMatcher(const Model& model, GraphId root, const Signature* signature)
    : root_(root), all_(modelInputs(model, root, signature)), needed_(all_) {
  if (needed_.size() > 1) std::erase_if(needed_, [](const ModelInput& input) { return input.hasDefault; });
  const Graph& graph = model.graphs[root];
  for (const ModelInput& input : all_) byName_.emplace(input.name, input.value);
  for (const ValueId input : graph.inputs) {
    byName_.emplace(graph.valueName(input), input);
    byName_.emplace(std::to_string(input), input);
    if (const NodeId node = graph.values[input].producer; node != noId)
      byName_.emplace(graph.nodes[node].name, input);
  }
}

ChosenInput InputMatcher::chosen(const ModelInput& input, InputSource source) const {
  return {input.name, {{.root = root_}, input.value}, std::move(source)};
}

// People save the expected outputs, or all tensors, beside the inputs. Feeding those would leave nothing to
// run.
std::vector<ChosenInput> InputMatcher::inSet(const std::string& path) {
  std::vector<ChosenInput> inputs;
  std::vector<std::string> leftOut;
  const std::vector<SetEntry> entries = openTensorSet(path);
  const auto placed = std::ranges::count_if(
      entries, [](const SetEntry& entry) { return entry.position && entry.data.dtype() != DType::Unknown; });
  for (const SetEntry& entry : entries) {
    const InputSource source{.path = path, .entry = entry.name};
    if (placed == std::ssize(needed_) && entry.position && *entry.position < needed_.size() &&
        std::ranges::count(all_, entry.name, &ModelInput::name) == 0) {
      inputs.push_back(chosen(needed_[*entry.position], source));
      if (placed > 1)
        notes.push_back(fmt::format("input {} is {}, by its position", inQuotes(inputs.back().name),
                                    inQuotes(entry.name)));
    } else if (const auto input = byName_.find(entry.name); input != byName_.end()) {
      inputs.push_back({entry.name, {{.root = root_}, input->second}, source});
    } else {
      leftOut.push_back(inQuotes(entry.name));
    }
  }
  if (leftOut.empty()) return inputs;
  const size_t count = leftOut.size();
  constexpr size_t mostListed = 4;
  leftOut.resize(std::min(count, mostListed));
  const std::string list =
      joined(leftOut, ", ") + (count > mostListed ? fmt::format(" and {} more", count - mostListed) : "");
  if (inputs.empty()) {
    wrongUsage("{} holds no input of the model, only {}; write --input NAME={} to feed one of those", path,
               list, path);
  }
  notes.push_back(fmt::format("{}: left out {}, as only the model's inputs are fed", path, list));
  return inputs;
}

std::vector<ChosenInput> InputMatcher::inAnything(const std::string& path, const ImageOptions& image) {
  if (isTensorSet(path)) return inSet(path);
  const bool isFolder = fs::is_directory(path);
  const std::vector<std::string> files = isFolder ? samplesIn(path) : std::vector{path};
  std::vector<ChosenInput> inputs;
  for (const std::string& file : files) {
    const std::string stem = fs::path(file).stem();
    const auto isNamed = [&](const ModelInput& input) {
      return input.name == stem || input.name == stem + ":0";
    };
    if (const auto input = std::ranges::find_if(all_, isNamed); input != all_.end())
      inputs.push_back(chosen(*input, {.path = file, .image = image}));
  }
  if (!inputs.empty()) return inputs;
  if (isFolder) return inAnything(files[0], image);
  for (const ModelInput& input : needed_) {
    if (needed_.size() == 1 || (isImageFile(path) && takesImage(input)))
      inputs.push_back(chosen(input, {.path = path, .image = image}));
  }
  if (inputs.empty()) wrongUsage("{} is named after none of the model's {} inputs", path, needed_.size());
  return inputs;
}

std::vector<std::string> samplesIn(const std::string& folder) {
  std::set<std::string> files;
  std::set<std::string> sets;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    if (entry.path().filename().string().starts_with('.')) continue;
    if (entry.is_regular_file()) files.insert(entry.path());
    if (entry.is_directory() && isTensorSet(entry.path())) sets.insert(entry.path());
  }
  if (!sets.empty()) files = sets;
  if (files.empty()) wrongUsage("{}: the folder holds no samples", folder);
  return {files.begin(), files.end()};
}

bool isImageFile(const std::string& path) {
  static const std::set<std::string> extensions = {".png",  ".jpg", ".jpeg", ".webp", ".tif",
                                                   ".tiff", ".bmp", ".gif",  ".ppm",  ".pgm"};
  return extensions.contains(lowerExtension(path));
}

}  // namespace opscope
