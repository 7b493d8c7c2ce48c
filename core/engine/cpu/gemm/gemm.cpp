#include "engine/cpu/gemm/gemm.h"

#include <utility>

#include "engine/cpu/kernels.h"
#include "tensor/block_codec.h"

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
  Worker(const Gemm& product, const Operands& operands, Finisher finish)
      : p_(product), operands_(operands), finish_(std::move(finish)) {}

  void run(int64_t item) {
    if (const int64_t index = item / p_.strips_; index != patchIndex_) readPatch(index);
    if (p_.isDepthwise_) {
      p_.tiles_.multiplyDepthwise(
          {source_, starts_, p_.blocks_[0].segments, operands_.weights.codes, target(0), p_.columns_});
      return finishColumns(0, p_.columns_);
    }
    const int64_t strip = item % p_.strips_, count = std::ssize(p_.panels_);
    const int64_t first = count * strip / p_.strips_, end = count * (strip + 1) / p_.strips_;
    for (size_t block = 0; block < p_.blocks_.size(); ++block) {
      const bool isLast = block + 1 == p_.blocks_.size();
      for (int64_t panel = first; panel + 1 < end; ++panel) multiply(block, panel, block, panel + 1);
      multiply(block, end - 1, isLast ? 0 : block + 1, isLast ? end % count : first);
    }
    finishColumns(p_.panels_[first].first, p_.panels_[end - 1].first + p_.panels_[end - 1].columns);
  }

 private:
  void readPatch(int64_t index) {
    patch_ = p_.patches_.at(index);
    patchIndex_ = index;
    starts_ = std::span(p_.starts_).first(patch_.rows * patch_.columns);
    const std::byte* image =
        static_cast<const std::byte*>(operands_.x) + p_.images_.offsetOf(patch_.image) * p_.bytes_;
    source_ = p_.patches_.read(patch_, image, p_.dtype_, operands_.padding, padded_);
  }

  std::byte* target(int64_t column) const {
    return static_cast<std::byte*>(operands_.result) + (patch_.firstPixel * p_.columns_ + column) * p_.bytes_;
  }

  // Gives the weights and the distance between their rows.
  std::pair<const void*, int64_t> weightsFor(const Block& block, const Panel& panel) {
    WeightSource source = operands_.weights;
    if (source.packed == nullptr) {
      source.codes += p_.matrices_.offsetOf(patch_.image) * p_.weights_.bytesOfCode();
      // Packing pays where rows lie so far apart that they evict one another, and are read more than twice.
      const bool suitsAsItIs = p_.columns_ <= 2 * p_.tiles_.panelWidth || starts_.size() <= 12;
      if (suitsAsItIs && p_.weights_.isPlain() && p_.weights_.walk().columns.strides[0] == 1 &&
          panel.columns == panel.width)
        return {source.codes + (block.terms.first * p_.columns_ + panel.first) * p_.bytes_, p_.columns_};
    }
    return {p_.weights_.block(source, panel, block.terms, scratch_), panel.width};
  }

  void multiply(size_t blockIndex, int64_t panelIndex, size_t nextBlock, int64_t nextPanel) {
    const Block& block = p_.blocks_[blockIndex];
    const Panel& panel = p_.panels_[panelIndex];
    const auto [weights, stride] = weightsFor(block, panel);
    const auto* initial = static_cast<const std::byte*>(blockIndex == 0 ? operands_.initial : nullptr);
    WeightPanels::Bytes upcoming;
    if (operands_.weights.packed != nullptr)
      upcoming =
          p_.weights_.codesOf(operands_.weights.packed, p_.panels_[nextPanel], p_.blocks_[nextBlock].terms);
    p_.tiles_.multiply({source_ + panel.group * (p_.channels_ / p_.groups_) * p_.bytes_, starts_,
                        block.segments, weights, stride, target(panel.first), p_.columns_, panel.columns,
                        blockIndex > 0, initial != nullptr ? initial + panel.first * p_.bytes_ : nullptr,
                        upcoming.start, upcoming.count});
  }

  void finishColumns(int64_t first, int64_t end) const {
    if (!finish_) return;
    const int64_t begin = patch_.firstPixel * p_.columns_, stop = begin + std::ssize(starts_) * p_.columns_;
    if (end - first == p_.columns_) return finish_(begin, stop);
    for (int64_t row = begin; row < stop; row += p_.columns_) finish_(row + first, row + end);
  }

  const Gemm& p_;
  const Operands& operands_;
  Finisher finish_;
  int64_t patchIndex_ = -1;
  ConvPatches::Patch patch_{};
  std::span<const int64_t> starts_;
  const std::byte* source_ = nullptr;
  Tensor padded_;
  WeightPanels::Scratch scratch_;
};

