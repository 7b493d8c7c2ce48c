#pragma once

#include <map>

#include "formats/lowering/runtime_notes.h"
#include "formats/mslite/rules/operands.h"

// Where the runtime's CPU kernels do not compute what the file says. Each was run in release 2.0.0 and read
// in 2.7. Where both do the same on any processor, that is computed; anything else is noted as a doubt.
// Those releases do not read the old operator set, whose nodes follow the file.
namespace opscope::mslite {

// A node's first result as the runtime computes it, with the notes that go with that.
Value asTheRuntimeComputes(Builder& b, const NodeView& node, Value byFile);

// For rules that follow the runtime by themselves.

bool ignoresActivation(const NodeView& node);
// The first input of an op whose int8 kernel copies the stored integers, whatever the result's parameters.
Value copiedInput(const NodeView& node);
// Whether the first input and the result are int8 with one scale each, in the new operator set.
bool runsInInt8(const NodeView& node);
// For int8 kernels that narrow their result without clamping it.
void noteDoubtWhereItWraps(const NodeView& node, Value realResult);

// Is given a node's first result as the file defines and stores it, and gives the runtime's.
using Kernel = Value (*)(Builder&, const NodeView&, Value byFile);
using Kernels = std::map<std::string, Kernel, std::less<>>;

// By op.
const Kernels& plainKernels();
const Kernels& int8Kernels();

Value divisionKernel(Builder& b, const NodeView& node, Value byFile);
Value resizeKernel(Builder& b, const NodeView& node, Value byFile);
Value int8ResizeKernel(Builder& b, const NodeView& node, Value byFile);

}  // namespace opscope::mslite
