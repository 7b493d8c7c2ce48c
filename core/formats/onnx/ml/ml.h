#pragma once

#include "formats/onnx/rules/rules.h"

// The domain ai.onnx.ml, and what its ops share. The standard says little about them, so ONNX Runtime's
// results are the measure.
namespace opscope::onnx {

inline constexpr const char* mlDomain = "ai.onnx.ml";

void addCategories(RuleTable& rules);
void addFeatures(RuleTable& rules);
void addLinearModels(RuleTable& rules);
void addSupportVectors(RuleTable& rules);
void addTrees(RuleTable& rules);

// Reading nodes. These ops keep their parameters in attributes.

// Input 0 as [rows, features] of that type. A vector is one row.
Value featureRows(const NodeView& node, DType dtype = DType::Float32);
// As a vector, which is empty if the attribute is absent.
Value floatsOf(Builder& b, const NodeView& node, std::string_view attribute);
// The list or tensor in the first of these attributes that holds anything, as a vector; else a false Value.
// A name that ends in "strings" holds strings, in "floats" float32, in "tensor" a tensor, and else int64.
Value firstListOf(Builder& b, const NodeView& node, std::initializer_list<std::string_view> attributes);
// False for NaN. Unlike isNan, this tells `opscope nan` that an input may have missing values.
Value isPresent(Value x);
Value intVector(Builder& b, const Ints& values);

// Scores, which are [rows, classes or targets].

enum class Transform : uint8_t { None, Softmax, Logistic, SoftmaxZero, Probit };  // TreeEnsemble's numbers.

Transform transformOf(const NodeView& node);
// Only Probit changes a single column.
Value transformed(const NodeView& node, Value scores);
// Two classes' scores from one column, which is the second's probability or else its margin. Of the
// transforms, a margin takes Logistic, and either takes Probit as a probability.
Value pairedScores(const NodeView& node, Value score, bool isProbability);
// Says that the run does as ONNX Runtime does, which is to leave post_transform out.
void noteTransformIgnored(const NodeView& node);

// Classes.

Value classLabels(Builder& b, const NodeView& node);  // A vector of integers or strings.
Value labelsAt(Value labels, Value positions);
// The position of each row's first largest score. NaN wins only in the first place.
Value bestClass(Value scores);

}  // namespace opscope::onnx
