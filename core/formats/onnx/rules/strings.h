#pragma once

#include <functional>

#include "engine/builder.h"

// No device holds strings, so an op that picks or compares them runs on numbers that stand for them, and its
// result is put together while the node is lowered.
namespace opscope::onnx {

inline bool holdsStrings(Value x) { return x.type().dtype == DType::String; }

// The same values, with an Int64 in place of each string. Equal strings get equal numbers.
Values numberStrings(const Values& values);

// Applies an op that only picks among the elements of `sources`, which may be strings.
Value pickElements(const Values& sources, const std::function<Value(const Values&)>& pick);

}  // namespace opscope::onnx
