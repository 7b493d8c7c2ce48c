#include "formats/onnx/tensor_reader.h"

#include <charconv>
#include <cstring>

#include "base/data_files.h"
#include "base/error.h"
#include "base/text.h"
#include "formats/onnx/fields.h"
#include "formats/onnx/types.h"
#include "tensor/packed.h"

namespace opscope::onnx {
namespace {

// Where a tensor's elements lie in another file. The numbers are decimal text.
struct ExternalData {
  std::string location;
  std::string offset = "0";
  std::string length;
};

size_t storedSize(DType dtype, const Ints& shape) {
  return (checkedByteSize(dtype, shape) + elementsPerByte(dtype) - 1) / elementsPerByte(dtype);
}

void requireStoredSize(DType dtype, const Ints& shape, Bytes bytes) {
  if (dtype == DType::String) malformed("strings cannot be stored as raw data");
  if (bytes.size() != storedSize(dtype, shape)) {
    malformed("{}{} needs {} bytes, but the file holds {}", dtypeName(dtype), toString(shape),
              storedSize(dtype, shape), bytes.size());
  }
}

Weight storedWeight(DType dtype, const Ints& shape, std::function<FilePart()> open) {
  const int perByte = elementsPerByte(dtype);
  if (perByte == 1) return Weight::inFile(dtype, shape, std::move(open));
  const int64_t count = product(shape), bytes = count / perByte + (count % perByte > 0 ? 1 : 0);
  return Weight::packed(dtype, shape, Weight::inFile(DType::UInt8, {bytes}, std::move(open)));
}

Weight rawWeight(DType dtype, const Ints& shape, const FilePtr& file, Bytes bytes) {
  if (dtype == DType::String) malformed("strings cannot be stored as raw data");
  if (elementsPerByte(dtype) == 1) return Weight::inFile(dtype, shape, file, bytes);
  return storedWeight(dtype, shape, [=] {
    requireStoredSize(dtype, shape, bytes);
    return FilePart{file, bytes};
  });
}

uint32_t listFieldOf(DType dtype) {
  switch (dtype) {
    case DType::Float32:
    case DType::Complex64: return TensorField::FloatData;
    case DType::Float64:
    case DType::Complex128: return TensorField::DoubleData;
    case DType::Int64: return TensorField::Int64Data;
    case DType::UInt32:
    case DType::UInt64: return TensorField::UInt64Data;
    default: return TensorField::Int32Data;
  }
}

// The numbers of the type's own list, as raw data would hold them. Narrow floats are listed as bit patterns.
std::string listAsRawData(DType dtype, const wire::Message& tensor) {
  const uint32_t list = listFieldOf(dtype);
  std::string raw;
  for (const wire::Field& field : tensor) {
    if (field.number != list) continue;
    if (list == TensorField::FloatData || list == TensorField::DoubleData) {
      raw += asText(field.payload);
      continue;
    }
    for (Bytes rest = field.payload; !rest.empty();) {
      const uint64_t bits = wire::takeVarint(rest);
      raw.append(reinterpret_cast<const char*>(&bits), elementSize(dtype));
    }
  }
  return raw;
}

Tensor loadList(DType dtype, const Ints& shape, const std::string& encoded) {
  const wire::Message tensor(asBytes(encoded));
  if (dtype != DType::String) {
    const FilePtr raw = MappedFile::inMemory("", listAsRawData(dtype, tensor));
    return rawWeight(dtype, shape, raw, raw->bytes()).load();
  }
  std::vector<std::string> strings;
  for (const wire::Field& field : tensor) {
    if (field.number == TensorField::StringData) strings.push_back(field.string());
  }
  return Tensor::fromStrings(shape, std::move(strings));
}

uint64_t parseCount(const std::string& text) {
  uint64_t count = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  if (error != std::errc() || end != text.data() + text.size()) {
    malformed("{} is no offset or length", inQuotes(text));
  }
  return count;
}

// Its offset and its length.
std::pair<uint64_t, uint64_t> placeOf(DType dtype, const Ints& shape, const ExternalData& data) {
  const uint64_t stated = data.length.empty() ? 0 : parseCount(data.length);
  return {parseCount(data.offset), stated != 0 ? stated : storedSize(dtype, shape)};
}

Weight externalWeight(DType dtype, const Ints& shape, DataFiles& files, const ExternalData& data) {
  uint64_t end = 0;
  try {
    const auto [offset, length] = placeOf(dtype, shape, data);
    end = offset + length;
  } catch (const Error&) {  // The model still opens, and a run through this weight says why it fails.
    end = 0;
  }
  return storedWeight(dtype, shape, [=, source = files.add(data.location, end)] {
    const FilePart part = source->open();
    return withContext("external data " + inQuotes(data.location), [&] {
      const auto [offset, length] = placeOf(dtype, shape, data);
      const Bytes bytes = part.slice(offset, length);
      requireStoredSize(dtype, shape, bytes);
      return FilePart{part.file, bytes};
    });
  });
}

void readExternalEntry(const wire::Message& entry, ExternalData& data) {
  const std::string_view key = entry.text(EntryField::Key);
  if (key == "location") data.location = entry.text(EntryField::Value);
  if (key == "offset") data.offset = entry.text(EntryField::Value);
  if (key == "length") data.length = entry.text(EntryField::Value);
}

// `indices` holds a flat position, or a row of coordinates, for each value.
Tensor densify(const Ints& shape, const Tensor& values, const Tensor& indices) {
  if (values.dtype() == DType::String) unsupported("sparse tensors of strings are not implemented");
  Tensor dense = Tensor::zeros(values.dtype(), shape);
  const Ints sizes = indices.rank() == 2 ? shape : Ints{dense.size()};
  const Ints coordinates = indices.toInts();
  if (std::ssize(coordinates) != values.size() * std::ssize(sizes)) {
    malformed("the sparse tensor has {} values, but indices of shape {}", values.size(),
              toString(indices.shape()));
  }
  const size_t width = elementSize(values.dtype());
  auto coordinate = coordinates.begin();
  for (int64_t i = 0; i < values.size(); ++i) {
    int64_t position = 0;
    for (const int64_t size : sizes) {
      if (*coordinate < 0 || *coordinate >= size)
        malformed("the sparse index {} is out of range", *coordinate);
      position = position * size + *coordinate++;
    }
    std::memcpy(static_cast<std::byte*>(dense.mutableData()) + position * width, &values.bytes()[i * width],
                width);
  }
  return dense;
}

}  // namespace

Weight TensorReader::dense(const wire::Message& tensor) {
  Ints shape;
  int64_t code = 0;
  Bytes raw;
  Ints placeInOrt;
  ExternalData external;
  bool isExternal = false;
  for (const wire::Field& field : tensor) {
    switch (field.number) {
      case TensorField::Dims: field.appendTo(shape); break;
      case TensorField::DataType: code = field.integer(); break;
      case TensorField::RawData: raw = field.bytes(); break;
      case TensorField::PlaceInOrt: field.appendTo(placeInOrt); break;
      case TensorField::ExternalData: readExternalEntry(field.message(), external); break;
      case TensorField::DataLocation: isExternal = field.flag(); break;
      default: break;
    }
  }
  const DType dtype = dtypeOfCode(code);
  if (dtype == DType::Unknown) {
    return {dtype, shape, [code]() -> Tensor { unsupported("element type {} is not implemented", code); }};
  }
  if (isExternal) return externalWeight(dtype, shape, *dataFiles_, external);
  if (file_ != modelFile_ && placeInOrt.size() == 2)
    return rawWeight(dtype, shape, modelFile_, modelFile_->slice(placeInOrt[0], placeInOrt[1]));
  if (!raw.empty()) return rawWeight(dtype, shape, file_, raw);
  return {dtype, shape, [=, file = file_] { return loadList(dtype, shape, file->read(tensor.bytes())); }};
}

Weight TensorReader::sparse(const wire::Message& sparseTensor) {
  Ints shape;
  for (const wire::Field& field : sparseTensor) {
    if (field.number == SparseTensorField::Dims) field.appendTo(shape);
  }
  const Weight values = dense(sparseTensor.message(SparseTensorField::Values));
  const Weight indices = values.size() == 0 ? Weight(Tensor::zeros(DType::Int64, {0}))
                                            : dense(sparseTensor.message(SparseTensorField::Indices));
  return {values.dtype(), shape, [=] { return densify(shape, values.load(), indices.load()); }};
}

}  // namespace opscope::onnx
