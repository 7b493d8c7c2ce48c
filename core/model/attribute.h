#pragma once

#include <string>
#include <variant>
#include <vector>

#include "tensor/weight.h"

namespace opscope {

using GraphId = int32_t;  // Index into Model::graphs.
inline constexpr int32_t noId = -1;

// A function, branch or loop body that an attribute names.
struct GraphRef {
  GraphId graph = noId;  // noId if the model lacks it.
  std::string name;
};

// An enum is held as the name of its value. monostate is a value that opscope does not read.
using AttributeValue = std::variant<std::monostate, bool, int64_t, double, std::string, DType, Shape, Weight,
                                    GraphRef, Ints, std::vector<double>, std::vector<std::string>,
                                    std::vector<DType>, std::vector<Shape>, std::vector<GraphRef>>;

struct Attribute {
  Attribute(std::string name, AttributeValue value);
  // Out of line: the variant's special members are slow to compile.
  Attribute(const Attribute&);
  Attribute(Attribute&&) noexcept;
  Attribute& operator=(const Attribute&);
  Attribute& operator=(Attribute&&) noexcept;
  ~Attribute();

  std::string name;
  AttributeValue value;
};

// Printable, on one line, with lists cut after `maxItems`. A weight shows as its type.
std::string toString(const AttributeValue& value, size_t maxItems = 32);

}  // namespace opscope