Gemm::Gemm(const Primitive& primitive, DType dtype, const Tiles& tiles, const Ints& x,
           const WeightEncoding& weights, const Ints& result)
    : dtype_(dtype),
      bytes_(static_cast<int64_t>(elementSize(dtype))),
      tiles_(tiles),
      columns_(result.back()),
      results_(product(result)) {
  const auto* conv = std::get_if<prim::Conv>(&primitive);
  const math::WindowGeometry geometry =
      conv != nullptr ? readConv(*conv, x, result) : readMatMul(x, weights.shape, result);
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
  starts_ = patches_.starts();
  cutIntoBlocks(weights.blocks != nullptr ? weights.blocks->elements : 1);
  if (isDepthwise_) return;
  weights_ = WeightPanels(weights, terms_, blocks_[0].terms.count);
  cutIntoPanels();
  strips_ = divideUp(columns_, mostColumnsInStrip);
  if (patches_.count() < threads) strips_ = divideUp(strips_, threads) * threads;
  strips_ = std::min(strips_, std::ssize(panels_));
}

math::WindowGeometry Gemm::readMatMul(const Ints& x, const Ints& weights, const Ints& result) {
  channels_ = x.back();
  images_ = batchLayout(x, result);
  matrices_ = batchLayout(weights, result);
  if (AxisSplit(weights, std::ssize(weights) - 2).outer > 1) return pointwise(result[result.size() - 2]);
  images_ = matrices_ = {};
  return pointwise(results_ / columns_);
}

math::WindowGeometry Gemm::readConv(const prim::Conv& conv, const Ints& x, const Ints& result) {
  groups_ = conv.groups;
  channels_ = x.back();
  isDepthwise_ =
      groups_ > 1 && groups_ == channels_ && groups_ == columns_ && tiles_.multiplyDepthwise != nullptr;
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

void Gemm::cutIntoBlocks(int64_t multiple) {
  const int64_t units = terms_ / multiple, mostUnits = std::max<int64_t>(mostTermsInBlock / multiple, 1);
  const int64_t blockLength = isDepthwise_ ? terms_ : divideUp(units, divideUp(units, mostUnits)) * multiple;
  blocks_.emplace_back();
  for (int64_t offset : patches_.tapOffsets()) {
    for (int64_t left = channels_ / groups_; left > 0;) {
      if (blocks_.back().terms.count == blockLength)
        blocks_.push_back({.terms = {blocks_.back().terms.first + blockLength, 0}});
      Block& block = blocks_.back();
      const int64_t length = std::min(left, blockLength - block.terms.count);
      Segment* last = block.segments.empty() || isDepthwise_ ? nullptr : &block.segments.back();
      if (last != nullptr && last->offset + last->length == offset) {
        last->length += length;
      } else {
        block.segments.push_back({offset, length});
      }
      block.terms.count += length;
      offset += length;
      left -= length;
    }
  }
}

void Gemm::cutIntoPanels() {
  const int64_t perGroup = columns_ / groups_;
  int64_t start = 0;
  for (int64_t group = 0; group < groups_; ++group) {
    for (int64_t first = 0; first < perGroup; first += tiles_.panelWidth) {
      const int64_t columns = std::min(tiles_.panelWidth, perGroup - first);
      panels_.push_back(
          {group, group * perGroup + first, columns, divideUp(columns, tiles_.lanes) * tiles_.lanes, start});
      start += panels_.back().width;
    }
  }
}

bool Gemm::packs() const {
  if (isDepthwise_ || weights_.isInBlocks() || !matrices_.sizes.empty()) return false;
  // Panels of a few columns are mostly filling, which would take many times the memory of the weights.
  return (panels_.back().start + panels_.back().width) * terms_ <=
         std::max(2 * terms_ * columns_, smallWeights);
}

bool Gemm::rereadsWeights() const { return patches_.count() > 2 && packs(); }

Ints Gemm::packedForm() const {
  Ints form{terms_, columns_, groups_, tiles_.panelWidth};
  weights_.describe(form);
  return form;
}

Tensor Gemm::pack(const WeightSource& source) const {
  Tensor packed = Tensor::uninitialized(DType::UInt8, {packedBytes()});
  parallelFor(std::ssize(panels_), terms_ * tiles_.panelWidth, [&](int64_t begin, int64_t end) {
    for (const Panel& panel : std::span(panels_).subspan(begin, end - begin))
      weights_.pack(source, panel, mutableElements<std::byte>(packed));
  });
  return packed;
}

void Gemm::run(const Operands& operands, const FinisherMaker& makeFinisher) const {
  const int64_t items = patches_.count() * strips_;
  parallelFor(items, results_ / items * (terms_ / 8 + 1), [&](int64_t begin, int64_t end) {
    Worker worker(*this, operands, makeFinisher ? makeFinisher() : Finisher());
    for (int64_t item = begin; item < end; ++item) worker.run(item);
  });
}

}  // namespace opscope::cpu
