#include "fuzz/programs/program_pieces.h"

#include <nlohmann/json.hpp>

#include "base/data_files.h"
#include "base/files.h"

namespace opscope::fuzz {
namespace {

using Json = nlohmann::json;

// Adds the tensors of `graph` that `arguments` name to one side of the program `module`.
void addTensors(const Json& arguments, const Json& graph, const std::string& side, Json& module) {
  const Json& known = graph["tensor_values"];
  for (const Json& leaf : arguments.flatten()) {
    if (!leaf.is_string() || !known.contains(leaf) || module["graph"]["tensor_values"].contains(leaf))
      continue;
    const std::string name = leaf;
    module["graph"]["tensor_values"][name] = known[name];
    module["graph"][side + "s"].push_back({{"as_tensor", {{"name", name}}}});
    module["signature"][side + "_specs"].push_back({{"user_" + side, Json::object()}});
  }
}

}  // namespace

std::vector<std::string> programsOfOneNode(const Model& model) {
  const FilePtr file = model.dataFiles->folder().open("models/model.json");
  const Json whole = Json::parse(asText(file->bytes()));
  const Json& graph = whole["graph_module"]["graph"];
  std::vector<std::string> programs;
  for (const Json& node : graph["nodes"]) {
    Json module =
        Json::parse(R"({"graph": {"inputs": [], "outputs": [], "tensor_values": {}, "sym_int_values": {}},
                                  "signature": {"input_specs": [], "output_specs": []}})");
    module["graph"]["nodes"].push_back(node);
    addTensors(node["inputs"], graph, "input", module);
    addTensors(node["outputs"], graph, "output", module);
    programs.push_back(Json{{"graph_module", module},
                            {"range_constraints", whole["range_constraints"]},
                            {"schema_version", whole["schema_version"]}}
                           .dump());
  }
  return programs;
}

}  // namespace opscope::fuzz
