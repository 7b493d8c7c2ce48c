#pragma once

#include "model/model.h"

namespace opscope {

// What the user typed for an attribute, in the type that the node or its op's schema gives it. A list is
// written "1,2" or "[1, 2]".
AttributeValue parseAttribute(const Node& node, const std::string& name, const std::string& text);

}  // namespace opscope
