#pragma once

#include "formats/flatbuffer/flat_table.h"
#include "formats/part_writer.h"

namespace opscope::tflite {

Bytes customOptionsOf(const FlatTable& operatorTable);

// Those of a Select TF operator hold a whole node of TensorFlow, with its name and its source's.
std::string disguisedCustomOptions(Bytes options, const Node& node, Disguise& disguise);

// The options of a custom operator. Most are a FlexBuffers map, whose entries become attributes; what is not
// understood becomes one attribute of bytes.
std::vector<Attribute> readCustomOptions(const FlatTable& operatorTable, const std::string& op);

}  // namespace opscope::tflite
