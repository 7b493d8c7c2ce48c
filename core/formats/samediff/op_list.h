#pragma once

#include "model/catalog.h"

// ND4J's op catalogue, nd4j-op-def.pbtxt.
namespace opscope::samediff {

bool isOpList(const MappedFile& file);

// Each argument's description gives its kind, and its index among a node's arguments of that kind.
Catalog readOpList(const MappedFile& file);

}  // namespace opscope::samediff
