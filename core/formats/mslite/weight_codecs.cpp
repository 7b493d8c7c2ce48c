#include "formats/mslite/weight_codecs.h"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cstring>
#include <optional>

#include "base/error.h"

namespace opscope::mslite {
namespace {

[[noreturn]] void endsEarly() { malformed("its compressed data ends too early"); }

class BitReader {
 public:
  explicit BitReader(Bytes data) : data_(data) {}

  uint32_t highFirst(int count) {
    uint32_t value = 0;
    for (int i = 0; i < count; ++i) value = value << 1 | next(7 - position_ % 8);
    return value;
  }

  uint32_t lowFirst(int count) {
    uint32_t value = 0;
    for (int i = 0; i < count; ++i) value |= next(position_ % 8) << i;
    return value;
  }

  void skip(uint64_t count) { position_ += count; }

 private:
  uint32_t next(uint64_t shift) {
    if (position_ / 8 >= data_.size()) endsEarly();
    return std::to_integer<uint32_t>(data_[position_++ / 8]) >> shift & 1;
  }

  Bytes data_;
  uint64_t position_ = 0;
};

void store(Tensor& result, int64_t index, int64_t value) {
  if (result.dtype() == DType::Int8) {
    static_cast<int8_t*>(result.mutableData())[index] = static_cast<int8_t>(value);
  } else {
    static_cast<int16_t*>(result.mutableData())[index] = static_cast<int16_t>(value);
  }
}

void checkWidth(int bits, const Tensor& result) {
  const bool fits = result.dtype() == DType::Int8 || result.dtype() == DType::Int16;
  if (!fits || bits < 1 || bits > 8 * static_cast<int>(elementSize(result.dtype()))) {
    malformed("{} cannot be compressed with {} bits to a value", dtypeName(result.dtype()), bits);
  }
}

int64_t signedValue(uint32_t code, int bits) { return int64_t{code} - (int64_t{1} << (bits - 1)); }

// The distinct values of a tensor, which the rest of the data refers to by position.
class Palette {
 public:
  Palette(BitReader& reader, int bits) {
    const uint32_t count = reader.highFirst(bits);
    values_.resize(count == 0 ? size_t{1} << bits : count);
    for (int64_t& value : values_) value = signedValue(reader.highFirst(bits), bits);
  }

  int indexBits() const { return static_cast<int>(std::bit_width(values_.size() - 1)); }

  int64_t next(BitReader& reader) const {
    const uint32_t index = reader.highFirst(indexBits());
    if (index >= values_.size()) malformed("it refers to value {} of only {}", index, values_.size());
    return values_[index];
  }

 private:
  Ints values_;
};

std::vector<std::string_view> wordsOf(std::string_view text) {
  std::vector<std::string_view> words;
  while (!text.empty()) {
    const size_t length = std::min(text.find(' '), text.size());
    if (length > 0) words.push_back(text.substr(0, length));
    text.remove_prefix(std::min(length + 1, text.size()));
  }
  return words;
}

class HuffmanTree {
 public:
  HuffmanTree(std::string_view symbolText, std::string_view codeText) {
    const std::vector<std::string_view> symbols = wordsOf(symbolText);
    const std::vector<std::string_view> codes = wordsOf(codeText);
    if (symbols.size() != codes.size()) broken();
    for (size_t i = 0; i < symbols.size(); ++i) add(symbols[i], codes[i]);
  }

  int next(BitReader& reader) const {
    size_t at = 0;
    while (!branches_[at].symbol) {
      at = branches_[at].children[reader.highFirst(1)];
      if (at == 0) malformed("its data holds a code that its Huffman table lacks");
    }
    return branches_[at].symbol.value_or(0);
  }

 private:
  struct Branch {
    std::array<size_t, 2> children = {};
    std::optional<int> symbol;
  };

  [[noreturn]] static void broken() { malformed("its Huffman table is damaged"); }

  void add(std::string_view symbolText, std::string_view code) {
    int symbol = 0;
    const char* end = symbolText.data() + symbolText.size();
    const auto parsed = std::from_chars(symbolText.data(), end, symbol);
    if (parsed.ec != std::errc() || parsed.ptr != end) broken();
    size_t at = 0;
    for (const char digit : code) {
      if ((digit != '0' && digit != '1') || branches_[at].symbol) broken();
      if (branches_[at].children[digit - '0'] == 0) {
        branches_[at].children[digit - '0'] = branches_.size();
        branches_.emplace_back();
      }
      at = branches_[at].children[digit - '0'];
    }
    if (branches_[at].symbol || branches_[at].children != std::array<size_t, 2>{}) broken();
    branches_[at].symbol = symbol;
  }

  std::vector<Branch> branches_ = {Branch()};
};

// Takes little-endian fields from the front of the data.
class FieldReader {
 public:
  explicit FieldReader(Bytes data) : data_(data) {}

  template <class T>
  std::vector<T> list(uint64_t count) {
    if (position_ > data_.size() || count > (data_.size() - position_) / sizeof(T)) endsEarly();
    std::vector<T> values(count);
    if (count > 0) std::memcpy(values.data(), data_.data() + position_, count * sizeof(T));
    position_ += count * sizeof(T);
    return values;
  }

  template <class T>
  T one() {
    return list<T>(1)[0];
  }

  void align() { position_ = (position_ + 7) / 8 * 8; }

 private:
  Bytes data_;
  size_t position_ = 0;
};

// The encoder pushed bits, so the decoder pops them: from the last word to the first.
class BitStack {
 public:
  BitStack(std::vector<uint64_t> words, int bitsInLast) : words_(std::move(words)), available_(bitsInLast) {
    if (words_.empty() || bitsInLast > 64) malformed("its FSE bit stream is damaged");
    if (bitsInLast > 0) current_ = words_.back() >> (64 - bitsInLast);
    words_.pop_back();
  }

