#pragma once

#include "formats/part_writer.h"

// Copies that hold only what they need in order to run. The values of constants are the writer's to replace.
namespace opscope::tensorflow {

std::string disguisedGraph(std::string graphDef, Disguise& disguise);
std::string disguisedNode(std::string nodeDef, Disguise& disguise);

}  // namespace opscope::tensorflow
