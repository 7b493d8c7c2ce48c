#include "formats/tensorflow/revision_writer.h"

#include <algorithm>
#include <filesystem>

#include "base/data_files.h"
#include "formats/tensorflow/attributes.h"
#include "formats/tensorflow/graph_fields.h"
#include "formats/tensorflow/meta_graph_fields.h"
#include "formats/tensorflow/tensor_proto.h"

namespace opscope::tensorflow {
namespace {

constexpr uint32_t markField = 9999;

wire::Writer mapEntry(std::string_view key, const wire::Writer& value) {
  return wire::Writer().text(1, key).message(2, value);
}

wire::Writer encodeValue(const Attribute& attribute) {
  wire::Writer out;
  const AttributeValue& value = attribute.value;
  if (const auto* one = std::get_if<bool>(&value)) return out.integer(BoolValue, *one ? 1 : 0);
  if (const auto* one = std::get_if<int64_t>(&value)) return out.integer(IntegerValue, *one);
  if (const auto* one = std::get_if<double>(&value)) return out.float32(FloatValue, static_cast<float>(*one));
  if (const auto* one = std::get_if<DType>(&value)) return out.integer(TypeValue, codeOf(*one));
  if (const auto* one = std::get_if<std::string>(&value)) return out.text(TextValue, *one);
  if (const auto* one = std::get_if<Shape>(&value)) return out.message(ShapeValue, encodeShape(*one));
  if (const auto* list = std::get_if<Ints>(&value))
    return out.message(ListValue, wire::Writer().packed(IntegerValue, *list));
  for (const double one : std::get<std::vector<double>>(value))
    out.float32(FloatValue, static_cast<float>(one));
  return wire::Writer().message(ListValue, out);
}

class GraphRewriter {
 public:
  explicit GraphRewriter(const Revision& revision)
      : revision_(revision), graph_(revision.graph()), old_(revision.original->graphs[0]) {
    for (const Node& node : old_.nodes) newNames_[node.name];
    for (size_t i = 0; i < graph_.nodes.size(); ++i) {
      if (revision.sources[i].model)
        newNames_[old_.nodes[revision.sources[i].node].name] = graph_.nodes[i].name;
    }
  }

  wire::Writer graphDef(const wire::Message& message) const {
    const std::vector<wire::Message> nodes = message.messages(GraphNodes);
    wire::Writer out;
    for (size_t i = 0; i < graph_.nodes.size(); ++i) {
      const Revision::Source& source = revision_.sources[i];
      out.message(GraphNodes,
                  writeNode(graph_.nodes[i], source, source.model ? nodes[source.node] : wire::Message()));
    }
    for (const wire::Field& field : message) {
      if (field.number == GraphNodes || field.number == markField ||
          (revision_.stripsMetadata && field.number == DebugInfo))
        continue;
      revision_.stripsMetadata&& field.number == Library
          ? out.message(Library, withoutNotes(field.message(), 0))
          : out.copy(field);
    }
    return out;
  }

  wire::Writer metaGraph(const wire::Message& message) const {
    wire::Writer out;
    for (const wire::Field& field : message) {
      if (field.number == Saver || field.number == Collections) refuseStaleNames(field);
      if (field.number == GraphDef) {
        out.message(GraphDef, graphDef(field.message()));
      } else if (field.number == Signatures) {
        out.message(Signatures, mapEntry(Entry(field).key, writeSignature(Entry(field))));
      } else if (field.number != markField) {
        out.copy(field);
      }
    }
    return out;
  }

 private:
  // Of the library, a function, then a node.
  static wire::Writer withoutNotes(const wire::Message& message, int depth) {
    wire::Writer out;
    for (const wire::Field& field : message) {
      const bool leadsOn =
          depth < 2 && field.number == (depth == 0 ? uint32_t{LibraryFunctions} : FunctionNodes);
      if (depth < 2 || field.number != NodeDebugInfo)
        leadsOn ? out.message(field.number, withoutNotes(field.message(), depth + 1)) : out.copy(field);
    }
    return out;
  }

  // These hold names inside further messages of many kinds, each after its length.
  void refuseStaleNames(const wire::Field& field) const {
    for (const auto& [old, now] : newNames_) {
      for (const char* port : {"", ":0"}) {
        if (old != now &&
            asText(field.bytes()).find(wire::Writer().text(1, std::string(old) + port).data().substr(1)) !=
                std::string::npos)
          unsupported("the saver or a collection names {}, so it must stay as it is", inQuotes(old));
      }
    }
  }

  // Takes "^node", "node:1" or "loc:@node".
  std::string renamed(std::string_view text) const {
    const size_t start = text.starts_with('^') ? 1 : text.starts_with("loc:@") ? 5 : 0;
    const size_t end = std::min(text.find(':', start), text.size());
    const auto now = newNames_.find(text.substr(start, end - start));
    if (now == newNames_.end()) return std::string(text);
    if (now->second.empty())
      unsupported("{} cannot be removed, since another node is tied to it", inQuotes(now->first));
    return fmt::format("{}{}{}", text.substr(0, start), now->second, text.substr(end));
  }

  std::string tensorName(ValueId value) const {
    const Node& node = graph_.nodes.at(graph_.values[value].producer);
    return fmt::format("{}:{}", node.name, std::ranges::find(node.outputs, value) - node.outputs.begin());
  }

