#include "engine/cpu/chain_runner.h"

#include <cstring>

#include "engine/cpu/kernels.h"
#include "engine/cpu/saturation.h"

namespace opscope::cpu {
namespace {

constexpr int64_t blockSize = 512;
constexpr size_t cacheLine = 64;

// Gives consecutive blocks of one read's walk, in place where they lie in one piece.
class BlockReader {
 public:
  // `buffer` has room for two blocks.
  BlockReader(const Chain::Read& read, const Tensor& source, std::byte* buffer, int64_t size)
      : layout_(read.layout),
        source_(elements<std::byte>(source)),
        buffer_(buffer),
        bytes_(static_cast<int64_t>(elementSize(read.dtype))),
        rowLength_(layout_.sizes.back()),
        stride_(layout_.strides.back()) {
    // A scalar or a short row that repeats is laid out once, long enough for a block to start anywhere in it.
    if (layout_.strides[0] != 0) return;
    const int64_t period = size / layout_.sizes[0];
    if (period > blockSize) return;
    period_ = period;
    const int64_t needed = std::min(period + blockSize, size);
    if (period == 1) {
      copyRun(bytes_, source_ + layout_.offset * bytes_, 0, buffer_, needed);
      return;
    }
    gather(0, period);
    for (int64_t done = period; done < needed; done *= 2) {
      std::memcpy(buffer_ + done * bytes_, buffer_, std::min(done, needed - done) * bytes_);
    }
  }

  const void* block(int64_t start, int64_t count) {
    if (period_ > 0) return period_ == 1 ? buffer_ : buffer_ + start % period_ * bytes_;
    if (stride_ == 1 && (layout_.sizes.size() == 1 || start % rowLength_ + count <= rowLength_)) {
      return source_ + layout_.offsetOf(start) * bytes_;
    }
    gather(start, count);
    return buffer_;
  }

 private:
  void gather(int64_t start, int64_t count) {
    const size_t rank = layout_.sizes.size();
    const int64_t rows = rank > 1 ? layout_.sizes[rank - 2] : 1;
    int64_t column = start % rowLength_, row = start / rowLength_ % rows;
    int64_t rowOffset = layout_.offsetOf(start - column);
    for (int64_t done = 0;; column = 0) {
      const int64_t length = std::min(rowLength_ - column, count - done);
      copyRun(bytes_, source_ + (rowOffset + column * stride_) * bytes_, stride_, buffer_ + done * bytes_,
              length);
      done += length;
      if (done == count) return;
      if (++row == rows) row = 0;
      rowOffset = row == 0 ? layout_.offsetOf(start + done) : rowOffset + layout_.strides[rank - 2];
    }
  }

