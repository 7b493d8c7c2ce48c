#pragma once

#include "analysis/diff/side.h"

namespace opscope {

// B's options, with each of its inputs fed what its partner in A gets, reordered and quantized as it needs.
RunOptions feedLikeA(const ComparisonRequest& request, RunSide& a, std::vector<std::string>& notes,
                     const Task& task);

// A's options, with the inputs that the user did not give taken from B's dump.
RunOptions feedFromDump(const ComparisonRequest& request, const DumpSide& dump,
                        std::vector<std::string>& notes);

}  // namespace opscope
