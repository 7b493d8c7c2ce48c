#include "formats/tflite/custom_options.h"

#include <flatbuffers/flexbuffers.h>

#include "base/error.h"
#include "formats/tensorflow/attributes.h"
#include "formats/tensorflow/disguised.h"
#include "formats/tensorflow/graph_fields.h"
#include "formats/tflite/schema.h"
#include "model/catalog.h"

namespace opscope::tflite {
namespace {

// Larger options are compiled programs for an accelerator, not settings.
constexpr size_t longestSettings = 16'384;

// Reads FlexBuffers data with every offset checked, and throws Error for anything else. The library's own
// verifier asserts on some damaged input.
class FlexData {
 public:
  explicit FlexData(Bytes bytes) : bytes_(bytes), allowance_(4 * bytes.size()) {}

  std::vector<Attribute> attributes() {
    const Item root = rootItem();
    if (root.type != Map) malformed("not a map");
    const size_t values = target(root);
    const size_t width = root.childWidth;
    const size_t count = lengthBefore(values, width);
    const size_t keys = target({.position = values - 3 * width, .width = width});
    const size_t keyWidth = number(values - 2 * width, width);
    std::vector<Attribute> found;
    for (size_t i = 0; i < count; ++i) {
      found.emplace_back(keyAt(target({.position = keys + i * keyWidth, .width = keyWidth})),
                         valueOf(itemAt(values + i * width, width, values + count * width + i)));
    }
    return found;
  }

  // Of data that is a list of two strings.
  Bytes secondString() {
    const Item root = rootItem();
    const size_t start = target(root);
    const size_t width = root.childWidth;
    if (root.type != Vector || lengthBefore(start, width) != 2) malformed("not a pair");
    const Item second = itemAt(start + width, width, start + 2 * width + 1);
    if (second.type != String) malformed("not a string");
    return stringOf(second);
  }

 private:
  enum Type : uint8_t {
    Int = 1,
    UInt = 2,
    Float = 3,
    String = 5,
    Map = 9,
    Vector = 10,
    IntVector = 11,
    UIntVector = 12,
    FloatVector = 13,
    Bool = 26
  };

  struct Item {
    size_t position = 0;
    size_t width = 0;       // Of the number or offset at `position`.
    size_t childWidth = 0;  // Of what an offset leads to.
    uint8_t type = 0;
  };

  Bytes range(size_t position, size_t length) const {
    if (position > bytes_.size() || length > bytes_.size() - position) malformed("out of bounds");
    return bytes_.subspan(position, length);
  }

  uint64_t number(size_t position, size_t width) const {
    if (width == 0 || width > sizeof(uint64_t)) malformed("no such width");
    uint64_t value = 0;
    std::memcpy(&value, range(position, width).data(), width);
    return value;
  }

  Item itemAt(size_t position, size_t width, size_t typePosition) const {
    const uint64_t packed = number(typePosition, 1);
    return {position, width, size_t{1} << (packed & 3), static_cast<uint8_t>(packed >> 2)};
  }

  Item rootItem() const {
    const size_t width = number(bytes_.size() - 1, 1);
    return itemAt(bytes_.size() - 2 - width, width, bytes_.size() - 2);
  }

  Bytes stringOf(const Item& item) {
    return range(target(item), lengthBefore(target(item), item.childWidth));
  }

  size_t target(const Item& item) const { return item.position - number(item.position, item.width); }

  // Entries may share their contents, so what is copied is counted.
  size_t spend(size_t length) {
    if (length > allowance_) malformed("too long");
    allowance_ -= length;
    return length;
  }

  size_t lengthBefore(size_t position, size_t width) { return spend(number(position - width, width)); }

  std::string keyAt(size_t position) {
    const std::string_view rest = asText(range(position, bytes_.size() - position));
    return std::string(rest.substr(0, spend(rest.find('\0'))));
  }

  int64_t integerOf(const Item& item) const {
    const uint64_t bits = number(item.position, item.width);
    const size_t spare = item.type == Int ? 64 - 8 * item.width : 0;
    return static_cast<int64_t>(bits << spare) >> spare;
  }

  double realOf(const Item& item) const {
    if (item.type != Float) return static_cast<double>(integerOf(item));
    const DType dtype = item.width == sizeof(double) ? DType::Float64 : DType::Float32;
    return Tensor::fromBytes(dtype, {}, range(item.position, item.width)).at(0);
  }

