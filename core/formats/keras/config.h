#pragma once

#include <nlohmann/json.hpp>

#include "model/model.h"

// The JSON in which Keras describes a model.
namespace opscope::keras {

using Json = nlohmann::json;

// Takes Python's NaN and Infinity too, and bounds the depth, so that walks over the result may recurse.
Json parseConfig(std::string_view text);

const Json& field(const Json& object, const char* key);  // Null if there is none.
std::string textField(const Json& object, const char* key);
bool flagField(const Json& object, const char* key, bool fallback);
const Json::array_t& itemsOf(const Json& list);

// Without the wrapper that marks a tuple, or in early files an array.
const Json& untupled(const Json& value);

// The module of a serialized object that is not Keras's own, else empty.
std::string foreignModuleOf(const Json& object);

// A number, nested lists of them, or a serialized array. Python's own numbers give Float64 and Int64.
std::optional<Tensor> constantOf(const Json& value);

// A list of sizes, with null for those that are open.
Shape shapeOfConfig(const Json& sizes);

// Adds a layer's option or a call's argument. The options of an inner layer become "cell.units".
void addOption(Node& node, const std::string& name, const Json& wrapped);

}  // namespace opscope::keras
