#include "formats/pt2/signature.h"

#include "base/text.h"
#include "formats/pt2/tensor_meta.h"
#include "formats/pt2/text_cursor.h"
#include "formats/torch_save/saved_tensors.h"

namespace opscope::pt2 {
namespace {

void giveWeight(ValueInfo& value, const std::string& name, const std::map<std::string, Weight>& stored) {
  value.stateName = name;
  const auto found = stored.find(name);
  if (found == stored.end()) {
    value.absence = fmt::format("the archive has no tensor {}", inQuotes(name));
  } else if (found->second.type() != value.declared) {
    value.absence = fmt::format("the archive holds {} for it, where the graph takes {}",
                                found->second.type().toString(), value.declared.toString());
  } else {
    value.weight = found->second;
  }
}

void keepUserInputs(const Json::array_t& specs, const std::map<std::string, Weight>& stored, Model& model,
                    Graph& graph) {
  if (specs.size() != graph.inputs.size()) malformed("its signature and its graph have different inputs");
  std::vector<ValueId> userInputs;
  size_t absent = 0;
  for (size_t i = 0; i < specs.size(); ++i) {
    const Choice spec = choiceOf(specs[i]);
    ValueInfo& value = graph.values[graph.inputs[i]];
    if (spec.kind == "parameter" || spec.kind == "buffer" || spec.kind == "tensor_constant") {
      giveWeight(value, textOf(spec.value.at(spec.kind + "_name")), stored);
      if (!value.weight && absent++ == 0)
        model.problems.push_back({fmt::format("weight {}: {}", inQuotes(value.name), value.absence)});
    } else if (spec.kind == "user_input" && !value.name.empty()) {  // A literal is fixed by the export.
      userInputs.push_back(graph.inputs[i]);
    } else if (!value.weight) {
      value.absence = fmt::format("it is a {}, not a tensor", printable(spec.kind, 40));
    }
  }
  if (absent > 1) model.problems.push_back({fmt::format("{} more weights have no values", absent - 1)});
  graph.inputs = std::move(userInputs);
}

void keepUserOutputs(const Json::array_t& specs, Graph& graph) {
  if (specs.size() != graph.outputs.size()) malformed("its signature and its graph have different outputs");
  size_t kept = 0;
  for (size_t i = 0; i < specs.size(); ++i) {
    const std::string& kind = choiceOf(specs[i]).kind;
    if ((kind != "user_output" && kind != "loss_output") || graph.outputNames[i].empty()) continue;
    graph.outputs[kept] = graph.outputs[i];
    std::swap(graph.outputNames[kept++], graph.outputNames[i]);
  }
  graph.outputs.resize(kept);
  graph.outputNames.resize(kept);
}

// Any other class orders its tensors for the graph in a way of its own.
bool takesPlainContainers(const Json& module) {
  const Json::array_t& calls = listOf(module.at("module_call_graph"));
  const Json* signature = calls.empty() ? nullptr : optionalField(calls[0], "signature");
  if (signature == nullptr) return false;
  const std::string& tree = textOf(signature->at("in_spec"));
  constexpr std::string_view key = "\"type\":";
  for (size_t at = tree.find(key); at != std::string::npos; at = tree.find(key, at + 1)) {
    TextCursor type(std::string_view(tree).substr(at + key.size()));
    if (!type.take("null") && !type.take("\"builtins.") && !type.take("\"collections.")) return false;
  }
  return true;
}

// They are used only if every one has the type that its input had at the export.
void giveSamples(const Json& module, const std::vector<SavedTensor>& samples, Graph& graph) {
  std::vector<ValueId> tensors;
  for (const ValueId input : graph.inputs) {
    const ValueInfo& value = graph.values[input];
    const Json* meta = optionalField(module.at("graph").at("tensor_values"), value.name);
    if (meta == nullptr) continue;
    if (tensors.size() == samples.size()) return;
    const Weight& sample = samples[tensors.size()].weight;
    if (sample.dtype() != value.declared.dtype || sample.shape() != readLayout(*meta).sizes) return;
    tensors.push_back(input);
  }
  if (tensors.size() != samples.size()) return;
  for (size_t i = 0; i < tensors.size(); ++i) graph.values[tensors[i]].sample = samples[i].weight;
}

// An input that is a Python integer has its sample in the graph.
void giveSampleIntegers(const Json& module, Graph& graph) {
  for (const ValueId input : graph.inputs) {
    const Json* size = optionalField(module.at("graph").at("sym_int_values"), graph.values[input].name);
    const Json* hint = size == nullptr ? nullptr : optionalField(choiceOf(*size).value, "hint");
    if (hint != nullptr)
      graph.values[input].sample =
          Weight(Tensor::fromInts(DType::Int64, {}, {integerOf(choiceOf(*hint).value)}));
  }
}

}  // namespace

void applySignature(const Json& module, const ProgramEntries& entries, Model& model, Graph& graph) {
  const Json& signature = module.at("signature");
  keepUserInputs(listOf(signature.at("input_specs")), readStoredTensors(*model.dataFiles, entries), model,
                 graph);
  keepUserOutputs(listOf(signature.at("output_specs")), graph);
  giveSampleIntegers(module, graph);
  const Folder& folder = model.dataFiles->folder();
  if (!folder.has(entries.samples) || !takesPlainContainers(module)) return;
  try {
    const FilePart part = folder.openPart(entries.samples);
    if (!part.bytes.empty()) giveSamples(module, readSavedTensors(part), graph);
  } catch (const Error& error) {
    model.problems.push_back({std::string("its sample inputs cannot be read: ") + error.what()});
  }
}

}  // namespace opscope::pt2
