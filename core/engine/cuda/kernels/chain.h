#pragma once

#include "engine/cuda/kernels/elements.h"
#include "engine/cuda/kernels/walk.h"

// Any chain that float_chain.h does not take is a short program that each thread interprets on 16 bytes of
// elements, so a fused group reads and writes device memory once. Values wait in shared memory, since
// registers cannot be indexed at run time.
namespace opscope::cuda {

struct ChainInstruction {
  enum class Op : uint8_t { Load, Unary, Binary, Compare, Select, Cast, Requantize };

  Op op;
  uint8_t kind;  // Which read, or the primitive's own enumeration.
  DType operandType;
  DType computeType;
  DType resultType;
  uint8_t target;  // A slot, as the operands are.
  std::array<uint8_t, 3> operands;
};

struct ChainRead {
  const void* data;
  uint8_t firstAxis;
  uint8_t rank;
  uint8_t bytes;
  bool inOneRow;  // No pack crosses the end of the last axis.
  bool packed;    // Every pack is contiguous and aligned.
};

struct ChainProgram {
  static constexpr int slotBytes = threadsPerBlock * packBytes;
  static constexpr int mostSlots = mostSharedBytes / slotBytes;
  static constexpr size_t mostInstructions = 80;
  static constexpr size_t mostReads = 48;
  static constexpr size_t mostReadAxes = 80;

  std::array<ChainInstruction, mostInstructions> instructions;
  std::array<ChainRead, mostReads> reads;
  std::array<WalkAxis, mostReadAxes> axes;
  int length;
  int slots;
  int64_t first;  // The elements before it are done.
  int64_t count;
  void* result;
  int resultBytes;
  bool resultPacked;
  Counter* divisionByZero;  // Null if no integer is divided.
};

template <class T>
OPSCOPE_DEVICE uint64_t applyIn(const ChainInstruction& step, uint64_t first, uint64_t second) {
  using Op = ChainInstruction::Op;
  T value = decode<T>(step.operandType, first);
  const T other = decode<T>(step.operandType, second);
  if (step.op == Op::Compare) return math::compare(static_cast<CompareKind>(step.kind), value, other);
  if (step.op == Op::Binary) value = math::binary(static_cast<BinaryKind>(step.kind), value, other);
  if (step.op == Op::Unary) {
    const auto kind = static_cast<UnaryKind>(step.kind);
    if (kind == UnaryKind::Not && step.resultType == DType::Bool) return value == 0;
    value = math::unary(kind, value);
  }
  return encode(step.resultType, value);
}

// Any step, on the stored bits of one element. It is large, so all lanes call one copy.
template <class Word>
OPSCOPE_DEVICE OPSCOPE_NOINLINE Word applyToLane(ChainInstruction step, Word a, Word b, Word c) {
  if (step.op == ChainInstruction::Op::Select) return a != 0 ? b : c;
  if (step.op == ChainInstruction::Op::Requantize) {
    return static_cast<uint32_t>(math::requantize(static_cast<Rounding>(step.kind), static_cast<int32_t>(a),
                                                  static_cast<int32_t>(b), static_cast<int32_t>(c)));
  }
  if constexpr (sizeof(Word) == 8) {
    if (step.computeType == DType::Float64) return applyIn<double>(step, a, b);
    if (step.computeType == DType::Int64) return applyIn<int64_t>(step, a, b);
    if (step.computeType == DType::UInt64) return applyIn<uint64_t>(step, a, b);
  }
  return static_cast<Word>(step.computeType == DType::Float32 ? applyIn<float>(step, a, b)
                                                              : applyIn<int32_t>(step, a, b));
}

// Word holds the widest element of the chain: uint32_t or uint64_t.
template <class Word>
struct RunChain {
  using Words = Pack<Word>;
  static constexpr int width = Words::width;

  ChainProgram program;

  Grid grid() const {
    return {threadForEach(partsOf(program.count - program.first, width)).blocks,
            program.slots * ChainProgram::slotBytes};
  }

  OPSCOPE_DEVICE void run(const Block& block) const {
    forEachItem(block, partsOf(program.count - program.first, width), [&](int64_t item) {
      Words* slots = static_cast<Words*>(block.sharedMemory) + (item & (threadsPerBlock - 1));
      const int64_t first = program.first + item * width;
      for (int i = 0;; ++i) {
        const ChainInstruction step = program.instructions[i];
        const Words value = step.op == ChainInstruction::Op::Load ? load(program.reads[step.kind], first)
                                                                  : apply(step, slots);
        if (i + 1 == program.length) return store(value, first);
        slots[step.target * threadsPerBlock] = value;
      }
    });
  }

  // Lanes past the end repeat the last element.
  OPSCOPE_DEVICE Words load(const ChainRead& read, int64_t first) const {
    const WalkAxis* axes = &program.axes[read.firstAxis];
    const int64_t start = offsetAlong(axes, read.rank, first), last = program.count - 1 - first;
    if (read.packed && last >= width - 1)
      return loadAt<Words>(static_cast<const Word*>(read.data) + start, 0);
    Words words;
    OPSCOPE_UNROLL
    for (int i = 0; i < width; ++i) {
      const int64_t lane = math::minimum<int64_t>(i, last);
      const int64_t offset = read.inOneRow ? start + lane * axes[read.rank - 1].stride
                                           : offsetAlong(axes, read.rank, first + lane);
      words.lanes[i] = static_cast<Word>(loadBits(read.data, offset, read.bytes));
    }
    return words;
  }

  OPSCOPE_DEVICE Words apply(const ChainInstruction& step, const Words* slots) const {
    Words a = slots[step.operands[0] * threadsPerBlock];
    const Words b = slots[step.operands[1] * threadsPerBlock];
    const Words c = slots[step.operands[2] * threadsPerBlock];
    const bool divides = step.op == ChainInstruction::Op::Binary && !isFloat(step.operandType) &&
                         math::isDivision(static_cast<BinaryKind>(step.kind));
    OPSCOPE_UNROLL
    for (int i = 0; i < width; ++i) {
      if (divides && b.lanes[i] == 0) lowerAtomically(program.divisionByZero, 0);
      a.lanes[i] = applyToLane(step, a.lanes[i], b.lanes[i], c.lanes[i]);
    }
    return a;
  }

  OPSCOPE_DEVICE void store(const Words& words, int64_t first) const {
    if (program.resultPacked && first + width <= program.count) {
      return storeAt(static_cast<Word*>(program.result) + first, 0, words);
    }
    OPSCOPE_UNROLL
    for (int i = 0; i < width; ++i) {
      if (first + i < program.count)
        storeBits(program.result, first + i, program.resultBytes, words.lanes[i]);
    }
  }
};

}  // namespace opscope::cuda
