#pragma once

#include <functional>
#include <span>

#include "formats/flatbuffer/flat_copy.h"
#include "model/catalog.h"

// Decodes any table of options from the op's metadata. Each item of the entry's "attributes" that has a
// "slot" is the field with that id:
//
//   {"name": "stride_w", "type": "int32", "slot": 1, "default": 1}
//   {"name": "padding", "type": "Padding", "slot": 0, "storage": "int8", "values": ["SAME", "VALID"],
//    "default": "SAME"}
//   {"name": "attr", "type": "table[]", "slot": 1, "fields": [{"name": "key", "type": "string", "slot": 0}]}
//
//   "type"                          becomes
//   boolean, int8 ... uint64,       bool, int64_t or double
//   float32, float64
//   string                          std::string
//   any name, with "values"         the value's name, or the number as text if it has none. "values" lists
//   the
//                                   names from 0 on, or maps numbers to them: {"0": "NCHW", "100": "NC4HW4"}.
//                                   "storage" is the integer type in the file.
//   type, with "values"             a DType. The names are those of dtypeName; any other gives Unknown.
//   graph                           a GraphRef, from an int32 index into `graphNames`
//   bytes                           a Weight of uint8, which stays in the file
//   table, with "fields"            an attribute for each field, named "attr.key", or "attr[2].key" in a
//   vector
//
// All but bytes take "[]" for a vector; that of booleans becomes Ints.
//
// A writer leaves out a scalar that equals its default, so scalars are always given: an absent one as its
// "default", else as 0. An absent string, vector or table gives no attribute. A field that cannot be read
// becomes monostate, so that the model still opens and only a rule that needs it fails.
namespace opscope {

std::vector<Attribute> decodeAttributes(const FlatTable& options, const OpSchema& schema,
                                        std::span<const std::string> graphNames = {});

// A copy of a table of options, with the graphs that it names renumbered. `schema` may be null. See copyTable
// for the fields that the metadata lacks.
FlatSpec copyOptions(const FlatTable& options, const OpSchema* schema,
                     const std::function<GraphId(GraphId)>& renumber);

// Takes a number, a flag, an enum's name, a text or a list of numbers. `schema` may be null.
void setOption(FlatSpec& options, const OpSchema* schema, const std::string& name,
               const AttributeValue& value);

}  // namespace opscope
