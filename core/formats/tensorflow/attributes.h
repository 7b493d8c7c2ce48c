#pragma once

#include <map>

#include "formats/protobuf/wire.h"
#include "model/model.h"

namespace opscope::tensorflow {

// One entry of a map from strings to messages.
struct Entry {
  explicit Entry(const wire::Field& field);

  std::string_view key;
  wire::Message value;
};

std::map<std::string_view, wire::Message> mapAt(wire::Message message, uint32_t number);

// Decodes an AttrValue inside `file`. `type` is the catalogue's, which tells what an empty list is a list of.
// A GraphRef gets its name only.
AttributeValue readAttribute(const FilePtr& file, wire::Message value, std::string_view type = {});

// In the order of the op's schema; those that it lacks follow by name.
std::vector<Attribute> readAttributes(const FilePtr& file, const std::vector<Entry>& entries,
                                      const OpSchema* schema);

}  // namespace opscope::tensorflow
