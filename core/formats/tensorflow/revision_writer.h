#pragma once

#include "formats/protobuf/wire.h"
#include "formats/revision/revision.h"

// Each writes a whole model again, in binary. What was not changed is copied from its file.
namespace opscope::tensorflow {

void writeRevisedGraph(const Revision& revision, bool isMetaGraph, ModelFiles& files);
void writeRevisedSavedModel(const Revision& revision, const wire::Message& served, ModelFiles& files);

}  // namespace opscope::tensorflow
