#include "fuzz/programs/keras_pieces.h"

#include <nlohmann/json.hpp>
#include <set>

#include "base/folder.h"

namespace opscope::fuzz {
namespace {

// Gives each tensor among the arguments an input layer of its own.
void feedKerasTensors(nlohmann::json& arguments, nlohmann::json& model) {
  if (!arguments.is_structured()) return;
  if (!arguments.contains("keras_history")) {
    for (nlohmann::json& item : arguments) feedKerasTensors(item, model);
    return;
  }
  const std::string name = "in" + std::to_string(model["layers"].size());
  model["layers"].push_back(
      {{"class_name", "InputLayer"},
       {"config", {{"name", name}, {"batch_shape", arguments["shape"]}, {"dtype", arguments["dtype"]}}}});
  model["input_layers"].push_back(arguments["keras_history"] = {name, 0, 0});
}

}  // namespace

std::vector<std::string> kerasConfigsOfOneLayer(const std::string& path) {
  const std::string whole(asText(Folder::inArchive(MappedFile::open(path)).open("config.json")->bytes()));
  const std::string weights = std::filesystem::path(path).filename().string() + "\n";
  std::vector<std::string> configs = {weights + whole};
  std::set<std::string> classes;
  nlohmann::json recorded = nlohmann::json::parse(whole);
  for (nlohmann::json& layer : recorded["config"]["layers"]) {
    nlohmann::json model = {{"output_layers", {layer["name"], 0, 0}}};
    feedKerasTensors(layer["inbound_nodes"], model);
    if (!model.contains("layers")) continue;
    model["layers"].push_back(layer);
    // Only the first layer of a class finds its weights when it stands alone.
    const bool hasWeights = layer.dump().find("initializer") != std::string::npos;
    if (hasWeights && !classes.insert(layer["class_name"]).second) continue;
    configs.push_back((hasWeights ? weights : "") +
                      nlohmann::json{{"class_name", "Functional"}, {"config", model}}.dump());
  }
  return configs;
}

}  // namespace opscope::fuzz
