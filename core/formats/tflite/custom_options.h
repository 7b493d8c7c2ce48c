#pragma once

#include "formats/flatbuffer/flat_table.h"
#include "model/attribute.h"

namespace opscope::tflite {

// The options of a custom operator. Most are a FlexBuffers map, whose entries become attributes; what is not
// understood becomes one attribute of bytes.
std::vector<Attribute> readCustomOptions(const FlatTable& operatorTable, const std::string& op);

}  // namespace opscope::tflite