  const StridedLayout& layout_;
  const std::byte* source_;
  std::byte* buffer_;
  int64_t bytes_;
  int64_t rowLength_;
  int64_t stride_;
  int64_t period_ = 0;
};

std::byte* threadScratch(size_t bytes) {
  struct alignas(cacheLine) Line {
    std::array<std::byte, cacheLine> bytes;
  };
  thread_local std::vector<Line> lines;
  if (lines.size() * cacheLine < bytes) lines.resize(bytes / cacheLine + 1);
  return reinterpret_cast<std::byte*>(lines.data());
}

void logicalNot(const ElementLoop&, const void* const* operands, void* result, int64_t count) {
  const auto* x = static_cast<const uint8_t*>(operands[0]);
  std::transform(x, x + count, static_cast<uint8_t*>(result), [](uint8_t value) { return value == 0; });
}

}  // namespace

Tensor placeForHead(DType dtype, const Tensor& result) {
  if (elementSize(dtype) != elementSize(result.dtype())) return Tensor::uninitialized(dtype, result.shape());
  return {dtype, result.shape(), result.storage()};
}

ChainRunner::ChainRunner(const Chain& chain) : reads_(chain.reads) {
  std::vector<int> renumbered;
  for (const Chain::Read& read : reads_) {
    renumbered.push_back(static_cast<int>(types_.size()));
    types_.push_back(read.dtype);
  }
  for (size_t next = 0; next < chain.steps.size();) {
    const std::optional<Saturation> joined = findSaturation(chain, next);
    std::vector<int> operands = joined ? joined->operands : chain.steps[next].operands;
    for (int& operand : operands) operand = renumbered[operand];
    next += joined ? joined->steps : 1;
    const Chain::Link& last = chain.steps[next - 1];
    renumbered.resize(reads_.size() + next, joined ? addStep(joined->loop, operands, last.dtype)
                                                   : addPrimitive(last, std::move(operands)));
  }
  for (const DType type : types_) widestElement_ = std::max(widestElement_, elementSize(type));
  assignBuffers();
}

int ChainRunner::addStep(const ElementLoop& loop, const std::vector<int>& operands, DType result) {
  Loop& step = steps_.emplace_back(Loop{loop});
  for (size_t i = 0; i < mostOperands; ++i) step.operands[i] = operands[std::min(i, operands.size() - 1)];
  types_.push_back(result);
  return static_cast<int>(types_.size()) - 1;
}

int ChainRunner::addCast(int value, DType to) { return addStep(castLoop(types_[value], to), {value}, to); }

// Narrow types are widened before a step and rounded after it.
int ChainRunner::addPrimitive(const Chain::Link& step, std::vector<int> operands) {
  if (holds<prim::Cast>(step.primitive)) return addCast(operands[0], step.dtype);
  if (holds<prim::Select>(step.primitive)) {
    return addStep(elementLoop(step.primitive, step.dtype), operands, step.dtype);
  }
  const auto* unary = std::get_if<prim::Unary>(&step.primitive);
  if (unary != nullptr && unary->kind == UnaryKind::Not && step.dtype == DType::Bool) {
    return addStep({logicalNot}, operands, DType::Bool);
  }
  const auto* binary = std::get_if<prim::Binary>(&step.primitive);
  const bool wrapsAlike = step.dtype == DType::Int16 && binary != nullptr && binary->kind <= BinaryKind::Sub;
  const DType wide = wrapsAlike ? DType::Int16 : computeType(types_[operands[0]]);
  for (int& operand : operands) {
    if (types_[operand] == wide) continue;
    const auto [entry, isNew] = widened_.try_emplace({operand, wide});
    if (isNew) entry->second = addCast(operand, wide);
    operand = entry->second;
  }
  const DType produced = holds<prim::Compare>(step.primitive) ? DType::Bool : wide;
  const int value = addStep(elementLoop(step.primitive, wide), operands, produced);
  return produced == step.dtype ? value : addCast(value, step.dtype);
}

// A step never writes to the buffer of its own operand, whose elements may have another size.
void ChainRunner::assignBuffers() {
  std::vector<size_t> lastReader(types_.size());
  for (size_t i = 0; i < steps_.size(); ++i) {
    for (const int operand : steps_[i].operands) lastReader[operand] = i;
  }
  std::vector<int> spare;
  for (size_t i = 0; i < steps_.size(); ++i) {
    if (spare.empty()) spare.push_back(bufferCount_++);
    steps_[i].buffer = spare.back();
    spare.pop_back();
    for (const int operand : steps_[i].operands) {
      if (operand < std::ssize(reads_) || lastReader[operand] != i) continue;
      spare.push_back(steps_[operand - reads_.size()].buffer);
      lastReader[operand] = steps_.size();
    }
  }
}

void ChainRunner::run(std::span<const Tensor> sources, Tensor& result) const {
  parallelFor(divideUp(result.size(), blockSize), blockSize * std::ssize(steps_) / 2,
              [&](int64_t begin, int64_t end) {
                rangeRunner(sources, result)(begin * blockSize, std::min(end * blockSize, result.size()));
              });
}

std::function<void(int64_t, int64_t)> ChainRunner::rangeRunner(std::span<const Tensor> sources,
                                                               Tensor& result) const {
  const size_t blockBytes = blockSize * widestElement_;
  std::byte* scratch = threadScratch((bufferCount_ + 2 * reads_.size()) * blockBytes);
  std::vector<BlockReader> readers;
  readers.reserve(reads_.size());
  for (const Chain::Read& read : reads_) {
    std::byte* buffer = scratch + (bufferCount_ + 2 * readers.size()) * blockBytes;
    readers.emplace_back(read, sources[read.source], buffer, result.size());
  }
  return [this, scratch, blockBytes, readers = std::move(readers),
          values = std::vector<const void*>(types_.size()), results = mutableElements<std::byte>(result),
          resultBytes = elementSize(result.dtype())](int64_t begin, int64_t end) mutable {
    for (int64_t start = begin; start < end; start += blockSize) {
      const int64_t count = std::min(blockSize, end - start);
      size_t next = 0;
      for (BlockReader& reader : readers) values[next++] = reader.block(start, count);
      for (const Loop& step : steps_) {
        std::array<const void*, mostOperands> operands;
        for (size_t i = 0; i < mostOperands; ++i) operands[i] = values[step.operands[i]];
        void* target =
            &step == &steps_.back() ? results + start * resultBytes : scratch + step.buffer * blockBytes;
        step.loop.function(step.loop, operands.data(), target, count);
        values[next++] = target;
      }
    }
  };
}

}  // namespace opscope::cpu
