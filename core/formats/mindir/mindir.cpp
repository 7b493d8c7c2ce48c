#include "formats/mindir/mindir.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "formats/mindir/fields.h"
#include "formats/mindir/graph_reader.h"
#include "formats/mindir/rules/rules.h"
#include "formats/mindir/tensors.h"
#include "formats/mslite/calls.h"
#include "model/size_limits.h"

namespace opscope::mindir {
namespace {

// Each block of an encrypted file starts with a number for its cipher.
std::string_view cipherOf(const MappedFile& file) {
  if (file.hasBytesAt(0, "\xd8\x5e\x3a\x7f")) return "AES-GCM";
  if (file.hasBytesAt(0, "\xd9\x5e\x3a\x7f")) return "AES-CBC";
  return file.hasBytesAt(0, "\xda\x5e\x3a\x7f") ? "SM4-CBC" : "";
}

// ONNX has a number in the first field, where MindIR has a text.
FormatMatch match(const MappedFile& file) {
  if (!cipherOf(file).empty()) return FormatMatch::Certain;
  const std::vector<wire::Field> fields = wire::outline(file.bytes(), 2).fields;
  const auto isText = [&](size_t index, uint32_t number) {
    return index < fields.size() && fields[index].number == number &&
           fields[index].type == wire::Type::Length;
  };
  const bool fits = isText(0, model_field::irVersion) && isText(1, model_field::producer) &&
                    asText(fields[1].payload) == "MindSpore";
  return fits ? FormatMatch::Certain : FormatMatch::No;
}

// The converter notes the framework that the model came from.
bool isFromLite(const wire::Message& graph) {
  return std::ranges::any_of(graph.messages(graph_field::attributes), [](const wire::Message& attribute) {
    return attribute.text(attribute_field::name) == "fmk";
  });
}

// A constant stands in the first graph that uses it, and serves the others too.
void readStored(const wire::Message& graph, Globals& globals, const Model& model) {
  for (const wire::Field& field : graph) {
    if (field.number == graph_field::parameters) {
      const std::string_view name = field.message().text(tensor_field::name);
      ValueInfo info = readStoredTensor(field.message(), model);
      info.name = shortName(name);
      globals.terms[name] = {.kind = Term::Kind::Stored,
                             .info = std::make_shared<ValueInfo>(std::move(info))};
    } else if (field.number == graph_field::nodes) {
      const std::string_view name = field.message().text(node_field::output);
      const wire::Message value = field.message().message(node_field::attributes);
      if (value.find(attribute_field::oldEncoding))
        unsupported("it has the encoding of MindSpore's early releases; export it again with 2.0 or later");
      if (field.message().text(node_field::callee) == "Constant")
        globals.terms[name] = readConstant(value, std::string(name), model);
    }
  }
}

std::vector<wire::Message> graphsOf(const wire::Message& root) {
  checkNodeCount(root.count(model_field::functions) + root.count(model_field::primitives));
  if (!root.find(model_field::graph)) malformed("it has no graph");
  std::vector<wire::Message> graphs = root.messages(model_field::functions);
  graphs.insert(graphs.begin(), root.message(model_field::graph));
  int64_t nodes = 0;
  int64_t tensors = 0;
  for (const wire::Message& graph : graphs) {
    checkNodeCount(nodes += graph.count(graph_field::nodes));
    checkTensorCount(tensors += graph.count(graph_field::parameters) + graph.count(graph_field::inputs));
  }
  return graphs;
}

void read(Model& model, const Task& task) {
  if (const std::string_view cipher = cipherOf(*model.file); !cipher.empty())
    unsupported("it is a MindSpore file that is encrypted with {}; export it without a key", cipher);
  const wire::Message root(model.file->bytes());
  const std::vector<wire::Message> graphs = graphsOf(root);
  if (const auto order = root.find(model_field::littleEndian); order && !order->flag())
    unsupported("it was written on a big-endian machine");
  const bool isLite = isFromLite(graphs[0]);
  model.formatName = isLite ? "MindIR (MindSpore Lite)" : "MindIR";
  model.properties.emplace_back("Producer", fmt::format("MindSpore {}", root.text(model_field::release)));
  if (root.message(model_field::preprocessor).count(1) > 0)
    model.properties.emplace_back("Preprocessing", "stored in the file; opscope does not apply it");

  Globals globals;
  for (GraphId id = 0; id < std::ssize(graphs); ++id) {
    globals.terms[graphs[id].text(graph_field::name)] = {.kind = Term::Kind::Graph, .graph = id};
    readStored(graphs[id], globals, model);
  }
  for (const wire::Message& primitive : root.messages(model_field::primitives))
    globals.primitives[primitive.text(primitive_field::name)] = readPrimitive(primitive, model, isLite);
  std::vector<WriteTracker> writes;
  for (const wire::Message& graph : graphs) {
    withContext("graph " + inQuotes(graph.text(graph_field::name)),
                [&] { writes.push_back(readGraph(graph, globals, model, task)); });
  }
  refuseUnfollowedWrites(model, std::move(writes));
  mslite::listCalledGraphs(model);
}

}  // namespace
}  // namespace opscope::mindir

namespace opscope {

Format mindirFormat() {
  return {.id = "mindir",
          .title = "MindIR",
          .extensions = {".mindir"},
          .match = mindir::match,
          .read = mindir::read,
          .rules = mindir::rules};
}

}  // namespace opscope
