#include "formats/gguf/header.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <unordered_set>
#include <utility>

#include "base/limits.h"
#include "base/text.h"
#include "formats/weight_files/weight_file.h"

namespace opscope::gguf {
namespace {

enum SettingType : uint8_t { U8, I8, U16, I16, U32, I32, F32, Bool, String, Array, U64, I64, F64, TypeCount };

constexpr std::array<std::string_view, TypeCount> typeNames = {
    "uint8", "int8",   "uint16", "int16",  "uint32", "int32",  "float32",
    "bool",  "string", "list",   "uint64", "int64",  "float64"};
constexpr std::array<uint64_t, TypeCount> typeSizes = {1, 1, 2, 2, 4, 4, 4, 1, 0, 0, 8, 8, 8};
constexpr uint64_t mostSettings = 100'000;
constexpr uint64_t longestName = 65535;
constexpr size_t longestShownText = 65536;

class HeaderReader {
 public:
  HeaderReader(Bytes bytes, Dialect dialect) : bytes_(bytes), dialect_(dialect) {}

  size_t position() const { return position_; }

  Bytes take(uint64_t count, uint64_t size = 1) {
    if (count > (bytes_.size() - position_) / size) malformed("the file is cut short inside its GGUF header");
    return bytes_.subspan(std::exchange(position_, position_ + count * size), count * size);
  }

  template <class T>
  T read() {
    std::array<std::byte, sizeof(T)> raw;
    std::memcpy(raw.data(), take(sizeof(T)).data(), sizeof(T));
    if (dialect_.isBigEndian) std::ranges::reverse(raw);
    return std::bit_cast<T>(raw);
  }

  uint64_t count() { return dialect_.version == 1 ? read<uint32_t>() : read<uint64_t>(); }
  std::string_view string() { return asText(take(count())); }

  std::string_view name() {
    const std::string_view text = string();
    if (text.empty() || text.size() > longestName)
      malformed("a name in the GGUF header has {} bytes", text.size());
    return text;
  }

  SettingType type() {
    const auto id = read<uint32_t>();
    if (id >= TypeCount) malformed("a setting has the unknown type {}", id);
    return static_cast<SettingType>(id);
  }

  Setting value(SettingType kind, int depth = 0) {
    switch (kind) {
      case U8: return numeric<uint8_t>();
      case I8: return numeric<int8_t>();
      case U16: return numeric<uint16_t>();
      case I16: return numeric<int16_t>();
      case U32: return numeric<uint32_t>();
      case I32: return numeric<int32_t>();
      case U64: return numeric<uint64_t>();
      case I64: return numeric<int64_t>();
      case F32: return numeric<float>();
      case F64: return numeric<double>();
      case Bool: {
        const bool flag = read<uint8_t>() != 0;
        return {.value = flag, .text = flag ? "true" : "false"};
      }
      case String: {
        const std::string text(string().substr(0, longestShownText));
        return {.value = text, .text = depth > 0 ? inQuotes(text) : text};
      }
      default: return list(depth);
    }
  }

  TensorEntry tensor() {
    TensorEntry entry = {std::string(name())};
    const auto rank = read<uint32_t>();
    if (rank > limits::tensorRank) malformed("{} has {} axes", inQuotes(entry.name), rank);
    entry.shape.resize(rank);
    for (size_t axis = rank; axis-- > 0;) entry.shape[axis] = static_cast<int64_t>(count());
    entry.type = read<uint32_t>();
    entry.offset = read<uint64_t>();
    return entry;
  }

 private:
  template <class T>
  Setting numeric() {
    const T number = read<T>();
    using Wide = std::conditional_t<std::is_integral_v<T>, int64_t, double>;
    return {.value = static_cast<Wide>(number), .text = fmt::format("{}", +number)};
  }

