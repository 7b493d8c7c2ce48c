#pragma once

#include "model/model.h"

// Whether two attributes, types or weights are the same, for the comparison of structure.
namespace opscope {

// The names of graphs do not count, since their contents are compared instead.
bool sameAttribute(const AttributeValue& a, const AttributeValue& b);

// The names of dynamic dimensions do not count, nor does what either side does not know.
bool sameType(const TensorType& a, const TensorType& b);

// For weights of one type and shape. Empty if they are equal bit for bit; else how they differ.
std::string describeDifference(const Weight& a, const Weight& b);

}  // namespace opscope
