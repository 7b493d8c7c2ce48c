#pragma once

#include "diagram/drawing.h"

// The same picture gives the same bytes.
namespace opscope::diagram {

std::string toSvg(const Picture& picture);
std::string toDot(const Picture& picture);
std::string toJson(const Picture& picture);

}  // namespace opscope::diagram
