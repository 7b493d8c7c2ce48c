#include "engine/builder/known_values.h"

#include <algorithm>
#include <cmath>

#include "engine/cpu/compute.h"

namespace opscope {
namespace {

bool isSmall(const TensorType& type) {
  return type.isConcrete() && isReal(type.dtype) && type.elementCount().value() <= KnownValues::mostElements;
}

KnownValues::Content contentOf(const TensorType& type, Dims elements) {
  const bool whole = std::ssize(elements) == type.elementCount().value() &&
                     std::all_of(elements.begin(), elements.end(), [](Dim dim) { return dim.isInteger(); });
  if (whole) return {Tensor::fromInts(type.dtype, toInts(*type.shape), toInts(elements)), {}};
  return {{}, std::move(elements)};
}

}  // namespace

Dims elementsOf(const Tensor& tensor) {
  if (!isFloat(tensor.dtype())) return toDims(tensor.toInts());
  Dims elements;
  for (const double value : tensor.toDoubles()) {
    const bool whole = std::abs(value) < 0x1p53 && value == std::floor(value);
    elements.push_back(whole ? Dim(static_cast<int64_t>(value)) : Dim::unknown());
  }
  return elements;
}

void KnownValues::noteAdded(const Instruction& instruction) {
  promising_.resize(program_.slots.size());
  const Slot result = instruction.results[0];
  if (instruction.results.size() > 1 || !isSmall(program_.type(result))) return;
  const auto& operands = instruction.operands;
  const bool operandsSmall =
      std::all_of(operands.begin(), operands.end(), [&](Slot slot) { return isSmall(program_.type(slot)); });
  promising_[result] = std::holds_alternative<prim::Constant>(instruction.primitive) ||
                       (operandsSmall && std::any_of(operands.begin(), operands.end(),
                                                     [&](Slot slot) -> bool { return promising_[slot]; }));
}

void KnownValues::setElements(Slot slot, Dims elements) {
  if (!isSmall(program_.type(slot))) return;
  promising_[slot] = true;
  contents_[slot] = contentOf(program_.type(slot), std::move(elements));
}

const KnownValues::Content& KnownValues::content(Slot slot) {
  // Chains can be as long as the graph, so no recursion.
  std::vector<Slot> pending = {slot};
  while (!pending.empty()) {
    const Slot next = pending.back();
    if (!promising_[next]) contents_.try_emplace(next);
    if (contents_.contains(next)) {
      pending.pop_back();
      continue;
    }
    const Instruction& instruction = program_.producer(next);
    const size_t depth = pending.size();
    for (const Slot operand : instruction.operands) {
      if (!contents_.contains(operand)) pending.push_back(operand);
    }
    if (pending.size() == depth) contents_.emplace(next, fold(instruction));
  }
  return contents_.at(slot);
}

KnownValues::Content KnownValues::fold(const Instruction& instruction) {
  if (const auto* constant = std::get_if<prim::Constant>(&instruction.primitive))
    return {constant->data.load(), {}};
  const TensorType& type = program_.type(instruction.results[0]);
  std::vector<const Content*> operands;
  std::vector<Tensor> tensors;
  for (const Slot operand : instruction.operands) {
    operands.push_back(&contents_.at(operand));
    if (operands.back()->tensor.valid()) tensors.push_back(operands.back()->tensor);
  }
  if (tensors.size() == operands.size())
    return {cpu::compute(instruction.primitive, tensors, {&type, 1})[0], {}};
  return contentOf(type, foldSymbolically(program_, instruction, operands));
}

}  // namespace opscope
