#pragma once

#include "model/model.h"

// ONNX Runtime's NCHWc ops keep channels in blocks of 8 or 16, by the processor that saved the model. The
// file does not state which.
namespace opscope::onnx {

inline constexpr const char* nchwcDomain = "com.microsoft.nchwc";

// The attributes that each such node is given. The second is a note for the user, where the size is not
// certain.
inline constexpr const char* blockAttribute = "_channel_block";
inline constexpr const char* blockDoubtAttribute = "_channel_block_note";

void settleChannelBlocks(Model& model);

}  // namespace opscope::onnx