  wire::Writer writeNode(const Node& node, const Revision::Source& source,
                         const wire::Message& message) const {
    wire::Writer out;
    out.text(NodeName, node.name).text(NodeOp, node.op);
    size_t position = 0;
    for (const wire::Field& field : message) {
      const std::string key(field.number == NodeAttributes ? Entry(field).key : "");
      if (field.number == NodeInputs) {
        const bool isData = !field.text().starts_with('^') && position < node.inputs.size();
        const bool hasMoved = isData && node.inputs[position] != old_.nodes[source.node].inputs[position];
        out.text(NodeInputs, hasMoved ? tensorName(node.inputs[position]) : renamed(field.text()));
        position += isData ? 1 : 0;
      } else if (key == "_class") {
        wire::Writer places;
        for (const wire::Field& place : Entry(field).value.message(ListValue))
          places.text(TextValue, renamed(place.text()));
        out.message(NodeAttributes, mapEntry(key, wire::Writer().message(ListValue, places)));
      } else if (field.number > NodeInputs && !source.setAttributes.contains(key) &&
                 !(revision_.stripsMetadata && field.number == NodeDebugInfo)) {
        out.copy(field);
      }
    }
    for (size_t i = 0; !source.model && i < node.inputs.size(); ++i)
      out.text(NodeInputs, tensorName(node.inputs[i]));
    for (const Attribute& attribute : node.attributes) {
      if (!source.model || source.setAttributes.contains(attribute.name))
        out.message(NodeAttributes, mapEntry(attribute.name, encodeValue(attribute)));
    }
    return out;
  }

  wire::Writer tensorInfo(ValueId value, const wire::Message& stated) const {
    const TensorType& type = graph_.values[value].declared;
    const bool isAsStated =
        !stated.bytes().empty() && value < std::ssize(old_.values) && type == old_.values[value].declared;
    wire::Writer out;
    out.text(Name, tensorName(value));
    if (!isAsStated) return out.integer(PortType, codeOf(type.dtype)).message(Sizes, encodeShape(type.shape));
    for (const wire::Field& field : stated) {
      if (field.number != Name) out.copy(field);
    }
    return out;
  }

  wire::Writer writeSignature(const Entry& entry) const {
    const auto signature = std::ranges::find(revision_.model.signatures, entry.key, &Signature::name);
    const bool isKnown = signature != revision_.model.signatures.end();
    wire::Writer out;
    std::map<std::pair<uint32_t, std::string>, wire::Message> stated;
    std::set<std::string> composites;
    for (const wire::Field& field : entry.value) {
      const bool isPort = isKnown && (field.number == Inputs || field.number == Outputs);
      const std::string key(isPort ? Entry(field).key : "");
      if (isPort && Entry(field).value.find(Name)) {
        stated[{field.number, revision_.renamedKeys.contains(key) ? revision_.renamedKeys.at(key) : key}] =
            Entry(field).value;
        continue;
      }
      refuseStaleNames(field);
      out.copy(field);
      composites.insert(key);
    }
    for (const uint32_t side : {Inputs, Outputs}) {
      for (const Signature::Port& port : !isKnown         ? std::vector<Signature::Port>()
                                         : side == Inputs ? signature->inputs
                                                          : signature->outputs) {
        if (stated.contains({side, port.key}) ||
            !composites.contains(port.key.substr(0, port.key.rfind('/'))))
          out.message(side, mapEntry(port.key, tensorInfo(port.value, stated[{side, port.key}])));
      }
    }
    return out;
  }

  const Revision& revision_;
  const Graph& graph_;
  const Graph& old_;
  std::map<std::string_view, std::string_view> newNames_;  // Empty for a node that has gone.
};

void carryFolder(const Folder& from, const std::string& inner, ModelFiles& files) {
  for (const std::string& name : from.below(inner).files())
    files.carry(from, fmt::format("{}/{}", inner, name), files.path());
  for (const std::string& name : from.below(inner).folders())
    carryFolder(from, fmt::format("{}/{}", inner, name), files);
}

}  // namespace

void writeRevisedGraph(const Revision& revision, bool isMetaGraph, ModelFiles& files) {
  const wire::Message message(revision.original->file->bytes());
  const GraphRewriter rewriter(revision);
  files.add(files.path())
      .append((isMetaGraph ? rewriter.metaGraph(message) : rewriter.graphDef(message))
                  .text(markField, revisionMark)
                  .data());
}

void writeRevisedSavedModel(const Revision& revision, const wire::Message& served, ModelFiles& files) {
  if (std::filesystem::exists(files.path()))
    wrongUsage("{} exists; a SavedModel is written to a new folder", files.path());
  if (served.find(ObjectGraph) && revision.changesGraph)
    unsupported(
        "TensorFlow 2 would not see the change, since it loads a SavedModel from its objects; freeze it with "
        "`opscope extract`, and edit that");
  wire::Writer out;
  for (const wire::Field& field : wire::Message(revision.original->file->bytes())) {
    const bool isServed = field.type == wire::Type::Length && field.bytes().data() == served.bytes().data();
    isServed ? out.message(field.number, GraphRewriter(revision).metaGraph(served)) : out.copy(field);
  }
  files.add(files.path() + "/saved_model.pb").append(out.data());
  const Folder& folder = revision.original->dataFiles->folder();
  for (const std::string& name : folder.folders()) {
    if (name == "variables" || name.starts_with("assets")) carryFolder(folder, name, files);
  }
}

}  // namespace opscope::tensorflow
