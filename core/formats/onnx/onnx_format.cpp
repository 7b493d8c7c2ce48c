#include "formats/onnx/onnx_format.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "formats/onnx/fields.h"
#include "formats/onnx/graph_reader.h"
#include "formats/onnx/ort/channel_blocks.h"
#include "formats/onnx/ort/ort_file.h"
#include "formats/onnx/rules/rules.h"
#include "formats/onnx/stored_quantization.h"
#include "formats/onnx/writer.h"
#include "model/catalog.h"
#include "model/size_limits.h"

namespace opscope {
namespace onnx {
namespace {

FormatMatch match(const MappedFile& file) {
  if (isOrtFile(file)) return FormatMatch::Certain;
  bool hasVersion = false;
  bool hasGraph = false;
  for (const wire::Field& field : wire::outline(file.bytes()).fields) {
    const bool isNumber = field.number == ModelField::IrVersion || field.number == ModelField::ModelVersion;
    if (field.type != (isNumber ? wire::Type::Varint : wire::Type::Length)) return FormatMatch::No;
    hasVersion = hasVersion || field.number == ModelField::IrVersion;
    hasGraph = field.number == ModelField::Graph;
    if (hasGraph) break;
  }
  if (!hasGraph) return FormatMatch::No;
  return hasVersion ? FormatMatch::Certain : FormatMatch::Possible;
}

void readProperties(ReadContext& context, const wire::Message& root) {
  const auto add = [&](std::string_view name, std::string_view value) {
    if (!value.empty()) context.model.properties.emplace_back(name, value);
  };
  std::vector<std::string> opsets;
  for (const auto& [domain, version] : context.opsets) {
    opsets.push_back(fmt::format("{} {}", domain.empty() ? "ai.onnx" : domain, version));
  }
  add("IR version", std::to_string(context.irVersion));
  add("Operator sets", joined(opsets, ", "));
  const std::string_view producerVersion = root.text(ModelField::ProducerVersion);
  add("Producer", fmt::format("{}{}{}", root.text(ModelField::ProducerName),
                              producerVersion.empty() ? "" : " ", producerVersion));
  add("Domain", root.text(ModelField::Domain));
  if (const int64_t version = root.integer(ModelField::ModelVersion)) add("Version", std::to_string(version));
  add("Description", root.text(ModelField::Description));
  for (const wire::Field& field : root) {
    if (field.number != ModelField::Metadata) continue;
    add(field.message().text(EntryField::Key), field.message().text(EntryField::Value));
  }
}

void noteProblems(ReadContext& context) {
  Model& model = context.model;
  int32_t newest = 0;
  for (const OpSchema& op : model.catalog->ops()) newest = std::max(newest, op.version);
  if (const auto used = context.opsets.find(""); used != context.opsets.end() && used->second > newest) {
    model.problems.push_back({fmt::format(
        "operator set {} is newer than opscope; its ops run as set {} defines them", used->second, newest)});
  }
}

void checkSize(const wire::Message& root) {
  const wire::Message graph = root.message(ModelField::Graph);
  int64_t nodes = 0;
  // Old files list their initializers among the inputs.
  int64_t tensors = std::max(graph.count(GraphField::Initializer), graph.count(GraphField::Input));
  const auto add = [&](const wire::Message& holder, uint32_t nodeField) {
    for (const wire::Field& node : holder) {
      if (node.number != nodeField) continue;
      ++nodes;
      for (const wire::Field& field : node.message())
        tensors += field.number == NodeField::Output && !field.payload.empty() ? 1 : 0;
    }
  };
  add(graph, GraphField::Node);
  for (const wire::Message function : root.messages(ModelField::Function)) add(function, FunctionField::Node);
  checkNodeCount(nodes);
  checkTensorCount(tensors);
}

void read(Model& model, const Task& task) {
  const FilePtr file = messageForReading(model);
  const wire::Message root(file->bytes());
  ReadContext context{model, task, file, root.integer(ModelField::IrVersion)};
  if (context.irVersion < 3) context.opsets[""] = 1;  // Models did not yet import operator sets.
  readOpsets(root, ModelField::Opset, context.opsets);
  if (context.opsets.empty())
    model.problems.push_back({"the model imports no operator set; it may be truncated"});
  checkSize(root);
  for (const wire::Message function : root.messages(ModelField::Function)) context.functions.add(function);
  model.formatName = isOrtFile(*model.file) ? "ONNX Runtime (.ort)" : "ONNX";
  readProperties(context, root);
  readGraphs(context, root.message(ModelField::Graph));
  if (model.graphs[0].nodes.empty() && model.graphs[0].values.empty()) malformed("the ONNX graph is empty");
  for (Graph& graph : model.graphs) noteStoredQuantization(graph);
  settleChannelBlocks(model);
  noteProblems(context);
}

}  // namespace
}  // namespace onnx

Format onnxFormat() {
  return {.id = "onnx",
          .title = "ONNX",
          .extensions = {".onnx", ".pb", ".ort"},
          .match = onnx::match,
          .read = onnx::read,
          .rules = onnx::ruleTable,
          .partWriter = &onnx::partWriter};
}

}  // namespace opscope
