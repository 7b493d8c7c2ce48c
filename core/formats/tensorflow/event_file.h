#pragma once

#include <optional>

#include "formats/protobuf/wire.h"

// The logs that TensorFlow writes for TensorBoard.
namespace opscope::tensorflow {

bool isEventFile(const MappedFile& file);

struct LoggedGraph {
  std::optional<wire::Message> message;
  bool isMetaGraph = false;
  bool cutShort = false;  // The file ends inside a record, as a writer that was stopped leaves it.
};

// The last graph that is there in whole.
LoggedGraph findLoggedGraph(const MappedFile& file);

}  // namespace opscope::tensorflow
