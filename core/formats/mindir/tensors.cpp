#include "formats/mindir/tensors.h"

#include <algorithm>
#include <array>

#include "base/data_files.h"
#include "base/limits.h"
#include "formats/mindir/fields.h"

namespace opscope::mindir {
namespace {

Weight externalWeight(const wire::Message& place, DType dtype, const Ints& shape, const Model& model) {
  const int64_t offset = place.integer(external_field::offset);
  const int64_t length = place.integer(external_field::length);
  if (offset < 0 || length < 0) malformed("it has {} bytes at offset {}", length, offset);
  const auto file = model.dataFiles->add(std::string(place.text(external_field::location)),
                                         static_cast<uint64_t>(offset) + static_cast<uint64_t>(length));
  return Weight::inFile(dtype, shape, [file, offset, length] {
    const FilePart whole = file->open();
    return FilePart{whole.file, whole.slice(offset, length)};
  });
}

Weight readWeight(const wire::Message& tensor, const TensorType& type, const Model& model) {
  if (tensor.integer(tensor_field::compression) != 0 || tensor.find(tensor_field::quantization))
    unsupported("it is quantized or compressed, which opscope reads only in .ms files");
  if (!type.isConcrete() || elementSize(type.dtype) == 0) unsupported("its type is {}", type.toString());
  const Ints shape = toInts(type.shape.value_or(Dims()));
  if (const auto place = tensor.find(tensor_field::external))
    return externalWeight(place->message(), type.dtype, shape, model);
  if (product(shape) == 0) return Weight(Tensor::zeros(type.dtype, shape));
  const auto data = tensor.find(tensor_field::data);
  if (!data) malformed("the file has no data for it");
  return Weight::inFile(type.dtype, shape, model.file, data->bytes());
}

}  // namespace

DType dtypeFromNumber(int64_t number) {
  using enum DType;
  constexpr std::array types = {Unknown, Float32, UInt8,     Int8,       UInt16,   Int16,
                                Int32,   Int64,   String,    Bool,       Float16,  Float64,
                                UInt32,  UInt64,  Complex64, Complex128, BFloat16, Float64};
  return number >= 0 && number < std::ssize(types) ? types[number] : Unknown;
}

TensorType readTensorType(const wire::Message& tensor) {
  Ints sizes;
  for (const wire::Field& field : tensor) {
    if (field.number == tensor_field::dims) field.appendTo(sizes);
    if (sizes.size() > limits::tensorRank) overLimit("a tensor has more than {} axes", limits::tensorRank);
  }
  TensorType type{dtypeFromNumber(tensor.integer(tensor_field::type))};
  if (sizes == Ints{-2}) return type;  // Any rank.
  Dims& dims = type.shape.emplace();
  for (const int64_t size : sizes) dims.push_back(size < 0 ? Dim::unknown() : size);
  return type;
}

ValueInfo readStoredTensor(const wire::Message& tensor, const Model& model) {
  ValueInfo info{.declared = readTensorType(tensor)};
  try {
    info.weight = readWeight(tensor, info.declared, model);
  } catch (const Error& error) {
    if (error.isOfTheMachine()) throw;
    info.absence = error.what();
  }
  return info;
}

}  // namespace opscope::mindir
