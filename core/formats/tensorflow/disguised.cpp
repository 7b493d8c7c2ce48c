#include "formats/tensorflow/disguised.h"

#include <algorithm>
#include <set>

#include "formats/tensorflow/attributes.h"
#include "formats/tensorflow/graph_fields.h"
#include "formats/tensorflow/op_table.h"
#include "formats/tensorflow/tensor_proto.h"

// Each message names the fields that it keeps, so one that a later release adds is left out.
namespace opscope::tensorflow {
namespace {

using wire::Field;
using wire::Message;
using wire::Writer;

enum OpDefExtraField : uint32_t { TypeParameters = 4, IsStateful = 17, ControlOutputs = 20 };
enum ArgumentField : uint32_t { ArgumentName = 1, ArgumentDescription = 2 };

// As against the name of a mode.
bool holdsUsersText(std::string_view key) {
  return key.ends_with("name") || key == "container" || key == "message" || key == "token" ||
         key == "description" || key == "source";
}

class Copier {
 public:
  Copier(std::string bytes, Disguise& disguise)
      : file_(MappedFile::inMemory("", std::move(bytes))), root_(file_->bytes()), disguise_(disguise) {}

  std::string copyLoneNode() { return copyNode(root_).data(); }

  std::string copyGraph() {
    const std::vector<Message> functions = root_.message(Library).messages(LibraryFunctions);
    for (const Message& function : functions)
      functions_.insert(function.message(FunctionSignature).text(OpName));
    Writer out;
    for (const Field& field : root_) {
      if (field.number == GraphNodes) out.message(field.number, copyNode(field.message()));
      if (field.number == Library) {
        Writer library;
        for (const Message& function : functions) library.message(LibraryFunctions, copyFunction(function));
        out.message(Library, library);
      }
      if (field.number == Versions || field.number == DebugInfo) out.copy(field);  // The writer's own.
    }
    return out.data();
  }

 private:
  // "^node", "node:1", or in a function "node:result:0".
  std::string edgeAlias(std::string_view edge) {
    if (edge.starts_with('^')) return "^" + disguise_.alias(edge.substr(1));
    const std::string_view node = edge.substr(0, edge.find(':'));
    std::string rest(edge.substr(node.size()));
    if (calls_.contains(node) && !rest.empty()) {
      const std::string result = rest.substr(1, rest.find(':', 1) - 1);
      rest.replace(1, result.size(), disguise_.alias(result));
    }
    return disguise_.alias(node) + rest;
  }

  Writer copyNode(const Message& node) {
    const std::string_view op = node.text(NodeOp);
    Writer out;
    out.text(NodeName, disguise_.alias(node.text(NodeName)))
        .text(NodeOp, functions_.contains(op) ? disguise_.alias(op) : op);
    for (const Field& field : node) {
      if (field.number == NodeInputs) out.text(NodeInputs, edgeAlias(field.text()));
      if (field.number == NodeAttributes) addAttribute(field, op == "Const", out);
    }
    return out;
  }

  // Those that start with an underscore are notes for TensorFlow's own passes.
  void addAttribute(const Field& field, bool ofConstant, Writer& out) {
    const Entry entry(field);
    if (entry.key.starts_with('_')) return;
    if (ofConstant) {
      out.copy(field);
      return;
    }
    out.message(field.number,
                Writer().text(1, entry.key).message(2, copyValue(entry.value, entry.key, false)));
  }

  Writer copyValue(const Message& value, std::string_view key, bool isList) {
    Writer out;
    std::vector<float> floats;
    for (const Field& field : value) {
      if (field.number == ListValue && !isList) {
        out.message(ListValue, copyValue(field.message(), key, true));
      } else if (field.number == TextValue) {
        // A call's configuration names the devices that it was saved with.
        out.text(TextValue, key.starts_with("config") ? ""
                            : holdsUsersText(key)     ? disguise_.alias(field.text())
                                                      : field.text());
      } else if (field.number == FloatValue && isList) {
        field.appendTo(floats);
      } else if (field.number == TensorValue) {
        const Tensor tensor = readTensor(file_, field.message()).load();
        const bool hides = tensor.dtype() == DType::String || tensor.size() > longestSetting;
        out.message(TensorValue,
                    encodeTensor(hides ? disguise_.replaced(tensor) : tensor, field.message().integer(1)));
      } else if (field.number == (isList ? ListedFunctionValue : FunctionValue)) {
        Writer reference;
        reference.text(1, disguise_.alias(field.message().text(1)));
        for (const Field& inner : field.message()) {
          if (inner.number == 2) addAttribute(inner, false, reference);
        }
        out.message(field.number, reference);
      } else {
        out.copy(field);
      }
    }
    Tensor numbers = Tensor::of({std::ssize(floats)}, floats);
    if (numbers.size() > longestSetting) numbers = disguise_.replaced(numbers);
    floats.assign(numbers.values<float>().begin(), numbers.values<float>().end());
    if (key == "boundaries") std::sort(floats.begin(), floats.end());  // Of buckets.
    for (const float number : floats) out.float32(FloatValue, number);
    return out;
  }

  Writer copySignature(const Message& signature) {
    Writer out;
    for (const Field& field : signature) {
      if (field.number == OpName || field.number == ControlOutputs)
        out.text(field.number, disguise_.alias(field.text()));
      if (field.number == TypeParameters || field.number == IsStateful) out.copy(field);
      if (field.number != OpInputs && field.number != OpOutputs) continue;
      Writer argument;
      for (const Field& part : field.message()) {
        if (part.number == ArgumentName) argument.text(part.number, disguise_.alias(part.text()));
        if (part.number > ArgumentDescription) argument.copy(part);
      }
      out.message(field.number, argument);
    }
    return out;
  }

  Writer copyFunction(const Message& function) {
    for (const Message& node : function.messages(FunctionNodes)) {
      if (functions_.contains(node.text(NodeOp))) calls_.insert(node.text(NodeName));
    }
    Writer out;
    for (const Field& field : function) {
      if (field.number == FunctionSignature) out.message(field.number, copySignature(field.message()));
      if (field.number == FunctionNodes) out.message(field.number, copyNode(field.message()));
      if (field.number == Results || field.number == ControlResults) {
        const Message result = field.message();
        out.message(field.number,
                    Writer().text(1, disguise_.alias(result.text(1))).text(2, edgeAlias(result.text(2))));
      }
    }
    calls_.clear();
    return out;
  }

  FilePtr file_;
  Message root_;
  Disguise& disguise_;
  std::set<std::string_view> functions_;
  std::set<std::string_view> calls_;  // The nodes of the function at hand whose op is a function.
};

}  // namespace

std::string disguisedGraph(std::string graphDef, Disguise& disguise) {
  return Copier(std::move(graphDef), disguise).copyGraph();
}

std::string disguisedNode(std::string nodeDef, Disguise& disguise) {
  return Copier(std::move(nodeDef), disguise).copyLoneNode();
}

}  // namespace opscope::tensorflow
