#pragma once

#include <span>

#include "engine/cpu/gemm/code_panels.h"

namespace opscope::cpu {

// Where a product finds its weights: packed, or as they are stored.
struct WeightSource {
  const std::byte* packed = nullptr;
  const std::byte* codes = nullptr;
  const float* zeroPoints = nullptr;
  const float* scales = nullptr;
};

// Packs a matrix of weights into panels that keep its encoding, and decodes a block of one panel at a time.
// A packed panel is its codes, then its zero points, then its scales.
class WeightPanels {
 public:
  // What one thread packs and decodes into. Each is allocated when it is first needed.
  struct Scratch {
    Tensor codes, values;
  };

  struct Bytes {
    const std::byte* start = nullptr;
    int64_t count = 0;
  };

  WeightPanels() = default;
  // No block has more than `mostTerms`.
  WeightPanels(const WeightEncoding& encoding, int64_t terms, int64_t mostTerms);

  // The codes are of a compute type already.
  bool isPlain() const { return bits_ >= 32; }
  // Such weights are never packed: each block is decoded from where it is stored.
  bool isInBlocks() const { return encoding_.blocks != nullptr; }
  const MatrixWalk& walk() const { return encoding_.codes; }
  int64_t bytesOfCode() const { return bits_ / 8; }
  int64_t bytesInColumn() const { return bytesInColumn_; }
  void describe(Ints& form) const;

  void pack(const WeightSource& source, const Panel& panel, std::byte* all) const;
  // The packed codes of a block, for prefetching them.
  Bytes codesOf(const std::byte* all, const Panel& panel, TermRange terms) const;
  // In the compute type, with rows `panel.width` apart.
  const void* block(const WeightSource& source, const Panel& panel, TermRange terms, Scratch& scratch) const;

 private:
  using Parameter = std::optional<WeightEncoding::Parameter>;

  // Where the rows that cover some terms start, in bytes for each column, from where their panel does.
  struct Places {
    int64_t codes, zeroPoints, scales;
  };

  int64_t blockOf(const Parameter& parameter) const { return parameter ? parameter->block : terms_; }
  Places placesOf(int64_t term) const;
  Places placesInScratch(TermRange terms) const;
  const float* decodeStored(const std::byte* stored, const Panel& panel, TermRange terms,
                            Scratch& scratch) const;
  void packRange(const WeightSource& source, const Panel& panel, TermRange terms, const Places& places,
                 std::byte* target) const;
  void packParameter(const Parameter& parameter, const float* values, float fallback, const Panel& panel,
                     TermRange terms, std::byte* target) const;

  WeightEncoding encoding_{};
  int bits_ = 0;
  int64_t terms_ = 0, mostTerms_ = 0, bytesInColumn_ = 0;
  Places whole_{};
};

// Of weights that lie densely, as [terms, columns] or transposed.
WeightEncoding denseEncoding(DType dtype, const Ints& shape, int64_t terms, int64_t columns,
                             bool isTransposed);

// Adds all that decides what is packed.
void describeEncoding(const WeightEncoding& encoding, Ints& form);

}  // namespace opscope::cpu
