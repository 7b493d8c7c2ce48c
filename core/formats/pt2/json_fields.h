#pragma once

#include <nlohmann/json.hpp>

#include "base/error.h"

namespace opscope::pt2 {

using Json = nlohmann::json;

// The file writes a choice between kinds as an object whose one key names the kind.
struct Choice {
  const std::string& kind;
  const Json& value;
};

inline Choice choiceOf(const Json& object) {
  if (!object.is_object() || object.size() != 1) malformed("an argument does not say of what kind it is");
  return {object.begin().key(), object.begin().value()};
}

inline const std::string& textOf(const Json& text) { return text.get_ref<const std::string&>(); }
inline const Json::array_t& listOf(const Json& list) { return list.get_ref<const Json::array_t&>(); }

// Null for a field that is left out or None.
inline const Json* optionalField(const Json& object, const std::string& key) {
  const auto found = object.find(key);
  return found == object.end() || found->is_null() ? nullptr : &*found;
}

// The library would cut a fraction off without a word.
inline int64_t integerOf(const Json& number) {
  if (!number.is_number_integer()) malformed("a field that must be an integer is a {}", number.type_name());
  return number.get<int64_t>();
}

}  // namespace opscope::pt2
