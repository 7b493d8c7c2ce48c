#pragma once

#include "formats/gguf/architecture.h"
#include "formats/gguf/stored_tensors.h"

namespace opscope::gguf {

// The graph that llama.cpp would run. Throws, with its name, for a tensor that is missing, misshapen or has
// no place in it.
Graph rebuildGraph(const Architecture& architecture, const StoredTensors& tensors);

}  // namespace opscope::gguf
