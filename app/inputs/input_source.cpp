#include "inputs/input_source.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "base/files.h"
#include "base/text.h"
#include "images/image_input.h"
#include "runner/feeds.h"
#include "runner/inputs.h"
#include "tensor/npy.h"

namespace opscope {
namespace {

void requireTypeAndRank(const TensorType& type) {
  if (!isReal(type.dtype) || !type.shape) {
    unsupported("the model says only that it is {}; give it as a .npy file", type.toString());
  }
}

Ints shapeWithOnes(const TensorType& type) {
  requireTypeAndRank(type);
  Ints shape;
  for (const Dim dim : *type.shape) {
    if (dim.isUnknown())
      unsupported("its shape, {}, is not known; give it as a .npy file", toString(*type.shape));
    shape.push_back(dim.factor());
  }
  return shape;
}

// The file's length settles one dynamic dimension.
Tensor readRaw(Bytes bytes, const TensorType& type) {
  requireTypeAndRank(type);
  Dims shape = *type.shape;
  const auto isOpen = [](Dim dim) { return !dim.isInteger(); };
  if (std::count_if(shape.begin(), shape.end(), isOpen) > 1) {
    malformed("a raw file does not tell the sizes in {}; size all but one of them", toString(shape));
  }
  if (const auto open = std::find_if(shape.begin(), shape.end(), isOpen); open != shape.end()) {
    *open = 1;
    *open = Dim(std::ssize(bytes)) / (product(shape) * static_cast<int64_t>(elementSize(type.dtype)));
  }
  return Tensor::fromBytes(type.dtype, toInts(shape), bytes);
}

Tensor pickEntry(const NamedTensors& entries, const std::string& name) {
  std::vector<std::string> names;
  for (const auto& [key, tensor] : entries) {
    if (key == name || entries.size() == 1) return tensor;
    names.push_back(key);
  }
  for (const auto& [key, tensor] : entries) {
    if (key == name + ":0" || key + ":0" == name) return tensor;
  }
  malformed("it has no entry {}; the nearest are {}", inQuotes(name),
            joined(nearestNames(name, names), ", "));
}

Tensor filledWith(double value, const TensorType& type, bool quantized) {
  const Ints shape = shapeWithOnes(type);
  // As float64 the session checks that the input's type holds it; a quantized input takes it as a real value.
  const Tensor element = Tensor::scalar(type.dtype, value);
  const bool fits =
      isFloat(type.dtype) ? std::isfinite(element.at(0)) == std::isfinite(value) : element.at(0) == value;
  return Weight::repeated(fits && !quantized ? element : Tensor::scalar(DType::Float64, value), shape).load();
}

double parseOne(std::string_view text, const std::string& whole) {
  text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
  text = text.substr(0, text.find_last_not_of(' ') + 1);
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) {
    malformed("{} is not a number such as 0.5 or 1/255, or a list of them with commas", inQuotes(whole));
  }
  return number;
}

}  // namespace

LoadedInput loadInput(const InputSource& source, const Model& model, const TensorRef& tensor,
                      const std::string& name, const DimSizes& dims) {
  const auto expected = [&] { return expectedType(model, tensor, dims); };
  if (source.kind == InputSource::Kind::Constant) {
    return {filledWith(source.value, expected(), !valueAt(model, tensor).quantization.empty()), ""};
  }
  if (source.kind == InputSource::Kind::Random) {
    const TensorType type = expected();
    Tensor random = generateTensor(type.dtype, shapeWithOnes(type), source.seed);
    return {random, fmt::format("is generated, {} from seed {}", random.type().toString(), source.seed)};
  }
  const FilePtr file = withContext(source.path, [&] { return MappedFile::open(source.path); });
  if (file->hasBytesAt(0, "\x93NUMPY")) return {readNpy(source.path), ""};
  const std::string extension = lowerExtension(source.path);
  const bool raw = extension == ".bin" || extension == ".raw";
  const NamedTensors entries = !raw && file->hasBytesAt(0, "PK") ? readNpz(source.path) : NamedTensors();
  return withContext(source.path, [&]() -> LoadedInput {
    if (!entries.empty()) return {pickEntry(entries, name), ""};
    if (file->size() == 0) malformed("the file is empty");
    if (raw) return {readRaw(file->bytes(), expected()), ""};
    if (extension == ".npy" || extension == ".npz") malformed("it is not a {} file", extension);
    return loadImage(source.path, source.image, expected());
  });
}

std::vector<double> parseNumberList(const std::string& text) {
  std::vector<double> numbers;
  for (size_t start = 0; start < text.size();) {
    const std::string_view item = std::string_view(text).substr(start, text.find(',', start) - start);
    const size_t slash = item.find('/');
    const double divisor = slash == std::string_view::npos ? 1 : parseOne(item.substr(slash + 1), text);
    numbers.push_back(parseOne(item.substr(0, slash), text) / divisor);
    start += item.size() + 1;
  }
  return numbers;
}

}  // namespace opscope
