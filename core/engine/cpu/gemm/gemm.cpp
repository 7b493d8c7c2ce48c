#include "engine/cpu/gemm/gemm.h"

#include <cstring>
#include <utility>

#include "engine/cpu/kernels.h"

namespace opscope::cpu {
namespace {

// These are in elements, and keep what is read repeatedly within a second-level cache of 512 kB.
constexpr int64_t mostTermsInBlock = 384;
constexpr int64_t mostColumnsInStrip = 512;
constexpr int64_t elementsInPatch = 16384;
constexpr int64_t smallWeights = 32768;

// The walk over an operand's matrices that matches the result's batch.
StridedLayout batchLayout(const Ints& operand, const Ints& result) {
  StridedLayout layout = StridedLayout::dense(operand).broadcastTo(result);
  layout.sizes.resize(result.size() - 2);
  layout.strides.resize(result.size() - 2);
  return layout.merged();
}

math::WindowGeometry pointwise(int64_t pixels) { return {.width = {.input = pixels, .output = pixels}}; }

}  // namespace

// One thread's share of a run.
class Gemm::Worker {
 public:
  Worker(const Gemm& product, const Tensor& x, const Tensor& weights, bool isPacked, Tensor& result,
         Finisher finish)
      : p_(product),
        x_(x),
        weights_(weights),
        isPacked_(isPacked),
        result_(result),
        finish_(std::move(finish)) {}

  void run(int64_t item) {
    if (const int64_t index = item / p_.strips_; index != patchIndex_) readPatch(index);
    if (p_.isDepthwise_) {
      p_.tiles_.multiplyDepthwise(
          {source_, starts_, p_.blocks_[0].segments, weights_.data(), target(0), p_.columns_});
      return finishColumns(0, p_.columns_);
    }
    const int64_t strip = item % p_.strips_, count = std::ssize(p_.panels_);
    const int64_t first = count * strip / p_.strips_, end = count * (strip + 1) / p_.strips_;
    for (const Block& block : p_.blocks_) {
      for (int64_t panel = first; panel < end; ++panel) multiply(block, p_.panels_[panel]);
    }
    finishColumns(p_.panels_[first].first, p_.panels_[end - 1].first + p_.panels_[end - 1].columns);
  }

 private:
  void readPatch(int64_t index) {
    const ConvPatches::Patch previous = std::exchange(patch_, p_.patches_.at(index));
    patchIndex_ = index;
    if (patch_.rows != previous.rows || patch_.columns != previous.columns)
      p_.patches_.findStarts(patch_, starts_);
    const std::byte* image = elements<std::byte>(x_) + p_.images_.offsetOf(patch_.image) * p_.bytes_;
    source_ = p_.patches_.read(patch_, image, p_.dtype_, padded_);
  }

  std::byte* target(int64_t column) const {
    return mutableElements<std::byte>(result_) + (patch_.firstPixel * p_.columns_ + column) * p_.bytes_;
  }

  // Gives the weights and the distance between their rows.
  std::pair<const std::byte*, int64_t> weightsFor(const Block& block, const Panel& panel) {
    const auto* all = elements<std::byte>(weights_);
    if (isPacked_) return {all + (panel.offset + block.first * panel.width) * p_.bytes_, panel.width};
    const std::byte* matrix = all + p_.matrices_.offsetOf(patch_.image) * p_.bytes_;
    // Packing pays where rows lie so far apart that they evict one another, and are read more than twice.
    const bool suitsAsItIs = p_.columns_ <= 2 * p_.tiles_.panelWidth || starts_.size() <= 12;
    if (suitsAsItIs && !p_.transposesWeights_ && panel.columns == panel.width) {
      return {matrix + (block.first * p_.columns_ + panel.first) * p_.bytes_, p_.columns_};
    }
    if (!packed_.valid()) {
      packed_ =
          Tensor::uninitialized(p_.dtype_, {std::min(p_.terms_, mostTermsInBlock), p_.tiles_.panelWidth});
    }
    p_.packPanel(matrix, panel, block.first, block.length, mutableElements<std::byte>(packed_));
    return {elements<std::byte>(packed_), panel.width};
  }