  uint32_t pop(int count) {
    uint32_t value = 0;
    for (int i = 0; i < count; ++i, --available_, current_ >>= 1) {
      if (available_ == 0) {
        if (words_.empty()) endsEarly();
        current_ = words_.back();
        words_.pop_back();
        available_ = 64;
      }
      value |= static_cast<uint32_t>(current_ & 1) << i;
    }
    return value;
  }

 private:
  std::vector<uint64_t> words_;
  uint64_t current_ = 0;
  int available_;
};

struct FseState {
  uint32_t symbol = UINT32_MAX;
  int bits = 0;  // The next state is `base` plus so many bits of the stream.
  uint32_t base = 0;
};

std::vector<FseState> fseStates(std::vector<uint32_t> frequencies, int tableLog) {
  if (tableLog > 16) malformed("its FSE table has 2^{} states", tableLog);
  const uint32_t size = 1U << tableLog;
  std::vector<FseState> states(size);
  uint32_t position = 0;
  for (uint32_t symbol = 0; symbol < frequencies.size(); ++symbol) {
    for (uint32_t i = 0; i < frequencies[symbol]; ++i) {
      if (states[position].symbol != UINT32_MAX) malformed("its FSE frequencies overfill their table");
      states[position].symbol = symbol;
      position = (position + size / 2 + size / 8 + 3) % size;
    }
  }
  for (FseState& state : states) {
    if (state.symbol == UINT32_MAX) malformed("its FSE frequencies do not fill their table");
    const uint32_t rank = frequencies[state.symbol]++;
    state.bits = tableLog + 1 - static_cast<int>(std::bit_width(rank));
    state.base = (rank << state.bits) - size;
  }
  return states;
}

}  // namespace

void decodeBitPacked(Bytes data, int bits, Tensor& result) {
  checkWidth(bits, result);
  BitReader reader(data);
  for (int64_t i = 0; i < result.size(); ++i) store(result, i, signedValue(reader.lowFirst(bits), bits));
}

void decodeIndexed(Bytes data, int bits, Tensor& result) {
  checkWidth(bits, result);
  BitReader reader(data);
  const Palette palette(reader, bits);
  for (int64_t i = 0; i < result.size(); ++i) store(result, i, palette.next(reader));
}

void decodeSparse(Bytes data, int bits, const Ints& zeroPoints, Tensor& result) {
  checkWidth(bits, result);
  if (zeroPoints.empty() || result.size() % std::ssize(zeroPoints) != 0) {
    malformed("{} zero points do not fit {} elements", zeroPoints.size(), result.size());
  }
  BitReader indices(data);
  const auto gapBits = static_cast<int>(indices.highFirst(8));
  const uint32_t entries = indices.highFirst(32);
  if (gapBits > 32) malformed("its gaps are {} bits wide", gapBits);
  const Palette palette(indices, bits);
  BitReader gaps = indices;
  gaps.skip(uint64_t{entries} * palette.indexBits());

  const int64_t run = result.size() / std::ssize(zeroPoints);
  for (int64_t i = 0; i < result.size(); ++i) store(result, i, zeroPoints[i / run]);
  int64_t position = 0;
  for (uint32_t entry = 0; entry < entries; ++entry) {
    position += gaps.highFirst(gapBits);
    if (position >= result.size()) malformed("its sparse entries run past its {} elements", result.size());
    store(result, position++, palette.next(indices));
  }
}

void decodeHuffman(Bytes data, Tensor& result) {
  constexpr int endSymbol = 128;
  if (result.dtype() != DType::Int8) malformed("{} cannot be Huffman-coded", dtypeName(result.dtype()));
  const std::string_view text = asText(data);
  const size_t first = text.find('#');
  const size_t second = text.find('#', first + 1);
  if (second == std::string_view::npos) endsEarly();
  const HuffmanTree tree(text.substr(0, first), text.substr(first + 1, second - first - 1));
  BitReader reader(data.subspan(second + 1));
  for (int64_t i = 0; i < result.size(); ++i) {
    const int symbol = tree.next(reader);
    if (symbol == endSymbol) endsEarly();
    store(result, i, symbol);
  }
  if (tree.next(reader) != endSymbol) malformed("its data holds more than {} elements", result.size());
}

void decodeFse(Bytes data, Tensor& result) {
  const bool floats = result.dtype() == DType::Float32;
  if (!floats) checkWidth(1, result);
  FieldReader fields(data);
  const auto symbolCount = fields.one<uint16_t>();
  const auto tableLog = fields.one<uint16_t>();
  const auto wordCount = fields.one<uint32_t>();
  const std::vector<FseState> states = fseStates(fields.list<uint32_t>(symbolCount), tableLog);
  fields.align();
  const std::vector<int32_t> values = fields.list<int32_t>(symbolCount);
  fields.align();
  std::vector<uint64_t> words = fields.list<uint64_t>(wordCount);
  BitStack stream(std::move(words), fields.one<uint8_t>());

  uint32_t state = stream.pop(tableLog);
  for (int64_t i = result.size() - 1; i >= 0; --i) {
    const int32_t value = values[states[state].symbol];
    if (floats) {
      static_cast<float*>(result.mutableData())[i] = std::bit_cast<float>(value);
    } else {
      store(result, i, value);
    }
    if (i > 0) state = states[state].base + stream.pop(states[state].bits);
  }
}

}  // namespace opscope::mslite
