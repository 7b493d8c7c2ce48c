#include "support/text_graph.h"

#include <fmt/core.h>

namespace opscope::test {

std::string shapeAttribute(const Ints& shape) {
  std::string text = "shape {";
  for (const int64_t size : shape) text += fmt::format(" dim {{ size: {} }}", size);
  return text + " }";
}

std::vector<double> seededValues(int64_t count, uint64_t seed) {
  std::vector<double> values(count);
  seed *= 0x9e3779b97f4a7c15;
  for (double& value : values) {
    seed = seed * 6364136223846793005 + 1442695040888963407;
    value = static_cast<double>(seed >> 44) / (1 << 19) - 1;
  }
  return values;
}

std::string TextGraph::node(const std::string& name, const std::string& op,
                            const std::vector<std::string>& inputs, const Attributes& attributes) {
  text_ += fmt::format(R"(node {{ name: "{}" op: "{}")", name, op);
  for (const std::string& input : inputs) text_ += fmt::format(R"( input: "{}")", input);
  for (const auto& [key, value] : attributes)
    text_ += fmt::format(R"( attr {{ key: "{}" value {{ {} }} }})", key, value);
  text_ += " }\n";
  return name;
}

std::string TextGraph::input(const std::string& name, const Ints& shape, const std::string& type) {
  if (text_.empty()) text_ = "versions { producer: 1000 }\n";  // Before 22, an empty shape means unknown.
  return node(name, "Placeholder", {}, {{"dtype", "type: " + type}, {"shape", shapeAttribute(shape)}});
}

std::string TextGraph::floats(const std::string& name, const Ints& shape, const std::vector<double>& values) {
  std::string tensor = "tensor { dtype: DT_FLOAT tensor_" + shapeAttribute(shape);
  for (const double value : values) tensor += fmt::format(" float_val: {}", value);
  return node(name, "Const", {}, {{"dtype", "type: DT_FLOAT"}, {"value", tensor + " }"}});
}

std::string TextGraph::ints(const std::string& name, const Ints& shape, const Ints& values) {
  std::string tensor = "tensor { dtype: DT_INT32 tensor_" + shapeAttribute(shape);
  for (const int64_t value : values) tensor += fmt::format(" int_val: {}", value);
  return node(name, "Const", {}, {{"dtype", "type: DT_INT32"}, {"value", tensor + " }"}});
}

std::string TextGraph::weights(const std::string& name, const Ints& shape, uint64_t seed) {
  return floats(name, shape, seededValues(product(shape), seed));
}

}  // namespace opscope::test
