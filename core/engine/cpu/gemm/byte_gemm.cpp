#include "engine/cpu/gemm/byte_gemm.h"

#include <cstring>

#include "engine/cpu/kernels.h"
#include "engine/primitive_traits.h"

namespace opscope::cpu {
namespace {

struct Range {
  int16_t lowest, highest;
};

// With 0, which padding stands for.
Range rangeOf(const int16_t* x, int64_t count) {
  int16_t lowest = 0, highest = 0;
  for (int64_t i = 0; i < count; ++i) {
    lowest = std::min(lowest, x[i]);
    highest = std::max(highest, x[i]);
  }
  return {lowest, highest};
}

void takeBytes(const int16_t* x, int lowest, int shift, uint8_t* __restrict bytes, int64_t count) {
  if (shift == 0) {
    for (int64_t i = 0; i < count; ++i) bytes[i] = static_cast<uint8_t>(x[i] - lowest);
  } else {
    for (int64_t i = 0; i < count; ++i) bytes[i] = static_cast<uint8_t>((x[i] - lowest) >> 8);
  }
}

// Makes the bytes signed with `flip`, and adds them to their columns' totals.
void flipAndTotal(uint32_t* words, int64_t rows, int64_t width, uint32_t flip, uint32_t* __restrict totals) {
  for (int64_t row = 0; row < rows; ++row, words += width) {
    for (int64_t i = 0; i < width; ++i) {
      const uint32_t raised = (words[i] ^= flip) ^ 0x80808080;
      const uint32_t pairs = (raised & 0x00ff00ff) + (raised >> 8 & 0x00ff00ff);
      totals[i] += (pairs & 0xffff) + (pairs >> 16) - 4 * 128;
    }
  }
}

void addMultiples(uint32_t* __restrict sums, const int32_t* values, uint32_t factor, int64_t count) {
  for (int64_t i = 0; i < count; ++i) sums[i] += static_cast<uint32_t>(values[i]) * factor;
}

// The bytes of a word that are among `count` terms.
uint32_t maskOfTerms(int64_t count) { return count >= 4 ? ~0U : (1U << (8 * count)) - 1; }

}  // namespace

ByteGemm::ByteGemm(const Primitive& primitive, const Ints& x, const WeightEncoding& weights,
                   const Ints& result)
    : encoding_(weights),
      groups_(holds<prim::Conv>(primitive) ? std::get<prim::Conv>(primitive).groups : 1),
      columns_(result.back()),
      pixels_(product(result) / columns_),
      channels_(x.back() / groups_),
      words_(divideUp(channels_, 4)),
      taps_(product(weights.shape) / columns_ / channels_) {
  Ints xShape = x, weightShape = weights.shape, resultShape = result;
  xShape.back() = words_ * groups_;
  weightShape[weightShape.size() - 2] = words_;
  const auto emplace = [&](std::optional<Gemm>& gemm, int64_t columns) {
    weightShape.back() = resultShape.back() = columns;
    gemm.emplace(primitive, DType::Int32, byteTiles(), xShape,
                 denseEncoding(DType::Int32, weightShape, taps_ * words_, columns, false), resultShape);
  };
  emplace(gemm_, columns_);
  if (weights.zeroPoints || weights.codeType == DType::UInt8) emplace(windowSums_, groups_);
}

Ints ByteGemm::packedForm() const {
  Ints form = gemm_->packedForm();
  form.push_back(channels_);
  describeEncoding(encoding_, form);
  return form;
}

ByteGemm::Corrections ByteGemm::correctionsIn(const Tensor& packed) const {
  int32_t* totals = static_cast<int32_t*>(packed.storage().get()) + gemm_->packedBytes() / 4;
  return {totals, totals + columns_, totals + 2 * columns_,
          reinterpret_cast<uint32_t*>(totals + 2 * columns_ + 1)};
}

void ByteGemm::packPanel(const void* codes, const int16_t* zeroPoints, const Panel& panel,
                         Tensor& packed) const {
  const bool isUnsigned = encoding_.codeType == DType::UInt8;
  const uint32_t flip = isUnsigned ? 0x80808080 : 0;
  std::array<uint32_t, widestPanel> totals{};
  uint32_t* words = mutableElements<uint32_t>(packed) + panel.start * taps_ * words_;
  for (int64_t tap = 0; tap < taps_; ++tap, words += words_ * panel.width) {
    packCodes(codes, encoding_.codes, 8, {tap * channels_, channels_}, panel, words);
    vectorized<flipAndTotal>()(words, words_ - 1, panel.width, flip, totals.data());
    flipAndTotal(words + (words_ - 1) * panel.width, 1, panel.width,
                 flip & maskOfTerms(channels_ - 4 * (words_ - 1)), totals.data());
  }
  const Corrections corrections = correctionsIn(packed);
  for (int64_t i = 0, column = panel.first; i < panel.columns; ++i, ++column) {
    const auto& given = encoding_.zeroPoints;
    const int offset =
        (isUnsigned ? 128 : 0) -
        (given ? zeroPoints[given->walk.terms.offset + given->walk.columns.offsetOf(column)] : 0);
    corrections.offsets[column] = offset;
    corrections.totals[column] =
        static_cast<int32_t>(totals[i] + static_cast<uint32_t>(offset * taps_ * channels_));
  }
}

Tensor ByteGemm::pack(const void* codes, const int16_t* zeroPoints) const {
  const int64_t ones = windowSums_ ? windowSums_->packedBytes() / 4 : 0;
  Tensor packed = Tensor::uninitialized(DType::Int32, {gemm_->packedBytes() / 4 + 2 * columns_ + 1 + ones});
  const std::span<const Panel> panels = gemm_->panels();
  parallelFor(std::ssize(panels), taps_ * words_ * panels[0].width, [&](int64_t begin, int64_t end) {
    for (const Panel& panel : panels.subspan(begin, end - begin)) packPanel(codes, zeroPoints, panel, packed);
  });
  const Corrections corrections = correctionsIn(packed);
  *corrections.hasOffsets =
      std::count(corrections.offsets, corrections.offsets + columns_, 0) < columns_ ? 1 : 0;
  if (*corrections.hasOffsets == 0) return packed;
  const int64_t width = windowSums_->panels()[0].width;
  for (int64_t row = 0; row < ones / width; ++row)
    std::fill_n(corrections.ones + row * width, width,
                0x01010101 & maskOfTerms(channels_ - row % words_ * 4));
  return packed;
}

// Each group's channels are filled up to whole words, with bytes that only meet weights of 0.
Tensor ByteGemm::bytesOf(const Tensor& x, int lowest, int shift) const {
  const int64_t runs = x.size() / channels_, channels = channels_, stride = 4 * words_;
  Tensor bytes = Tensor::uninitialized(DType::UInt8, {runs * stride});
  parallelFor(runs, channels / 16 + 1, [&](int64_t begin, int64_t end) {
    uint8_t* target = mutableElements<uint8_t>(bytes) + begin * stride;
    vectorized<takeBytes>()(elements<int16_t>(x) + begin * channels, lowest, shift, target,
                            (end - begin) * channels);
    if (channels == stride) return;
    // Spread out in place, from the back.
    for (int64_t run = end - begin; run-- > 0;) {
      for (int64_t at = stride - 4; at >= 0; at -= 4) {
        uint32_t word = 0;
        std::memcpy(&word, target + run * channels + at, sizeof word);
        std::memcpy(target + run * stride + at, &word, sizeof word);
      }
    }
  });
  return bytes;
}

// `high` is the sums of the high bytes, if those have been taken apart.
void ByteGemm::sum(const Tensor& bytes, const Tensor& packed, Gemm::Operands operands, const int32_t* high,
                   const FinisherMaker& makeFinisher) const {
  const Corrections corrections = correctionsIn(packed);
  operands.x = bytes.data();
  operands.weights.packed = elements<std::byte>(packed);
  if (*corrections.hasOffsets == 0 && high == nullptr) return gemm_->run(operands, makeFinisher);
  Tensor windows;
  if (*corrections.hasOffsets != 0) {
    windows = Tensor::uninitialized(DType::UInt32, {pixels_, groups_});
    windowSums_->run({operands.x,
                      {reinterpret_cast<const std::byte*>(corrections.ones)},
                      windows.mutableData(),
                      operands.padding});
  }
  gemm_->run(operands, [&]() -> Finisher {
    return [&, finish = makeFinisher ? makeFinisher() : Finisher()](int64_t begin, int64_t end) {
      auto* sums = static_cast<uint32_t*>(operands.result);
      const int64_t inGroup = columns_ / groups_;
      const auto add = vectorized<addMultiples>();
      for (int64_t at = begin, count = 0; windows.valid() && at < end; at += count) {
        count = std::min(inGroup - at % inGroup, end - at);
        add(sums + at, corrections.offsets + at % columns_, elements<uint32_t>(windows)[at / inGroup], count);
      }
      if (high != nullptr) add(sums + begin, high + begin, 256, end - begin);
      if (finish) finish(begin, end);
    };
  });
}

void ByteGemm::run(const Tensor& x, const Tensor& packed, Tensor& result,
                   const FinisherMaker& makeFinisher) const {
  const auto [lowest, highest] = vectorized<rangeOf>()(elements<int16_t>(x), x.size());
  Tensor high;
  if (highest - lowest > 255) {
    high = Tensor::uninitialized(DType::Int32, result.shape());
    sum(bytesOf(x, lowest, 8), packed,
        {.result = high.mutableData(), .padding = static_cast<uint8_t>(-lowest >> 8)}, nullptr, {});
  }
  std::vector<uint32_t> initial(columns_ + widestPanel);
  vectorized<addMultiples>()(initial.data(), correctionsIn(packed).totals, lowest, columns_);
  sum(bytesOf(x, lowest, 0), packed,
      {.result = result.mutableData(), .padding = static_cast<uint8_t>(-lowest), .initial = initial.data()},
      elements<int32_t>(high), makeFinisher);
}

}  // namespace opscope::cpu
