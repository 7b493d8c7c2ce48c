#include <algorithm>
#include <utility>

#include "base/error.h"
#include "engine/cuda/dispatch/dispatch.h"

namespace opscope::cuda {
namespace {

using Op = ChainInstruction::Op;

std::pair<Op, uint8_t> opOf(const Primitive& primitive) {
  const auto with = [](Op op, auto kind) { return std::pair(op, static_cast<uint8_t>(kind)); };
  if (const auto* unary = std::get_if<prim::Unary>(&primitive)) return with(Op::Unary, unary->kind);
  if (const auto* binary = std::get_if<prim::Binary>(&primitive)) return with(Op::Binary, binary->kind);
  if (const auto* compare = std::get_if<prim::Compare>(&primitive)) return with(Op::Compare, compare->kind);
  if (const auto* scaling = std::get_if<prim::Requantize>(&primitive))
    return with(Op::Requantize, scaling->rounding);
  return with(holds<prim::Select>(primitive) ? Op::Select : Op::Cast, 0);
}

std::vector<DType> valueTypes(const Chain& chain) {
  std::vector<DType> types;
  types.reserve(chain.reads.size() + chain.steps.size());
  for (const Chain::Read& read : chain.reads) types.push_back(read.dtype);
  for (const Chain::Link& step : chain.steps) types.push_back(step.dtype);
  return types;
}

struct Listing {
  std::vector<ChainInstruction> instructions;
  int slots = 0;
};

// Loads each read just before its first use, and frees a slot after its last: few slots leave room for more
// blocks.
Listing assemble(const Chain& chain) {
  const std::vector<DType> types = valueTypes(chain);
  std::vector<size_t> lastUse(types.size());
  for (size_t i = 0; i < chain.steps.size(); ++i) {
    for (const int operand : chain.steps[i].operands) lastUse[operand] = i;
  }
  Listing listing;
  std::vector<int> slotOf(types.size(), -1), spare;
  const auto place = [&](size_t value) {
    if (spare.empty()) spare.push_back(listing.slots++);
    slotOf[value] = spare.back();
    spare.pop_back();
    return static_cast<uint8_t>(slotOf[value]);
  };
  for (size_t i = 0; i < chain.steps.size(); ++i) {
    const Chain::Link& step = chain.steps[i];
    const auto [op, kind] = opOf(step.primitive);
    const DType operandType = types[step.operands[0]];
    ChainInstruction instruction{op, kind, operandType, computeType(operandType), step.dtype};
    for (size_t k = 0; k < instruction.operands.size(); ++k) {
      const int value = step.operands[std::min(k, step.operands.size() - 1)];
      if (slotOf[value] < 0)
        listing.instructions.push_back(
            {.op = Op::Load, .kind = static_cast<uint8_t>(value), .target = place(value)});
      instruction.operands[k] = static_cast<uint8_t>(slotOf[value]);
    }
    for (const int value : step.operands) {
      if (lastUse[value] == i && slotOf[value] >= 0) spare.push_back(std::exchange(slotOf[value], -1));
    }
    instruction.target = place(chain.reads.size() + i);
    listing.instructions.push_back(instruction);
  }
  return listing;
}

void addReads(ChainProgram& program, const Chain& chain, Operands sources, int wordBytes) {
  const int width = packBytes / wordBytes;
  uint8_t firstAxis = 0;
  for (size_t i = 0; i < chain.reads.size(); ++i) {
    const auto& [source, dtype, layout] = chain.reads[i];
    const auto rank = static_cast<uint8_t>(layout.sizes.size());
    const std::byte* data = addressOf(sources[source]) + layout.offset * bytesOf(dtype);
    const bool inOneRow = rank == 1 || layout.sizes.back() % width == 0;
    const bool packed = inOneRow && bytesOf(dtype) == wordBytes && layout.strides.back() == 1 &&
                        isAligned(data, packBytes) &&
                        std::all_of(layout.strides.begin(), layout.strides.end() - 1,
                                    [&](int64_t stride) { return stride % width == 0; });
    program.reads.at(i) = {data, firstAxis, rank, static_cast<uint8_t>(bytesOf(dtype)), inOneRow, packed};
    for (size_t axis = 0; axis < rank; ++axis)
      program.axes.at(firstAxis++) = {layout.sizes[axis], layout.strides[axis]};
  }
}

bool dividesIntegers(const Chain::Link& step) {
  const auto* binary = std::get_if<prim::Binary>(&step.primitive);
  return binary != nullptr && !isFloat(step.dtype) && math::isDivision(binary->kind);
}

template <class Word>
void launchChain(const Queue& queue, const Chain& chain, Operands sources, const Tensor& result,
                 int64_t first = 0) {
  const Listing listing = assemble(chain);
  RunChain<Word> kernel{
      {.length = static_cast<int>(listing.instructions.size()),
       .slots = listing.slots,
       .first = first,
       .count = result.size(),
       .result = addressOf(result),
       .resultBytes = bytesOf(result.dtype()),
       .resultPacked = bytesOf(result.dtype()) == sizeof(Word) && isAligned(result.data(), packBytes)}};
  std::copy(listing.instructions.begin(), listing.instructions.end(), kernel.program.instructions.begin());
  addReads(kernel.program, chain, sources, sizeof(Word));
  if (std::none_of(chain.steps.begin(), chain.steps.end(), dividesIntegers)) return queue.launch(kernel);
  const auto launch = [&](Counter* fault) {
    kernel.program.divisionByZero = fault;
    queue.launch(kernel);
  };
  if (queue.findFault(launch)) malformed("an integer is divided by zero");
}

}  // namespace

bool canRun(const Chain& chain) {
  if (chain.steps.empty()) return chain.reads.empty() || chain.reads[0].layout.sizes.size() <= mostAxes;
  const std::vector<DType> types = valueTypes(chain);
  size_t axes = 0;
  for (const Chain::Read& read : chain.reads) axes += read.layout.sizes.size();
  return std::all_of(types.begin(), types.end(), hasArithmetic) &&
         types.size() <= ChainProgram::mostInstructions && chain.reads.size() <= ChainProgram::mostReads &&
         axes <= ChainProgram::mostReadAxes && assemble(chain).slots <= ChainProgram::mostSlots;
}

void runChain(const Queue& queue, const Chain& chain, Operands sources, const Tensor& result) {
  if (chain.steps.empty()) {
    const Chain::Read& read = chain.reads[0];
    return copyElements(queue, sources[read.source], read.layout, result,
                        StridedLayout::dense(read.layout.sizes));
  }
  const std::vector<DType> types = valueTypes(chain);
  const bool wide =
      std::any_of(types.begin(), types.end(), [](DType type) { return bytesOf(computeType(type)) == 8; });
  if (wide) return launchChain<uint64_t>(queue, chain, sources, result);
  const int64_t done = runFloatChain(queue, chain, sources, result);
  if (done < result.size()) launchChain<uint32_t>(queue, chain, sources, result, done);
}

void castInto(const Queue& queue, const Tensor& source, const Tensor& target) {
  const Chain cast{{{0, source.dtype(), StridedLayout::dense({source.size()})}},
                   {{prim::Cast{}, {0}, target.dtype()}}};
  runChain(queue, cast, {&source, 1}, target);
}

}  // namespace opscope::cuda
