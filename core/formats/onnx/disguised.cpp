#include "formats/onnx/disguised.h"

#include <set>

#include "formats/onnx/fields.h"
#include "formats/onnx/functions.h"
#include "formats/onnx/tensor_reader.h"
#include "formats/protobuf/writer.h"
#include "tensor/packed.h"

// Each message names the fields that it keeps, so one that a later exporter adds is left out.
namespace opscope::onnx {
namespace {

using wire::Field;
using wire::Message;
using wire::Writer;

constexpr std::string_view classicDomain = "ai.onnx.ml";

// Class labels, categories and vocabularies, as against the name of a mode.
bool holdsUsersText(std::string_view attribute) {
  return attribute.find("string") != std::string_view::npos || attribute == "stopwords";
}

// Element types and fixed sizes. Tensors, sequences, maps and optionals all nest in this way.
Writer bareType(const Message& type) {
  Writer out;
  for (const Field& kind : type) {
    const bool isTensor = kind.number == TypeField::Tensor || kind.number == TypeField::SparseTensor;
    if (!isTensor && kind.number != TypeField::Sequence && kind.number != TypeField::Map &&
        kind.number != TypeField::Optional)
      continue;
    Writer inner;
    for (const Field& field : kind.message()) {
      if (field.type != wire::Type::Length) {
        inner.copy(field);
      } else if (!isTensor) {
        inner.message(field.number, bareType(field.message()));
      } else {
        Writer shape;
        for (const Field& dim : field.message()) {
          const std::optional<Field> size = dim.message().find(DimensionField::Size);
          shape.message(dim.number, size ? Writer().copy(*size) : Writer());
        }
        inner.message(field.number, shape);
      }
    }
    out.message(kind.number, inner);
  }
  return out;
}

class Copier {
 public:
  Copier(const FilePtr& part, const Model& model, Disguise& disguise)
      : root_(part->bytes()), disguise_(disguise), tensors_(Model{.file = part}) {
    for (const Graph& graph : model.graphs) {
      for (const ValueInfo& value : graph.values) {
        if (value.weight && disguise.hides(value)) hidden_.emplace(value.name, value.weight->size());
        if (value.weight && value.parametersPerElement == 0 && isFloat(value.weight->dtype()))
          scales_.insert(value.name);
      }
    }
    for (const Message& function : root_.messages(ModelField::Function))
      functions_.emplace(domainName(function.text(FunctionField::Domain)),
                         function.text(FunctionField::Name));
  }

  std::string copy() {
    Writer out;
    for (const Field& field : root_) {
      if (field.number == ModelField::Graph) {
        out.message(field.number, copyGraph(field.message(), true));
      } else if (field.number == ModelField::Function) {
        out.message(field.number, copyFunction(field.message()));
      } else if (field.number != ModelField::Opset) {
        out.copy(field);  // The writer's own.
      }
    }
    addOpsets(root_, ModelField::Opset, out);
    return out.data();
  }

 private:
  // The op whose attributes are being copied.
  struct Owner {
    bool isFunction = false;
    bool isClassic = false;
    std::string_view constant;  // The name of its result, if it is a Constant.
  };

  // A domain of local functions is named after the user's package.
  std::string domainAlias(std::string_view domain) { return disguise_.alias("domain " + domainName(domain)); }

  void addOpsets(const Message& owner, uint32_t number, Writer& out) {
    for (const Message& opset : owner.messages(number)) {
      const std::string domain = domainName(opset.text(OpsetField::Domain));
      const auto add = [&](const std::string& name) {
        out.message(number, Writer()
                                .text(OpsetField::Domain, name)
                                .integer(OpsetField::Version, opset.integer(OpsetField::Version)));
      };
      if (domain.empty() || usedDomains_.contains(domain)) add(domain);
      if (const auto next = functions_.lower_bound({domain, ""});
          next != functions_.end() && next->first == domain)
        add(domainAlias(domain));
    }
  }

  Writer copyGraph(const Message& graph, bool isMain) {
    Writer out;
    for (const Field& field : graph) {
      switch (field.number) {
        case GraphField::Node: out.message(field.number, copyNode(field.message())); break;
        case GraphField::Name: out.text(field.number, isMain ? "part" : disguise_.alias(field.text())); break;
        case GraphField::Initializer:
          out.message(field.number,
                      copyTensor(field.message(), {.constant = field.message().text(TensorField::Name)}));
          break;
        case GraphField::SparseInitializer:
          out.message(field.number, copySparseTensor(field.message()));
          break;
        case GraphField::Input:
        case GraphField::Output: {
          Writer port;
          port.text(ValueInfoField::Name, disguise_.alias(field.message().text(ValueInfoField::Name)));
          if (const auto type = field.message().find(ValueInfoField::Type))
            isMain ? port.copy(*type) : port.message(type->number, bareType(type->message()));
          out.message(field.number, port);
          break;
        }
        default: break;
      }
    }
    return out;
  }

  Writer copyNode(const Message& node) {
    const std::string domain = domainName(node.text(NodeField::Domain));
    const std::string_view op = node.text(NodeField::Op);
    const Owner owner{functions_.contains({domain, op}), domain == classicDomain,
                      op == "Constant" ? node.text(NodeField::Output) : ""};
    if (!owner.isFunction) usedDomains_.insert(domain);
    Writer out;
    out.text(NodeField::Op, owner.isFunction ? disguise_.alias(op) : op)
        .text(NodeField::Domain, owner.isFunction ? domainAlias(domain) : domain);
    for (const Field& field : node) {
      if (field.number == NodeField::Input || field.number == NodeField::Output ||
          field.number == NodeField::Overload)
        out.text(field.number, disguise_.alias(field.text()));
      if (field.number == NodeField::Attribute)
        out.message(field.number, copyAttribute(field.message(), owner));
    }
    return out;
  }

