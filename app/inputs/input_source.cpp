#include "inputs/input_source.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "base/files.h"
#include "base/text.h"
#include "formats/usage_notes.h"
#include "images/image_input.h"
#include "inputs/table_input.h"
#include "inputs/tensor_sets.h"
#include "inputs/typed_numbers.h"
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

Ints knownShape(const TensorType& type) {
  requireTypeAndRank(type);
  Ints shape;
  for (const Dim dim : *type.shape) {
    if (dim.isUnknown())
      unsupported("its shape, {}, is not known; give it as a .npy file", toString(*type.shape));
    shape.push_back(dim.nominal());
  }
  return shape;
}

// The type's shape, in which the number of elements settles one dynamic dimension.
Ints shapeHolding(int64_t count, const TensorType& type) {
  requireTypeAndRank(type);
  Dims shape = *type.shape;
  const auto isOpen = [](Dim dim) { return !dim.isInteger(); };
  if (std::count_if(shape.begin(), shape.end(), isOpen) > 1) {
    malformed("the file does not tell the sizes in {}; size all but one of them", toString(shape));
  }
  if (const auto open = std::find_if(shape.begin(), shape.end(), isOpen); open != shape.end()) {
    *open = 1;
    if (const int64_t others = product(shape).value(); others > 0) *open = count / others;
  }
  return toInts(shape);
}

LoadedInput loadRaw(const MappedFile& file, const TensorType& type) {
  requireTypeAndRank(type);
  const Ints shape = shapeHolding(static_cast<int64_t>(file.size() / elementSize(type.dtype)), type);
  const Tensor tensor = Tensor::fromBytes(type.dtype, shape, file.bytes());
  return {tensor, "is the file's raw bytes, read as " + tensor.type().toString()};
}

// A table is the tensor's last axes side by side, and its first ones from top to bottom; or just a list.
Ints shapeOfTable(const Tensor& table, const TensorType& type) {
  if (!type.shape) return table.shape();
  const bool isList = table.shape()[0] == 1 || table.shape()[1] == 1;
  const Dims& dims = *type.shape;
  if (dims.size() == 2 && !dims[0].differsFrom(table.shape()[0]) && !dims[1].differsFrom(table.shape()[1]))
    return table.shape();
  Ints shape = shapeHolding(table.size(), type);
  bool rowsFit = isList;
  int64_t count = 1;
  for (size_t axis = shape.size(); axis-- > 0;)
    rowsFit = (count *= shape[axis]) == table.shape()[1] || rowsFit;
  if (!rowsFit || count != table.size()) {
    malformed("its {} rows of {} numbers do not fit {}", table.shape()[0], table.shape()[1], type.toString());
  }
  return shape;
}

LoadedInput loadTable(const MappedFile& file, const TensorType& type, bool quantized) {
  NumberTable table = readNumberTable(file);
  if (const Ints shape = table.numbers.shape(); table.mayStartWithTitles && shape[0] > 1) {
    if (!type.isConcrete()) {
      malformed(
          "its first row counts from 0, so it could be titles or values; size the input, or write "
          "0.0 if they are values");
    }
    table.hadTitles = product(*type.shape).value() == table.numbers.size() - shape[1];
    if (table.hadTitles) {
      table.numbers = Tensor::fromBytes(DType::Float64, {shape[0] - 1, shape[1]},
                                        table.numbers.bytes().subspan(shape[1] * sizeof(double)));
    }
  }
  Tensor tensor = table.numbers.reshaped(shapeOfTable(table.numbers, type));
  const std::span<const double> numbers = tensor.values<double>();
  if (isInteger(type.dtype) && !quantized &&
      std::any_of(numbers.begin(), numbers.end(), [](double number) { return std::abs(number) >= 0x1p53; }))
    unsupported("it holds integers too large to be read exactly from text; give them as a .npy file");
  return {tensor, fmt::format("is the table{}{}, read as {}", table.hadTitles ? " without its titles" : "",
                              table.hadRowNames ? " and its first column" : "", toString(tensor.shape()))};
}

Tensor filledWith(double value, const TensorType& type, bool quantized) {
  const Ints shape = knownShape(type);
  // As float64 the session checks that the input's type holds it; a quantized input takes it as a real value.
  const Tensor element = Tensor::scalar(type.dtype, value);
  const bool fits =
      isFloat(type.dtype) ? std::isfinite(element.at(0)) == std::isfinite(value) : element.at(0) == value;
  return Weight::repeated(fits && !quantized ? element : Tensor::scalar(DType::Float64, value), shape).load();
}

LoadedInput loadImageFor(const Model& model, const TensorRef& tensor, const MappedFile& file,
                         ImageOptions options, const TensorType& type) {
  const ImageOptions stated =
      options.mean.empty() && options.scale.empty() ? statedImageRange(model, tensor) : ImageOptions();
  if (stated.mean.empty()) return loadImage(file, options, type);
  options.mean = stated.mean;
  options.scale = stated.scale;
  LoadedInput image = loadImage(file, options, type);
  image.note += ", as the model's metadata says";
  return image;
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

ImageOptions statedImageRange(const Model& model, const TensorRef& tensor) {
  const std::optional<PixelNormalization> stated =
      statedNormalization(model, tensor.scope.graph(), tensor.value);
  if (!stated) return {};
  ImageOptions range{.mean = stated->mean};
  for (const double deviation : stated->deviation) range.scale.push_back(1 / deviation);
  return range;
}

LoadedInput loadInput(const InputSource& source, const Model& model, const TensorRef& tensor,
                      const std::string& name, const DimSizes& dims) {
  const auto expected = [&] { return expectedType(model, tensor, dims); };
  if (source.kind == InputSource::Kind::Constant) {
    return {filledWith(source.value, expected(), !valueAt(model, tensor).quantization.empty()), ""};
  }
  if (source.kind == InputSource::Kind::Random) {
    const TensorType type = expected();
    Tensor random = generateTensor(type.dtype, knownShape(type), source.seed);
    return {random, fmt::format("is generated, {} from seed {}", random.type().toString(), source.seed)};
  }
  if (source.kind == InputSource::Kind::Numbers)
    return {typedTensor(source.numbers, expected(), !valueAt(model, tensor).quantization.empty()), ""};
  const auto loadEntry = [&] {
    const std::vector<SetEntry> entries = openTensorSet(source.path);
    const SetEntry& entry =
        withContext(source.path, [&]() -> const SetEntry& { return pickEntry(entries, name); });
    return LoadedInput{entry.data.load(), ""};
  };
  const std::string extension = lowerExtension(source.path);
  if (extension != ".npz" && isTensorSet(source.path)) return loadEntry();
  const FilePtr file = withContext(source.path, [&] { return MappedFile::open(source.path); });
  if (file->hasBytesAt(0, "\x93NUMPY")) return {readNpy(source.path), ""};
  const bool raw = extension == ".bin" || extension == ".raw";
  if (!raw && file->hasBytesAt(0, "PK\x03\x04")) return loadEntry();
  return withContext(source.path, [&]() -> LoadedInput {
    if (file->size() == 0) malformed("the file is empty");
    refuseLfsPointer(*file);
    if (raw) return loadRaw(*file, expected());
    if (extension == ".pb") return {openOnnxTensor(file).data.load(), ""};
    if (extension == ".csv" || extension == ".tsv" || extension == ".txt")
      return loadTable(*file, expected(), !valueAt(model, tensor).quantization.empty());
    if (extension == ".npy" || extension == ".npz") malformed("it is not a {} file", extension);
    return loadImageFor(model, tensor, *file, source.image, expected());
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
