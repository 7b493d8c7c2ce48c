#pragma once

#include "formats/pt2/json_fields.h"
#include "model/model.h"

namespace opscope::pt2 {

// Gives the node its origin, and the rest of its metadata.
void readNodeMetadata(const Json& metadata, Node& node);

}  // namespace opscope::pt2
