#pragma once

#include <string>
#include <vector>

#include "tensor/tensor.h"

namespace opscope::test {

// Writes a TensorFlow text graph, the shortest way to a model in a test. Each method gives its node's name.
class TextGraph {
 public:
  // `attributes` are pairs of a name and an AttrValue's text: {"axis", "i: 1"}.
  using Attributes = std::vector<std::pair<std::string, std::string>>;

  std::string node(const std::string& name, const std::string& op, const std::vector<std::string>& inputs,
                   const Attributes& attributes = {});
  std::string input(const std::string& name, const Ints& shape,
                    const std::string& type = "DT_FLOAT");  // -1 is dynamic.
  std::string floats(const std::string& name, const Ints& shape, const std::vector<double>& values);
  std::string ints(const std::string& name, const Ints& shape, const Ints& values);
  // Seeded values in [-1, 1).
  std::string weights(const std::string& name, const Ints& shape, uint64_t seed);
  void append(const std::string& text) { text_ += text; }

  const std::string& text() const { return text_; }

 private:
  std::string text_;
};

std::string shapeAttribute(const Ints& shape);
std::vector<double> seededValues(int64_t count, uint64_t seed);

}  // namespace opscope::test
