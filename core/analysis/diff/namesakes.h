#pragma once

#include "analysis/sources/tensor_source.h"

namespace opscope {

// The tensors of two models that have one name and size, and what that is worth. In two copies of one graph,
// a tensor's place is as good as a name.
struct Namesakes {
  Namesakes(const TensorSource& a, const TensorSource& b);

  std::vector<std::optional<size_t>> inB;  // By tensor of A.
  bool decide = false;                     // The models share their names.
  bool suffice = false;                    // And all of A's tensors have one, so no values are needed.
};

// A name without what converters add: "serving_default_x:0" is "x".
std::string bareName(std::string_view name);

// Converters hand out such names for outputs in an order of their own: "Identity_1".
bool isConvertersNumbering(std::string_view name);

}  // namespace opscope
