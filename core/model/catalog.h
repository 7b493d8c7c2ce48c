#pragma once

#include <map>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "model/attribute.h"

namespace opscope {

struct ArgumentSchema {
  std::string name;
  std::string description;
  bool list = false;  // Stands for any number of tensors.
  bool optional = false;
};

struct AttributeSchema {
  std::string name;
  std::string type;  // As the metadata spells it: "int64[]", "type", or an enum's name.
  std::string description;
  AttributeValue defaultValue;  // monostate if there is none.
  bool visible = true;          // False for attributes that only clutter a box, such as TensorFlow's T.
};

// One entry of a Netron-style metadata file.
struct OpSchema {
  std::string name;
  std::string domain;   // The entry's "module".
  int32_t version = 0;  // The operator set version that it holds from.
  std::string category;
  std::string description;
  std::vector<ArgumentSchema> inputs;
  std::vector<ArgumentSchema> outputs;
  std::vector<AttributeSchema> attributes;
  // The whole entry as shipped, for the facts that only its format's reader understands.
  std::shared_ptr<const nlohmann::json> entry;

  const AttributeSchema* attribute(std::string_view attributeName) const;
};

// The name of the argument at `position` among `count`: "filter", "values[2]", or the bare position.
std::string argumentName(const std::vector<ArgumentSchema>& arguments, size_t position, size_t count);

// The ops of one format.
class Catalog {
 public:
  explicit Catalog(std::vector<OpSchema> ops);

  // Reads a Netron-style metadata file.
  static Catalog fromFile(const std::string& path);
  // metadata/FORMAT.json, read once.
  static std::shared_ptr<const Catalog> shipped(const std::string& formatId);

  // The newest entry of that name and domain that is not newer than `version`; with version 0, the newest.
  const OpSchema* find(std::string_view name, std::string_view domain = {}, int32_t version = 0) const;
  const std::vector<OpSchema>& ops() const { return ops_; }

 private:
  std::vector<OpSchema> ops_;
  std::multimap<std::string, size_t, std::less<>> byName_;
};

}  // namespace opscope
