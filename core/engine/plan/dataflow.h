#pragma once

#include <span>

#include "engine/executor.h"
#include "engine/weight_encoding.h"

namespace opscope::plan {

using OperationId = int32_t;

// A tensor, as a walk over the elements of a node.
struct View {
  OperationId node = -1;
  StridedLayout layout;
};

// A buffer that a run must fill.
struct Operation {
  enum class Kind : uint8_t {
    Cached,       // An earlier run left it.
    Load,         // From the Weight of an Input or a Constant.
    Rows,         // A Gather that reads them from the file of its `table`. Its one operand is the indices.
    Copy,         // Of its operand.
    Elementwise,  // Its operands are broadcast to its shape.
    Other,        // Its operands are dense.
  };

  Kind kind = Kind::Other;
  DType dtype = DType::Unknown;
  bool constant = false;    // It depends on Constants alone.
  bool input = false;       // A copy of an input's default: the same on every run, but no constant.
  bool kept = false;        // Something outside the run reads it, so it cannot be fused away.
  bool isAsWritten = true;  // It comes from the program alone, and not from a value that a caller put in.
  bool isPart = false;      // It holds a step on the way to its slot, and otherwise
  Slot slot = -1;           // this slot,
  Ints order;               // with the axes in this order,
  Ints shape;               // and so of this shape.
  Primitive primitive;      // With its axes renumbered to match.
  std::vector<View> operands;
  Tensor cached;
  std::optional<std::pair<Weight, int64_t>> table;  // With the number of its rows.
  std::shared_ptr<const WeightEncoding> encoding;   // Of a product whose further operands are stored tensors.

  // Whether its elements are fetched, and not computed by a kernel.
  bool isRead() const { return kind == Kind::Cached || kind == Kind::Load || kind == Kind::Rows; }
  // Whether it is the same on every run.
  bool isFixed() const { return constant || input || kind == Kind::Load || kind == Kind::Cached; }
  int64_t size() const { return product(shape); }
  // As a double, since a hostile shape must not overflow before it is refused.
  double bytes() const { return static_cast<double>(size()) * static_cast<double>(elementSize(dtype)); }
};

// The part of a program that one run computes. Reshape, Transpose, Slice and Broadcast have become views, and
// the other primitives work in the order in which their operands lie in memory wherever they can. So a
// transpose sinks through them until it meets its inverse, and is copied only where a kernel needs it.
struct Dataflow {
  std::vector<Operation> nodes;  // Operands come first.
  std::vector<View> results;     // Dense,
  std::vector<Ints> orders;      // with their slots' axes in these orders.
};

// What earlier runs have left, and what later ones may want.
struct History {
  KnownResults known;
  std::span<const int32_t>
      readers;               // For each slot, in the whole program. Empty if nothing is kept for later.
  bool isAsWritten = false;  // What is known is what the program computes.
};

enum class ResultOrder : uint8_t { RowMajor, AsComputed };

// Whether products take narrow weights as they are stored.
enum class Weights : uint8_t { Expanded, Encoded };

// Takes time in proportion to the instructions that are needed and not cached.
Dataflow buildDataflow(const Program& program, std::span<const Slot> slots, Fusion fusion,
                       const History* history, ResultOrder order = ResultOrder::RowMajor,
                       Weights weights = Weights::Expanded);

}  // namespace opscope::plan
