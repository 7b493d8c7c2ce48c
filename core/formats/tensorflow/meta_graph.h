#pragma once

#include "base/task.h"
#include "formats/protobuf/wire.h"
#include "model/model.h"

namespace opscope::tensorflow {

// Where a graph's variables are stored.
struct CheckpointSource {
  std::string prefix;  // Relative to the model's folder; empty for none.
  // The file belongs with that checkpoint, so initializers must not stand in for it. Otherwise the
  // checkpoint merely lies in the same folder, and is used if it fits.
  bool required = false;
};

// These read a message inside model.file.
void readMetaGraph(Model& model, wire::Message metaGraph, const CheckpointSource& source, const Task& task);
void readBareGraph(Model& model, wire::Message graphDef, const CheckpointSource& source, const Task& task);
void readSavedModel(Model& model, wire::Message savedModel, const Task& task);

wire::Message servedMetaGraph(wire::Message savedModel);  // The one that readSavedModel reads.
wire::Message graphDefIn(wire::Message metaGraph);

// A checkpoint with no graph, as one variable for each tensor.
void readLoneCheckpoint(Model& model, const std::string& prefix);

}  // namespace opscope::tensorflow
