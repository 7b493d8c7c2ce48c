#pragma once

#include "formats/part_writer.h"
#include "formats/protobuf/wire.h"

namespace opscope::tensorflow {

// A frozen GraphDef of the part. `graphDef` is the one that the model was read from.
WrittenPart writeGraphDef(const Model& model, wire::Message graphDef, const Part& part);

}  // namespace opscope::tensorflow
