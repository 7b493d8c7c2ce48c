#include "formats/safetensors/safetensors.h"

#include <algorithm>
#include <cstring>
#include <map>

#include "base/limits.h"
#include "base/text.h"
#include "formats/weight_files/json_values.h"
#include "formats/weight_files/weight_file.h"
#include "tensor/packed.h"

// Eight bytes give the length of a JSON header, which says where each tensor lies in the rest of the file.
namespace opscope::safetensors {
namespace {

constexpr size_t lengthBytes = 8;
constexpr uint64_t longestHeader = 100'000'000;  // The format's own limit.
constexpr size_t mostProperties = 1000;

struct Entry {
  std::string name;
  std::string type;
  Ints shape;
  Ints offsets;
};

DType dtypeNamed(std::string_view name) {
  static const std::map<std::string_view, DType> types = {{"BOOL", DType::Bool},
                                                          {"U8", DType::UInt8},
                                                          {"I8", DType::Int8},
                                                          {"U16", DType::UInt16},
                                                          {"I16", DType::Int16},
                                                          {"U32", DType::UInt32},
                                                          {"I32", DType::Int32},
                                                          {"U64", DType::UInt64},
                                                          {"I64", DType::Int64},
                                                          {"F16", DType::Float16},
                                                          {"BF16", DType::BFloat16},
                                                          {"F32", DType::Float32},
                                                          {"F64", DType::Float64},
                                                          {"C64", DType::Complex64},
                                                          {"F4", DType::Float4E2M1},
                                                          {"F8_E4M3", DType::Float8E4M3FN},
                                                          {"F8_E5M2", DType::Float8E5M2},
                                                          {"F8_E8M0", DType::Float8E8M0},
                                                          {"F8_E4M3FNUZ", DType::Float8E4M3FNUZ},
                                                          {"F8_E5M2FNUZ", DType::Float8E5M2FNUZ}};
  const auto found = types.find(name);
  return found == types.end() ? DType::Unknown : found->second;
}

bool startsWithHeader(std::string_view file) {
  return file.size() > lengthBytes + 1 && file.substr(4).starts_with(std::string_view("\0\0\0\0{", 5)) &&
         std::string_view("\"} \t\r\n").find(file[lengthBytes + 1]) != std::string_view::npos;
}

void addField(Entry& entry, const JsonValue& value) {
  const std::string& key = value.keys[1];
  if (key == "dtype" && value.text != nullptr) entry.type = *value.text;
  if (key != "shape" && key != "data_offsets") return;
  Ints& numbers = key == "shape" ? entry.shape : entry.offsets;
  if (!value.count) malformed("the {} of {} is no list of counts", key, inQuotes(entry.name));
  if (numbers.size() == limits::tensorRank)
    overLimit("the {} of {} is past the limit of {} axes", key, inQuotes(entry.name), limits::tensorRank);
  numbers.push_back(*value.count);
}

std::vector<Entry> readHeader(std::string_view json, WeightFile& file) {
  std::vector<Entry> entries;
  walkJson(json, [&](const JsonValue& value) {
    if (value.keys.empty()) return;
    if (value.keys[0] == "__metadata__") {
      // The key "format" names the framework that wrote the file.
      if (value.keys.size() == 2 && value.text != nullptr && file.properties.size() < mostProperties)
        file.properties.emplace_back(value.keys[1] == "format" ? "framework" : value.keys[1], *value.text);
    } else if (value.keys.size() == 1) {
      if (!value.isObject) malformed("{} is no tensor", inQuotes(value.keys[0]));
      checkWeightCount(entries.size() + 1);
      entries.push_back({value.keys[0]});
    } else {
      addField(entries.back(), value);
    }
  });
  for (const Entry& entry : entries) {
    if (entry.type.empty() || entry.offsets.size() != 2 || entry.offsets[0] > entry.offsets[1])
      malformed("{} lacks its type, or its start and end", inQuotes(entry.name));
  }
  std::ranges::sort(entries, {}, &Entry::offsets);
  return entries;
}

Weight weightOf(const Entry& entry, const FilePart& data) {
  const DType dtype = dtypeNamed(entry.type);
  if (dtype == DType::Unknown)
    return unreadableWeight(dtype, entry.shape,
                            fmt::format("the element type {} is not implemented", inQuotes(entry.type)));
  const int64_t length = entry.offsets[1] - entry.offsets[0];
  const int64_t needed = product(Ints{product(entry.shape), static_cast<int64_t>(elementSize(dtype))});
  if (needed != product(Ints{length, elementsPerByte(dtype)}))
    malformed("{}{} cannot have {} bytes", dtypeName(dtype), toString(entry.shape), length);
  if (std::cmp_greater(entry.offsets[1], data.bytes.size()))
    return unreadableWeight(dtype, entry.shape, "the file is cut short before this tensor's end");
  const Bytes bytes = data.slice(entry.offsets[0], length);
  if (elementsPerByte(dtype) == 1) return Weight::inFile(dtype, entry.shape, data.file, bytes);
  return {dtype, entry.shape, [dtype, shape = entry.shape, file = data.file, bytes] {
            return unpackNarrow(dtype, shape, asBytes(file->read(bytes)));
          }};
}

WeightFile readFile(const FilePart& part, const Task& /*task*/) {
  if (!startsWithHeader(asText(part.bytes))) malformed("it is not a safetensors file");
  uint64_t length = 0;
  std::memcpy(&length, part.bytes.data(), lengthBytes);
  if (length > longestHeader)
    overLimit("its safetensors header is past the limit of {}", formatBytes(longestHeader));
  if (length > part.bytes.size() - lengthBytes)
    malformed("the file is cut short inside its safetensors header");
  WeightFile file = {"safetensors"};
  const FilePart data = {part.file, part.bytes.subspan(lengthBytes + length)};
  const std::vector<Entry> entries = withContext(
      "its safetensors header", [&] { return readHeader(asText(part.slice(lengthBytes, length)), file); });
  int64_t end = 0;
  for (const Entry& entry : entries) {
    withContext(inQuotes(entry.name), [&] {
      if (entry.offsets[0] < end && entry.offsets[0] < entry.offsets[1])
        malformed("it overlaps another tensor");
      file.tensors.emplace_back(entry.name, weightOf(entry, data));
    });
    end = std::max(end, entry.offsets[1]);
  }
  if (std::cmp_not_equal(end, data.bytes.size())) {
    file.problems.push_back(fmt::format("the file is {}: its tensors take {} bytes, and it has {}",
                                        std::cmp_greater(end, data.bytes.size()) ? "cut short" : "too long",
                                        end, data.bytes.size()));
  }
  return file;
}

FormatMatch match(const MappedFile& file) {
  const std::string_view text = asText(file.bytes());
  const bool isIndex =
      isShardIndex(file) && text.substr(0, 65536).find(".safetensors\"") != std::string_view::npos;
  return isIndex || startsWithHeader(text) ? FormatMatch::Certain : FormatMatch::No;
}

}  // namespace
}  // namespace opscope::safetensors

namespace opscope {

Format safetensorsFormat() {
  return {.id = "safetensors",
          .title = "safetensors",
          .extensions = {".safetensors"},
          .match = safetensors::match,
          .read = [](Model& model, const Task& task) { readWeights(model, safetensors::readFile, task); },
          .rules = noRules,
          .hasGraph = false};
}

}  // namespace opscope
