#pragma once

#include <optional>
#include <unordered_map>
#include <vector>

#include "engine/program.h"

namespace opscope {

// What can be told of small tensors without a device: their values where they follow from constants, and
// otherwise those elements that are dimensions. Nothing is worked out, or read from the model's file,
// until somebody asks.
class KnownValues {
 public:
  static constexpr int64_t mostElements = 1024;

  struct Content {
    Tensor tensor;  // Valid if every element is known.
    Dims elements;  // Otherwise one for each element, or none if nothing is known.
  };

  explicit KnownValues(const Program& program) : program_(program) {}

  // Call for each instruction as it is added.
  void noteAdded(const Instruction& instruction);
  void setElements(Slot slot, Dims elements);

  const Content& content(Slot slot);

 private:
  Content fold(const Instruction& instruction);

  const Program& program_;
  // By slot: whether it is small and has a small constant or a dimension among its ancestors' roots.
  std::vector<bool> promising_;
  std::unordered_map<Slot, Content> contents_;
};

// The elements of a tensor, unknown where they are not whole numbers.
Dims elementsOf(const Tensor& tensor);

// The elements of an instruction's result, from operands that are only partly known; empty if the
// primitive gives no way to tell.
Dims foldSymbolically(const Program& program, const Instruction& instruction,
                      const std::vector<const KnownValues::Content*>& operands);

}  // namespace opscope