  bool hidesNumbers(const Owner& owner, int64_t count) const {
    if (!owner.constant.empty()) return hidden_.contains({owner.constant, count});
    return owner.isClassic || count > longestSetting;
  }

  Writer copyAttribute(const Message& attribute, const Owner& owner) {
    const std::string_view name = attribute.text(AttributeField::Name);
    Writer out;
    out.text(AttributeField::Name, owner.isFunction ? disguise_.alias(name) : name);
    std::vector<float> floats;
    std::vector<int64_t> ints;
    for (const Field& field : attribute) {
      switch (field.number) {
        case AttributeField::Floats: field.appendTo(floats); break;
        case AttributeField::Ints: field.appendTo(ints); break;
        case AttributeField::Reference: out.text(field.number, disguise_.alias(field.text())); break;
        case AttributeField::String:
        case AttributeField::Strings:
          holdsUsersText(name) ? out.text(field.number, disguise_.alias(field.text())) : out.copy(field);
          break;
        case AttributeField::Tensor:
        case AttributeField::Tensors: out.message(field.number, copyTensor(field.message(), owner)); break;
        case AttributeField::SparseTensor:
          out.message(field.number, copySparseTensor(field.message()));
          break;
        case AttributeField::Graph:
        case AttributeField::Graphs: out.message(field.number, copyGraph(field.message(), false)); break;
        case AttributeField::TypeProto: out.message(field.number, bareType(field.message())); break;
        case AttributeField::Float:
        case AttributeField::Int:
        case AttributeField::Type: out.copy(field); break;
        default: break;
      }
    }
    Tensor numbers = Tensor::of({std::ssize(floats)}, floats);
    if (name != "kernel_params" && hidesNumbers(owner, numbers.size())) numbers = disguise_.replaced(numbers);
    for (const float number : numbers.values<float>()) out.float32(AttributeField::Floats, number);
    if (!owner.constant.empty() && hidesNumbers(owner, std::ssize(ints)))
      ints = disguise_.replaced(Tensor::of({std::ssize(ints)}, ints)).toInts();
    for (const int64_t number : ints) out.integer(AttributeField::Ints, number);
    return out;
  }

  Writer copyTensor(const Message& tensor, const Owner& owner) {
    Tensor elements = tensors_.dense(tensor).load();
    // In an attribute, integers are settings, such as the modes of a tree's nodes.
    const bool couldBeLearned = !owner.constant.empty() || !isInteger(elements.dtype()) || !owner.isClassic;
    if (elements.dtype() == DType::String || (couldBeLearned && hidesNumbers(owner, elements.size())))
      elements = scales_.contains(owner.constant) && isFloat(elements.dtype())
                     ? disguise_.replacedScales(elements)
                     : disguise_.replaced(elements);
    Writer out;
    for (const Field& field : tensor) {
      if (field.number == TensorField::Dims || field.number == TensorField::DataType) out.copy(field);
      if (field.number == TensorField::Name) out.text(field.number, disguise_.alias(field.text()));
    }
    if (elements.dtype() != DType::String) return out.text(TensorField::RawData, packedBytes(elements));
    for (const std::string& text : elements.strings()) out.text(TensorField::StringData, text);
    return out;
  }

  Writer copySparseTensor(const Message& tensor) {
    Writer out;
    for (const Field& field : tensor) {
      if (field.number == SparseTensorField::Dims) out.copy(field);
      if (field.number == SparseTensorField::Values || field.number == SparseTensorField::Indices)
        out.message(field.number, copyTensor(field.message(), {.isClassic = true}));
    }
    return out;
  }

  Writer copyFunction(const Message& function) {
    Writer out;
    out.text(FunctionField::Domain, domainAlias(function.text(FunctionField::Domain)));
    for (const Field& field : function) {
      switch (field.number) {
        case FunctionField::Name:
        case FunctionField::Input:
        case FunctionField::Output:
        case FunctionField::Attribute:
        case FunctionField::Overload: out.text(field.number, disguise_.alias(field.text())); break;
        case FunctionField::AttributeWithDefault:
          out.message(field.number, copyAttribute(field.message(), {.isFunction = true}));
          break;
        case FunctionField::Node: out.message(field.number, copyNode(field.message())); break;
        default: break;
      }
    }
    addOpsets(function, FunctionField::Opset, out);
    return out;
  }

  Message root_;
  Disguise& disguise_;
  TensorReader tensors_;
  std::set<std::pair<std::string_view, int64_t>>
      hidden_;  // With their sizes, since inner graphs reuse names.
  std::set<std::pair<std::string, std::string_view>> functions_;  // Domain and name.
  std::set<std::string_view> scales_;
  std::set<std::string> usedDomains_;
};

}  // namespace

std::string disguised(std::string part, const Model& model, Disguise& disguise) {
  const FilePtr file = MappedFile::inMemory("", std::move(part));
  return Copier(file, model, disguise).copy();
}

}  // namespace opscope::onnx
