#pragma once

#include <optional>

#include "model/catalog.h"

// ND4J's op catalogue, nd4j-op-def.pbtxt.
namespace opscope::samediff {

// Each argument's description gives its kind, and its index among a node's arguments of that kind.
std::optional<Catalog> readOpList(const MappedFile& file);

}  // namespace opscope::samediff