  Setting list(int depth) {
    if (depth == limits::nestingDepth) overLimit("its lists are nested more than {} deep", depth);
    const size_t start = position_;
    const SettingType kind = type();
    const uint64_t length = count(), shown = std::min<uint64_t>(length, kind == String ? 4 : 16);
    std::string text = fmt::format("{}[{}]", typeNames[kind], length);
    for (uint64_t i = 0; i < shown; ++i) {
      const std::string item = value(kind, depth + 1).text;
      if (kind != Array) text += (i == 0 ? ": " : ", ") + item;
    }
    if (shown < length && kind != Array) text += ", …";
    if (typeSizes[kind] > 0) take(length - shown, typeSizes[kind]);
    for (uint64_t i = shown; i < length && typeSizes[kind] == 0; ++i)
      kind == String ? void(string()) : void(list(depth + 1));
    return {.value = Setting::List{bytes_.subspan(start, position_ - start)}, .text = text};
  }

  Bytes bytes_;
  Dialect dialect_;
  size_t position_ = 0;
};

Dialect dialectOf(Bytes file) {
  for (const bool isBigEndian : {false, true}) {
    HeaderReader reader(file, {.isBigEndian = isBigEndian});
    if (asText(reader.take(4)) != "GGUF") malformed("it is not a GGUF file");
    const auto version = reader.read<uint32_t>();
    if (version >= 1 && version <= 3) return {version, isBigEndian};
    if (version < 0x10000) unsupported("GGUF version {} is not implemented", version);
  }
  malformed("its GGUF version is damaged");
}

template <class T>
std::optional<T> valueOf(const Setting* setting, std::string_view kind) {
  if (setting == nullptr) return std::nullopt;
  if (const T* value = std::get_if<T>(&setting->value)) return *value;
  unsupported("the setting {} is {}, and not {}", inQuotes(setting->key), printable(setting->text, 60), kind);
}

}  // namespace

const Setting* Header::find(std::string_view key) const {
  const auto found = std::ranges::find(settings, key, &Setting::key);
  return found == settings.end() ? nullptr : &*found;
}

std::optional<int64_t> Header::integer(std::string_view key) const {
  return valueOf<int64_t>(find(key), "one integer");
}

std::optional<double> Header::number(std::string_view key) const {
  const Setting* setting = find(key);
  if (setting != nullptr && std::holds_alternative<int64_t>(setting->value))
    return static_cast<double>(std::get<int64_t>(setting->value));
  return valueOf<double>(setting, "one number");
}

std::optional<std::string> Header::text(std::string_view key) const {
  return valueOf<std::string>(find(key), "text");
}

Header readHeader(Bytes file) {
  Header header = {dialectOf(file)};
  HeaderReader reader(file, header.dialect);
  reader.take(8);
  const uint64_t tensors = reader.count(), settings = reader.count();
  checkWeightCount(tensors);
  if (settings > mostSettings) overLimit("it is past the limit of {} settings", mostSettings);
  std::unordered_set<std::string_view> keys;
  for (uint64_t i = 0; i < settings; ++i) {
    const std::string_view key = reader.name();
    if (!keys.insert(key).second) malformed("the setting {} is given twice", inQuotes(key));
    header.settings.push_back(withContext(inQuotes(key), [&] { return reader.value(reader.type()); }));
    header.settings.back().key = key;
  }
  for (uint64_t i = 0; i < tensors; ++i) header.tensors.push_back(reader.tensor());
  const int64_t alignment = header.integer("general.alignment").value_or(32);
  if (alignment < 1 || alignment > UINT32_MAX) malformed("general.alignment is {}", alignment);
  header.dataStart = (reader.position() + alignment - 1) / alignment * alignment;
  for (const TensorEntry& entry : header.tensors) {
    if (entry.offset % alignment != 0 || entry.offset >= uint64_t{1} << 62)
      malformed("{} has the offset {}, which is damaged or not aligned to {}", inQuotes(entry.name),
                entry.offset, alignment);
  }
  return header;
}

std::vector<std::string> readStrings(Bytes list, Dialect dialect) {
  HeaderReader reader(list, dialect);
  if (reader.type() != String) malformed("the list does not hold text");
  std::vector<std::string> items;
  for (uint64_t left = reader.count(); left > 0; --left) items.emplace_back(reader.string());
  return items;
}

}  // namespace opscope::gguf
