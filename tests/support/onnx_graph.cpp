#include "support/onnx_graph.h"

#include <map>

namespace opscope::test {
namespace {

using wire::Writer;

int codeOf(DType dtype) {
  static const std::map<DType, int> codes = {
      {DType::Float32, 1},   {DType::UInt8, 2}, {DType::Int8, 3},     {DType::Int32, 6},
      {DType::Int64, 7},     {DType::Bool, 9},  {DType::Float16, 10}, {DType::Float64, 11},
      {DType::BFloat16, 16}, {DType::Int4, 22}};
  return codes.at(dtype);
}

std::string rawData(const Tensor& tensor) {
  const std::string_view bytes = asText(tensor.bytes());
  if (tensor.dtype() != DType::Int4) return std::string(bytes);
  std::string packed((bytes.size() + 1) / 2, '\0');
  for (size_t i = 0; i < bytes.size(); ++i)
    packed[i / 2] = static_cast<char>(packed[i / 2] | (bytes[i] & 15) << (i % 2 * 4));
  return packed;
}

}  // namespace

std::string OnnxGraph::node(const std::string& name, const std::string& op, const Names& inputs,
                            const Attributes& attributes, const Names& moreOutputs) {
  Writer node = Writer().text(2, name).text(3, name).text(4, op.substr(op.find(':') + 1));
  if (const size_t colon = op.find(':'); colon != std::string::npos) {
    node.text(7, op.substr(0, colon));
    domains_.insert(op.substr(0, colon));
  }
  for (const std::string& input : inputs) node.text(1, input);
  for (const std::string& output : moreOutputs) node.text(2, output);
  for (const auto& [key, value] : attributes) {
    Writer attribute = Writer().text(1, key);
    if (const auto* number = std::get_if<double>(&value))
      attribute.float32(2, static_cast<float>(*number)).integer(20, 1);
    if (const auto* integer = std::get_if<int64_t>(&value)) attribute.integer(3, *integer).integer(20, 2);
    if (const auto* list = std::get_if<Ints>(&value)) attribute.packed(8, *list).integer(20, 7);
    if (const auto* text = std::get_if<std::string>(&value)) attribute.text(4, *text).integer(20, 3);
    if (const auto* body = std::get_if<const OnnxGraph*>(&value)) attribute.message(6, (*body)->graph_).integer(20, 5);
    node.message(5, attribute);
  }
  graph_.message(1, node);
  return name;
}

std::string OnnxGraph::cast(const std::string& name, const std::string& input, DType to) {
  return node(name, "Cast", {input}, {{"to", int64_t{codeOf(to)}}});
}

std::string OnnxGraph::input(const std::string& name, const Ints& shape, DType dtype) {
  Writer dims;
  for (const int64_t size : shape) dims.message(1, Writer().integer(1, size));
  graph_.message(11, Writer().text(1, name).message(
                         2, Writer().message(1, Writer().integer(1, codeOf(dtype)).message(2, dims))));
  return name;
}

std::string OnnxGraph::constant(const std::string& name, const Ints& shape, const std::vector<double>& values,
                                DType dtype) {
  graph_.message(5, Writer()
                        .text(8, name)
                        .integer(2, codeOf(dtype))
                        .packed(1, shape)
                        .text(9, rawData(Tensor::fromDoubles(dtype, shape, values))));
  return name;
}

std::string OnnxGraph::externalConstant(const std::string& name, const Ints& shape,
                                        const std::string& location) {
  const Writer place = Writer().text(1, "location").text(2, location);
  graph_.message(5, Writer().text(8, name).integer(2, 1).packed(1, shape).message(13, place).integer(14, 1));
  return name;
}

void OnnxGraph::output(const std::string& name) { graph_.message(12, Writer().text(1, name)); }

std::string OnnxGraph::bytes(int operatorSet) const {
  Writer model = Writer().integer(1, 10).message(7, graph_).message(8, Writer().integer(2, operatorSet));
  for (const std::string& domain : domains_) model.message(8, Writer().text(1, domain).integer(2, 1));
  return model.data();
}

}  // namespace opscope::test
