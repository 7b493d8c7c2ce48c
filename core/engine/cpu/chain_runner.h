#pragma once

#include <functional>
#include <map>
#include <span>

#include "engine/chain.h"
#include "engine/cpu/element_loops.h"

namespace opscope::cpu {

// Where the head of a group puts its result: where the chain will put its own, if their elements have one
// size.
Tensor placeForHead(DType dtype, const Tensor& result);

// For as long as it lives, the sources end with that place.
class HeadResult {
 public:
  HeadResult(std::vector<Tensor>& sources, DType dtype, const Tensor& result) : sources_(sources) {
    sources.push_back(placeForHead(dtype, result));
  }
  HeadResult(const HeadResult&) = delete;
  HeadResult& operator=(const HeadResult&) = delete;
  ~HeadResult() { sources_.pop_back(); }

 private:
  std::vector<Tensor>& sources_;
};

// Computes a chain block by block, so that the values between its steps never leave the first-level cache.
class ChainRunner {
 public:
  explicit ChainRunner(const Chain& chain);

  // `result` may share its elements with a source of the same element size that is only read densely.
  void run(std::span<const Tensor> sources, Tensor& result) const;

  // Gives a function that computes any range of the result. A thread may use one such function at a time.
  std::function<void(int64_t begin, int64_t end)> rangeRunner(std::span<const Tensor> sources,
                                                              Tensor& result) const;

  // Gives what runs the chain on these same buffers, as Device::bind. Sources past `isFixed` are not.
  std::function<void()> bind(std::span<const Tensor> sources, const std::vector<bool>& isFixed,
                             Tensor result) const;

 private:
  static constexpr size_t mostOperands = 5;

  struct Loop {
    ElementLoop loop;
    std::array<int, mostOperands>
        operands{};  // Values: the reads, then the steps. Spare places repeat the last.
    int buffer = 0;  // Where the result goes, among the scratch blocks.
  };

  int addStep(const ElementLoop& loop, const std::vector<int>& operands, DType result);
  int addCast(int value, DType to);
  int addPrimitive(const Chain::Link& step, std::vector<int> operands);
  void assignBuffers();

  std::vector<Chain::Read> reads_;
  std::vector<Loop> steps_;
  std::vector<DType> types_;                      // Of each value.
  std::map<std::pair<int, DType>, int> widened_;  // So that a value is widened once for all its readers.
  int bufferCount_ = 0;
  size_t widestElement_ = 1;
};

}  // namespace opscope::cpu
