#include "engine/cpu/gemm/weight_panels.h"

#include "engine/cpu/gemm/microkernels.h"
#include "engine/cpu/kernels.h"
#include "tensor/block_codec.h"
#include "tensor/half_floats.h"

namespace opscope::cpu {
namespace {

// How many rows, of `each` terms, a range reaches into.
int64_t rowsOver(TermRange terms, int64_t each) {
  return (terms.first + terms.count - 1) / each - terms.first / each + 1;
}

void roundThrough(DType half, float* values, int64_t count) {
  std::array<uint16_t, 1024> codes;
  for (int64_t done = 0; done < count; done += codes.size()) {
    const int64_t length = std::min<int64_t>(codes.size(), count - done);
    roundToHalves(half, values + done, codes.data(), length);
    widenHalves(half, codes.data(), values + done, length);
  }
}

void describeWalk(const MatrixWalk& walk, Ints& form) {
  for (const StridedLayout* layout : {&walk.terms, &walk.columns}) {
    form.insert(form.end(), {layout->offset, std::ssize(layout->sizes)});
    form.insert(form.end(), layout->sizes.begin(), layout->sizes.end());
    form.insert(form.end(), layout->strides.begin(), layout->strides.end());
  }
}

}  // namespace

WeightEncoding denseEncoding(DType dtype, const Ints& shape, int64_t terms, int64_t columns,
                             bool isTransposed) {
  return {shape, dtype, {{{terms}, {isTransposed ? 1 : columns}}, {{columns}, {isTransposed ? terms : 1}}}};
}

void describeEncoding(const WeightEncoding& encoding, Ints& form) {
  form.push_back(static_cast<int64_t>(encoding.codeType));
  describeWalk(encoding.codes, form);
  for (const auto* parameter : {&encoding.zeroPoints, &encoding.scales}) {
    form.push_back(parameter->has_value() ? 1 : 0);
    if (*parameter) describeWalk((*parameter)->walk, form);
  }
}

WeightPanels::WeightPanels(const WeightEncoding& encoding, int64_t terms, int64_t mostTerms)
    : encoding_(encoding), bits_(bitsOf(encoding.codeType)), terms_(terms), mostTerms_(mostTerms) {
  whole_ = placesInScratch({0, terms});
  bytesInColumn_ =
      bits_ > 8 ? whole_.zeroPoints : whole_.scales + 4 * divideUp(terms, blockOf(encoding_.scales));
}

void WeightPanels::describe(Ints& form) const { describeEncoding(encoding_, form); }

WeightPanels::Places WeightPanels::placesInScratch(TermRange terms) const {
  const int64_t codes = rowsOver(terms, termsInRow(bits_)) * bytesInCell(bits_);
  return {0, codes, codes + 4 * rowsOver(terms, blockOf(encoding_.zeroPoints))};
}

WeightPanels::Places WeightPanels::placesOf(int64_t term) const {
  if (bits_ > 8) return {term * bytesOfCode(), 0, 0};
  return {term / termsInRow(bits_) * 4, whole_.zeroPoints + term / blockOf(encoding_.zeroPoints) * 4,
          whole_.scales + term / blockOf(encoding_.scales) * 4};
}

void WeightPanels::packParameter(const Parameter& parameter, const float* values, float fallback,
                                 const Panel& panel, TermRange terms, std::byte* target) const {
  auto* row = reinterpret_cast<float*>(target);
  const int64_t block = blockOf(parameter), rows = rowsOver(terms, block);
  if (!parameter || panel.columns < panel.width) std::fill_n(row, rows * panel.width, fallback);
  if (!parameter) return;
  std::array<int64_t, widestPanel> offsets;
  for (int64_t i = 0; i < panel.columns; ++i) offsets[i] = parameter->walk.columns.offsetOf(panel.first + i);
  for (int64_t index = 0; index < rows; ++index, row += panel.width) {
    const float* from = values + parameter->walk.terms.offsetOf((terms.first / block + index) * block);
    for (int64_t i = 0; i < panel.columns; ++i) row[i] = from[offsets[i]];
  }
}

void WeightPanels::packRange(const WeightSource& source, const Panel& panel, TermRange terms,
                             const Places& places, std::byte* target) const {
  const int64_t early = terms.first % termsInRow(bits_);
  packCodes(source.codes, encoding_.codes, bits_, {terms.first - early, terms.count + early}, panel, target);
  if (bits_ > 8) return;
  packParameter(encoding_.zeroPoints, source.zeroPoints, 0, panel, terms,
                target + places.zeroPoints * panel.width);
  packParameter(encoding_.scales, source.scales, 1, panel, terms, target + places.scales * panel.width);
}

void WeightPanels::pack(const WeightSource& source, const Panel& panel, std::byte* all) const {
  packRange(source, panel, {0, terms_}, whole_, all + panel.start * bytesInColumn_);
}

WeightPanels::Bytes WeightPanels::codesOf(const std::byte* all, const Panel& panel, TermRange terms) const {
  return {all + panel.start * bytesInColumn_ + terms.first * bits_ / 8 * panel.width,
          terms.count * bits_ / 8 * panel.width};
}

// The terms are whole blocks of the codec. They decode column by column, and a panel lies row by row.
const float* WeightPanels::decodeStored(const std::byte* stored, const Panel& panel, TermRange terms,
                                        Scratch& scratch) const {
  const BlockCodec& codec = *encoding_.blocks;
  for (Tensor* buffer : {&scratch.codes, &scratch.values}) {
    if (!buffer->valid()) *buffer = Tensor::uninitialized(DType::Float32, {mostTerms_, widestPanel});
  }
  auto *columns = mutableElements<float>(scratch.codes), *rows = mutableElements<float>(scratch.values);
  for (int64_t i = 0; i < panel.columns; ++i) {
    const int64_t first = walk().terms.offsetOf(terms.first) + walk().columns.offsetOf(panel.first + i);
    codec.decode(reinterpret_cast<const uint8_t*>(stored) + first / codec.elements * codec.bytes,
                 terms.count / codec.elements, columns + i * terms.count);
  }
  if (panel.columns < panel.width) std::fill_n(rows, terms.count * panel.width, 0.0F);
  copyPlane(sizeof(float), columns, rows, {terms.count, panel.columns, 1, terms.count, panel.width, 1});
  return rows;
}

const void* WeightPanels::block(const WeightSource& source, const Panel& panel, TermRange terms,
                                Scratch& scratch) const {
  if (isInBlocks()) return decodeStored(source.codes, panel, terms, scratch);
  const std::byte* base = nullptr;
  Places places{};
  if (source.packed != nullptr) {
    base = source.packed + panel.start * bytesInColumn_;
    places = placesOf(terms.first);
  } else {
    // No parameter has more rows than there are terms, and the codes have at most one more.
    const int64_t mostBytes = widestPanel * (mostTerms_ + 1) * (bits_ > 8 ? bytesOfCode() : 12);
    if (!scratch.codes.valid()) scratch.codes = Tensor::uninitialized(DType::UInt8, {mostBytes});
    places = placesInScratch(terms);
    packRange(source, panel, terms, places, mutableElements<std::byte>(scratch.codes));
    base = elements<std::byte>(scratch.codes);
  }
  const auto at = [&](int64_t place) -> const void* { return base + place * panel.width; };
  if (isPlain()) return at(places.codes);
  if (!scratch.values.valid())
    scratch.values = Tensor::uninitialized(DType::Float32, {mostTerms_, widestPanel});
  auto* values = mutableElements<float>(scratch.values);
  if (bits_ == 16) {
    widenHalves(encoding_.codeType, static_cast<const uint16_t*>(at(places.codes)), values,
                terms.count * panel.width);
    return values;
  }
  decodeCodes({static_cast<const uint32_t*>(at(places.codes)),
               encoding_.codeType,
               terms,
               panel.width,
               {static_cast<const float*>(at(places.zeroPoints)), blockOf(encoding_.zeroPoints)},
               {static_cast<const float*>(at(places.scales)), blockOf(encoding_.scales)}},
              values);
  if (encoding_.roundedTo != DType::Float32)
    roundThrough(encoding_.roundedTo, values, terms.count * panel.width);
  return values;
}

}  // namespace opscope::cpu
