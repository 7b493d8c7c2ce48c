#include "formats/pt2/pt2.h"

#include "base/text.h"
#include "formats/pt2/dimensions.h"
#include "formats/pt2/graph_reader.h"
#include "formats/pt2/rules/rules.h"
#include "formats/pt2/signature.h"

namespace opscope {
namespace pt2 {
namespace {

const std::string markerEntry = "archive_format";
const std::string earlyGraphEntry = "serialized_exported_program.json";  // Up to PyTorch 2.7.
constexpr int64_t schemaMajor = 8;

std::string fileInFolder(const Folder& folder) {
  return folder.has(markerEntry) ? markerEntry : folder.has(earlyGraphEntry) ? earlyGraphEntry : "";
}

FormatMatch match(const MappedFile& file) {
  const std::string name = std::filesystem::path(file.path()).filename();
  const bool isMarker = name == markerEntry && asText(file.bytes()) == "pt2";
  return isMarker || (name == earlyGraphEntry && file.hasBytesAt(0, "{")) ? FormatMatch::Certain
                                                                          : FormatMatch::No;
}

// The one called "model" comes first.
std::vector<ProgramEntries> programsIn(const Folder& folder) {
  if (!folder.has(markerEntry)) {
    return {{"model",
             earlyGraphEntry,
             {"serialized_state_dict.pt", "serialized_constants.pt"},
             "serialized_example_inputs.pt"}};
  }
  if (folder.has("byteorder") && asText(folder.open("byteorder")->bytes()) != "little")
    unsupported("it was saved on a big-endian machine");
  std::vector<ProgramEntries> programs;
  for (const std::string& file : folder.below("models").files()) {
    if (!file.ends_with(".json")) continue;
    const std::string name = std::filesystem::path(file).stem();
    programs.insert(name == "model" ? programs.begin() : programs.end(),
                    {name,
                     "models/" + file,
                     {fmt::format("data/weights/{}_weights_config.json", name),
                      fmt::format("data/constants/{}_constants_config.json", name),
                      fmt::format("data/weights/{}.pt", name), fmt::format("data/constants/{}.pt", name)},
                     fmt::format("data/sample_inputs/{}.pt", name)});
  }
  if (!programs.empty()) return programs;
  if (std::ranges::count(folder.below("data").folders(), "aotinductor") == 0)
    malformed("it holds no program");
  unsupported(
      "it holds only code that AOTInductor compiled, which opscope never loads; save the program with "
      "torch.export.save");
}

void readVersions(const Json& program, Model& model) {
  const int64_t major = integerOf(program.at("schema_version").at("major"));
  if (major != schemaMajor) {
    unsupported("it has version {} of PyTorch's schema, and opscope reads version {}; export the model again",
                major, schemaMajor);
  }
  if (!model.properties.empty()) return;
  if (const Json* release = optionalField(program, "torch_version"))
    model.properties.emplace_back("Producer", "PyTorch " + textOf(*release));
  model.properties.emplace_back(
      "Schema", fmt::format("{}.{}", major, integerOf(program.at("schema_version").at("minor"))));
}

bool isInTraining(const Node& node) {
  const auto isSet = [&](std::string_view flag) {
    const bool* value = std::get_if<bool>(node.attribute(flag));
    return value != nullptr && *value;
  };
  const double* rate = std::get_if<double>(node.attribute("p"));
  return (isSet("train") && rate != nullptr && *rate > 0) ||
         (isSet("training") && std::ranges::count(node.inputNames, "running_mean") > 0);
}

void warnOfTraining(Model& model) {
  for (GraphId id = 0; id < std::ssize(model.graphs); ++id) {
    const std::vector<Node>& nodes = model.graphs[id].nodes;
    const auto first = std::ranges::find_if(nodes, isInTraining);
    if (first == nodes.end()) continue;
    model.problems.push_back(
        {"it was exported in training mode; call eval() before exporting, unless that is meant", id,
         static_cast<NodeId>(first - nodes.begin())});
    return;
  }
}

Signature signatureOf(const Graph& graph, GraphId id) {
  Signature signature{.name = graph.name, .graph = id};
  for (const ValueId input : graph.inputs) signature.inputs.push_back({graph.values[input].name, input});
  for (size_t i = 0; i < graph.outputs.size(); ++i)
    signature.outputs.push_back({graph.outputNames[i], graph.outputs[i]});
  return signature;
}

GraphId readProgram(const ProgramEntries& entries, Model& model, const Task& task) {
  const Json program = readJsonEntry(model.dataFiles->folder(), entries.graph);
  readVersions(program, model);
  const Json& module = program.at("graph_module");
  GraphReading reading{model, task, unifiedSymbols(program)};
  const GraphId id = reading.read(module.at("graph"), entries.name);
  applySignature(module, entries, model, model.graphs[id]);
  readDimensions(program, reading.symbols, model, model.graphs[id]);
  return id;
}

void read(Model& model, const Task& task) {
  model.formatName = "PyTorch exported program";
  const std::vector<ProgramEntries> programs = programsIn(model.dataFiles->folder());
  for (const ProgramEntries& entries : programs) {
    try {
      const GraphId id = readProgram(entries, model, task);
      if (programs.size() > 1) model.signatures.push_back(signatureOf(model.graphs[id], id));
    } catch (const Json::exception& error) {
      malformed("its program {} is damaged: {}", inQuotes(entries.name), printable(error.what(), 200));
    }
  }
  warnOfTraining(model);
}

}  // namespace
}  // namespace pt2

Format pt2Format() {
  return {.id = "pt2",
          .title = "PyTorch",
          .extensions = {".pt2"},
          .match = pt2::match,
          .read = pt2::read,
          .rules = pt2::rules,
          .fileInFolder = pt2::fileInFolder,
          .nickname = "pytorch"};
}

}  // namespace opscope