  void multiply(const Block& block, const Panel& panel) {
    const auto [weights, stride] = weightsFor(block, panel);
    p_.tiles_.multiply({source_ + panel.group * (p_.channels_ / p_.groups_) * p_.bytes_, starts_,
                        block.segments, weights, stride, target(panel.first), p_.columns_, panel.columns,
                        block.first > 0});
  }

  void finishColumns(int64_t first, int64_t end) const {
    if (!finish_) return;
    const int64_t begin = patch_.firstPixel * p_.columns_, stop = begin + std::ssize(starts_) * p_.columns_;
    if (end - first == p_.columns_) return finish_(begin, stop);
    for (int64_t row = begin; row < stop; row += p_.columns_) finish_(row + first, row + end);
  }

  const Gemm& p_;
  const Tensor& x_;
  const Tensor& weights_;
  bool isPacked_;
  Tensor& result_;
  Finisher finish_;
  int64_t patchIndex_ = -1;
  ConvPatches::Patch patch_{};
  Ints starts_;
  const std::byte* source_ = nullptr;
  Tensor padded_, packed_;
};

Gemm::Gemm(const Primitive& primitive, DType dtype, const Ints& x, const Ints& weights, const Ints& result)
    : dtype_(dtype),
      bytes_(static_cast<int64_t>(elementSize(dtype))),
      tiles_(tilesFor(dtype)),
      columns_(result.back()) {
  const auto* conv = std::get_if<prim::Conv>(&primitive);
  const math::WindowGeometry geometry =
      conv != nullptr ? readConv(*conv, x, result)
                      : readMatMul(std::get<prim::MatMul>(primitive), x, weights, result);
  terms_ = geometry.taps() * channels_ / groups_;
  const int64_t images = product(images_.sizes), threads = ThreadCount::current();
  // Large weights are worth reading for many pixels at once. Small ones let a patch be finished in the cache.
  int64_t pixels = terms_ * columns_ > smallWeights
                       ? 256
                       : std::max<int64_t>(elementsInPatch / (channels_ + columns_), 48);
  if (geometry.height.taps > 1) pixels = std::max(pixels, std::min<int64_t>(4 * geometry.width.output, 1024));
  if (images < threads && (isDepthwise_ || geometry.outputPixels() > columns_)) {
    pixels = std::min(pixels, std::max<int64_t>(divideUp(geometry.outputPixels(), threads), 8));
  }
  patches_ = ConvPatches(geometry, images, channels_, pixels);
  cutIntoBlocks();
  if (isDepthwise_) return;
  cutIntoPanels();
  strips_ = divideUp(columns_, mostColumnsInStrip);
  if (patches_.count() < threads) strips_ = divideUp(strips_, threads) * threads;
  strips_ = std::min(strips_, std::ssize(panels_));
}

math::WindowGeometry Gemm::readMatMul(const prim::MatMul& product, const Ints& x, const Ints& weights,
                                      const Ints& result) {
  transposesX_ = product.transposeA;
  transposesWeights_ = product.transposeB;
  channels_ = x[x.size() - (transposesX_ ? 2 : 1)];
  images_ = batchLayout(x, result);
  matrices_ = batchLayout(weights, result);
  if (AxisSplit(weights, std::ssize(weights) - 2).outer > 1) return pointwise(result[result.size() - 2]);
  images_ = matrices_ = {};
  return pointwise(opscope::product(result) / columns_);
}

math::WindowGeometry Gemm::readConv(const prim::Conv& conv, const Ints& x, const Ints& result) {
  groups_ = conv.groups;
  channels_ = x.back();
  isDepthwise_ = groups_ > 1 && groups_ == channels_ && groups_ == columns_;
  const math::WindowGeometry geometry = windowGeometry(conv.window, x, result);
  const auto isIdentity = [](const math::WindowAxis& axis) {
    return axis.taps == 1 && axis.stride == 1 && axis.before == 0 && axis.input == axis.output;
  };
  if (isIdentity(geometry.depth) && isIdentity(geometry.height) && isIdentity(geometry.width)) {
    return pointwise(x[0] * geometry.outputPixels());
  }
  images_ = {{x[0]}, {geometry.inputPixels() * channels_}};
  return geometry;
}

void Gemm::cutIntoBlocks() {
  const int64_t blockLength = isDepthwise_ ? terms_ : divideUp(terms_, divideUp(terms_, mostTermsInBlock));
  blocks_.emplace_back();
  for (int64_t offset : patches_.tapOffsets()) {
    for (int64_t left = channels_ / groups_; left > 0;) {
      if (blocks_.back().length == blockLength)
        blocks_.push_back({.first = blocks_.back().first + blockLength});
      Block& block = blocks_.back();
      const int64_t length = std::min(left, blockLength - block.length);
      Segment* last = block.segments.empty() || isDepthwise_ ? nullptr : &block.segments.back();
      if (last != nullptr && last->offset + last->length == offset) {
        last->length += length;
      } else {
        block.segments.push_back({offset, length});
      }
      block.length += length;
      offset += length;
      left -= length;
    }
  }
}

void Gemm::cutIntoPanels() {
  const int64_t perGroup = columns_ / groups_;
  int64_t offset = 0;
  for (int64_t group = 0; group < groups_; ++group) {
    for (int64_t first = 0; first < perGroup; first += tiles_.panelWidth) {
      const int64_t columns = std::min(tiles_.panelWidth, perGroup - first);
      panels_.push_back(
          {group, group * perGroup + first, columns, divideUp(columns, tiles_.lanes) * tiles_.lanes, offset});
      offset += panels_.back().width * terms_;
    }
  }
}

void Gemm::packPanel(const std::byte* matrix, const Panel& panel, int64_t firstTerm, int64_t terms,
                     std::byte* target) const {
  if (panel.columns < panel.width) std::memset(target, 0, terms * panel.width * bytes_);
  const int64_t down = transposesWeights_ ? 1 : columns_, across = transposesWeights_ ? terms_ : 1;
  copyPlane(bytes_, matrix + (firstTerm * down + panel.first * across) * bytes_, target,
            {terms, panel.columns, down, across, panel.width, 1});
}

bool Gemm::packs() const {
  if (isDepthwise_ || !matrices_.sizes.empty()) return false;
  // Panels of a few columns are mostly filling, which would take many times the memory of the weights.
  return panels_.back().offset + panels_.back().width * terms_ <=
         std::max(2 * terms_ * columns_, smallWeights);
}

Tensor Gemm::pack(const Tensor& weights) const {
  const int64_t size = panels_.back().offset + panels_.back().width * terms_;
  Tensor packed = Tensor::uninitialized(dtype_, {size});
  parallelFor(std::ssize(panels_), terms_ * tiles_.panelWidth, [&](int64_t begin, int64_t end) {
    for (const Panel& panel : std::span(panels_).subspan(begin, end - begin)) {
      packPanel(elements<std::byte>(weights), panel, 0, terms_,
                mutableElements<std::byte>(packed) + panel.offset * bytes_);
    }
  });
  return packed;
}

void Gemm::run(const Tensor& x, const Tensor& weights, bool isPacked, Tensor& result,
               const std::function<Finisher()>& makeFinisher) const {
  const Tensor rows = transposesX_ ? transposed(x, lastTwoSwapped(x.rank())) : x;
  const int64_t items = patches_.count() * strips_;
  parallelFor(items, result.size() / items * (terms_ / 8 + 1), [&](int64_t begin, int64_t end) {
    Worker worker(*this, rows, weights, isPacked, result, makeFinisher ? makeFinisher() : Finisher());
    for (int64_t item = begin; item < end; ++item) worker.run(item);
  });
}

}  // namespace opscope::cpu