  AttributeValue listOf(const Item& list) {
    const size_t start = target(list);
    const size_t width = list.childWidth;
    const size_t count = lengthBefore(start, width);
    Ints integers;
    std::vector<double> reals;
    for (size_t i = 0; i < count; ++i) {
      const Item item = list.type == Vector
                            ? itemAt(start + i * width, width, start + count * width + i)
                            : Item{start + i * width, width, 0, static_cast<uint8_t>(list.type - Vector)};
      if (item.type < Int || item.type > Float) return {};
      if (item.type != Float) integers.push_back(integerOf(item));
      reals.push_back(realOf(item));
    }
    if (integers.size() == count) return integers;
    return reals;
  }

  AttributeValue valueOf(const Item& item) {
    switch (item.type) {
      case Int:
      case UInt: return integerOf(item);
      case Float: return realOf(item);
      case Bool: return integerOf(item) != 0;
      case String: return std::string(asText(stringOf(item)));
      case Vector:
      case IntVector:
      case UIntVector:
      case FloatVector: return listOf(item);
      default: return {};
    }
  }

  Bytes bytes_;
  size_t allowance_;
};

// MediaPipe stores the C struct that TFLite's own transposed convolution takes.
std::vector<Attribute> transposedConvolutionOptions(Bytes bytes) {
  constexpr int64_t count = 3;
  if (bytes.size() < count * sizeof(int32_t)) malformed("too short");
  const Ints fields = Tensor::fromBytes(DType::Int32, {count}, bytes.first(count * sizeof(int32_t))).toInts();
  return {{"padding", std::string(fields[0] == 1 ? "SAME" : "VALID")},
          {"stride_w", fields[1]},
          {"stride_h", fields[2]}};
}

// A Select TF operator stores the name of its TensorFlow op, and then the node as a GraphDef holds it.
std::vector<Attribute> selectTfOptions(const FilePtr& file, Bytes bytes) {
  const wire::Message definition(FlexData(bytes).secondString());
  std::vector<tensorflow::Entry> entries;
  for (const wire::Field& field : definition) {
    if (field.number == tensorflow::NodeAttributes) entries.emplace_back(field);
  }
  return tensorflow::readAttributes(
      file, entries, Catalog::shipped("tensorflow")->find(definition.text(tensorflow::NodeOp)));
}

}  // namespace

Bytes customOptionsOf(const FlatTable& operatorTable) {
  const auto offset = operatorTable.scalar<uint64_t>(OperatorField::CustomOptionsOffset);
  if (offset <= 1) return operatorTable.bytes(OperatorField::CustomOptions);
  return operatorTable.bytesAt(offset, operatorTable.scalar<uint64_t>(OperatorField::CustomOptionsSize));
}

std::string disguisedCustomOptions(Bytes options, const Node& node, Disguise& disguise) {
  if (!node.op.starts_with("Flex")) {
    if (node.schema == nullptr) requireSetting(node.op, "custom_options", options.size());
    return std::string(asText(options));
  }
  flexbuffers::Builder pair;
  pair.Vector([&] {
    pair.String(node.op.substr(std::string_view("Flex").size()));
    pair.String(tensorflow::disguisedNode(std::string(asText(FlexData(options).secondString())), disguise));
  });
  pair.Finish();
  return {pair.GetBuffer().begin(), pair.GetBuffer().end()};
}

std::vector<Attribute> readCustomOptions(const FlatTable& operatorTable, const std::string& op) {
  const FilePtr& file = operatorTable.file();
  const Bytes bytes = customOptionsOf(operatorTable);
  if (bytes.empty()) return {};
  const Attribute opaque("custom_options", Weight::inFile(DType::UInt8, {std::ssize(bytes)}, file, bytes));
  if (bytes.size() > longestSettings) return {opaque};
  operatorTable.countAsCopied(bytes);
  try {
    if (op.starts_with("Flex")) return selectTfOptions(file, bytes);
    return op == "Convolution2DTransposeBias" ? transposedConvolutionOptions(bytes)
                                              : FlexData(bytes).attributes();
  } catch (const Error&) {
    return {opaque};
  }
}

}  // namespace opscope::tflite
