#include "formats/mslite/tensor_reader.h"

#include <algorithm>

#include "base/data_files.h"
#include "base/error.h"
#include "base/limits.h"
#include "formats/mslite/fields.h"
#include "formats/mslite/numbering.h"
#include "formats/mslite/weight_codecs.h"

namespace opscope::mslite {
namespace {

constexpr int32_t kchwFormat = 5;

enum class Compression : uint8_t { None, Indexed, Sparse, FseFloat, BitPacked, FseInteger, FseInInference };

struct Encoding {
  Compression compression = Compression::None;
  bool huffman = false;
  int bits = 8;
  Ints zeroPoints;

  bool givesFloats() const {
    return compression == Compression::FseFloat || compression == Compression::FseInInference;
  }
  bool isEntropyCoded() const {
    return huffman || (compression != Compression::None && compression != Compression::BitPacked);
  }
};

// Packing goes by the number of bits, not by the compression type. Models that were quantized in training
// name a narrow width too, but store whole integers.
bool isBitPacked(const Encoding& encoding, DType dtype, const Ints& shape, size_t byteCount) {
  if (dtype != DType::Int8 && dtype != DType::Int16) return false;
  const size_t whole = checkedByteSize(dtype, shape);
  const size_t width = 8 * elementSize(dtype);
  if (encoding.bits < 1 || encoding.bits == 8 || static_cast<size_t>(encoding.bits) >= width) return false;
  const size_t packed = (product(shape) * encoding.bits + width - 1) / width * elementSize(dtype);
  return byteCount != whole || packed == whole;
}

Tensor decode(Bytes data, const Encoding& encoding, DType dtype, const Ints& shape) {
  if (checkedByteSize(dtype, shape) > limits::decompressedBytes) {
    overLimit("it unpacks to more than {} bytes", limits::decompressedBytes);
  }
  Tensor result = Tensor::uninitialized(dtype, shape);
  if (encoding.givesFloats() || encoding.compression == Compression::FseInteger) {
    decodeFse(data, result);
  } else if (encoding.compression == Compression::Indexed) {
    decodeIndexed(data, encoding.bits, result);
  } else if (encoding.compression == Compression::Sparse) {
    decodeSparse(data, encoding.bits, encoding.zeroPoints, result);
  } else if (encoding.huffman) {
    decodeHuffman(data, result);
  } else {
    decodeBitPacked(data, encoding.bits, result);
  }
  return result;
}

Weight weightAt(const FilePtr& file, Bytes data, const Encoding& encoding, DType dtype, const Ints& shape) {
  if (!encoding.isEntropyCoded() && !isBitPacked(encoding, dtype, shape, data.size())) {
    return Weight::inFile(dtype, shape, file, data);
  }
  return {dtype, shape, [=] { return decode(asBytes(file->read(data)), encoding, dtype, shape); }};
}

Weight externalWeight(const std::vector<FlatTable>& places, DataFiles& files, const Encoding& encoding,
                      DType dtype, const Ints& shape) {
  if (places.size() != 1) unsupported("its data is spread over {} external places", places.size());
  const std::string location = places[0].string(external_field::location);
  const auto offset = places[0].scalar<int64_t>(external_field::offset);
  const auto length = places[0].scalar<int64_t>(external_field::length, -1);
  const uint64_t end = static_cast<uint64_t>(offset) + std::max<int64_t>(length, 0);
  return {dtype, shape, [=, source = files.add(location, end)] {
            const FilePart part = source->open();
            const Bytes data = part.slice(offset, length == -1 ? part.bytes.size() - offset : length);
            return weightAt(part.file, data, encoding, dtype, shape).load();
          }};
}

Encoding readEncoding(const FlatTable& table, const std::vector<FlatTable>& parameters) {
  const auto compression = table.scalar<uint32_t>(tensor_field::compression);
  if (compression > static_cast<uint32_t>(Compression::FseInInference)) {
    unsupported("its data has the unknown compression {}", compression);
  }
  Encoding encoding{static_cast<Compression>(compression), table.flag(tensor_field::huffman)};
  if (!parameters.empty()) encoding.bits = parameters[0].scalar<int32_t>(quant_field::numBits, 8);
  if (encoding.compression == Compression::Sparse) {
    for (const FlatTable& channel : parameters) {
      encoding.zeroPoints.push_back(channel.scalar<int32_t>(quant_field::zeroPoint));
    }
  }
  return encoding;
}

void readWeight(ValueInfo& info, const FlatTable& table, const std::vector<FlatTable>& parameters,
                const Ints& shape, const Model& model) {
  const Bytes data = table.bytes(tensor_field::data);
  const std::vector<FlatTable> places = table.tables(tensor_field::external);
  const bool hasNoElements = std::count(shape.begin(), shape.end(), 0) > 0;
  if (info.declared.dtype == DType::Variant) {
    // The data of a tensor list only describes its elements.
    if (!data.empty()) info.weight = Weight::inFile(DType::Int32, {std::ssize(data) / 4}, model.file, data);
    return;
  }
  if (data.empty() && places.empty() && !hasNoElements) return;
  const Encoding encoding = readEncoding(table, parameters);
  const DType dtype = encoding.givesFloats() ? DType::Float32 : info.declared.dtype;
  if (!isReal(dtype)) {
    unsupported("opscope does not read data of type number {}",
                table.scalar<int32_t>(tensor_field::dataType));
  }
  info.weight = data.empty() && !places.empty()
                    ? externalWeight(places, *model.dataFiles, encoding, dtype, shape)
                    : weightAt(model.file, data, encoding, dtype, shape);
  info.declared = info.weight->type();
  // Mixed-bit weights do not say how fine they are; the converter gives them about as many steps as 6 bits.
  constexpr int mixedBits = 6;
  if (encoding.givesFloats()) info.storedBits = mixedBits;
  if (dtype == DType::Int8 && encoding.bits > 0 && encoding.bits < 8) info.storedBits = encoding.bits;
}

// Converters give tensors that are not quantized a blank set of parameters, and leave `inited` false in
// some that are, so only the numbers tell.
bool isBlank(const std::vector<FlatTable>& parameters, const Quantization& quantization,
             const ValueInfo& info) {
  if (parameters.size() != 1) return parameters.empty();
  if (quantization.scales[0] == 0) return true;
  const bool identity = quantization.scales[0] == 1 && quantization.zeroPoints[0] == 0;
  const bool narrowWeight = info.weight && elementSize(info.declared.dtype) <= 2;
  return identity && !narrowWeight && !parameters[0].flag(quant_field::inited);
}

// The converter may correct each channel's mean and spread. A single set of parameters is not corrected.
void applyCorrections(const std::vector<FlatTable>& parameters, Quantization& quantization) {
  for (size_t i = 0; i < parameters.size(); ++i) {
    const auto spread = parameters[i].scalar<float>(quant_field::varCorr, 1);
    if (spread >= 0 && spread <= 10) quantization.scales[i] *= spread;
    quantization.offsets.push_back(parameters[i].scalar<float>(quant_field::meanCorr));
  }
  if (quantization.offsets == std::vector<double>(parameters.size())) quantization.offsets.clear();
}

Quantization readQuantization(const FlatTable& table, const std::vector<FlatTable>& parameters,
                              const ValueInfo& info, int32_t operatorSet) {
  const DType dtype = info.declared.dtype;
  const bool isBias = dtype == DType::Int32 && info.weight;
  if (dtype != DType::Int8 && dtype != DType::UInt8 && dtype != DType::Int16 && !isBias) return {};
  Quantization quantization;
  const std::vector<double> clusters = table.numbers(tensor_field::clusters);
  if (dtype == DType::Int8 && !clusters.empty()) {
    quantization.codebook.assign(clusters.begin(), clusters.end());
    return quantization;
  }
  const double defaultScale = operatorSet == newOperatorSet ? 1 : 0;
  for (const FlatTable& channel : parameters) {
    quantization.scales.push_back(channel.scalar<double>(quant_field::scale, defaultScale));
    quantization.zeroPoints.push_back(channel.scalar<int32_t>(quant_field::zeroPoint));
  }
  if (isBlank(parameters, quantization, info)) return {};
  if (quantization.perChannel()) applyCorrections(parameters, quantization);
  return quantization;
}

// A tensor without dims may be a scalar or a result of unknown shape.
Shape declaredShape(const Ints& sizes) {
  if (sizes.empty() || std::ssize(sizes) > limits::tensorRank) return std::nullopt;
  Dims dims;
  for (const int64_t size : sizes) dims.push_back(size < 0 ? Dim::unknown() : Dim(size));
  return dims;
}

}  // namespace

StoredTensor readTensor(const FlatTable& table, const Model& model, int32_t operatorSet) {
  const Ints sizes = table.ints(tensor_field::dims);
  const std::vector<FlatTable> parameters = table.tables(tensor_field::quantParams);
  StoredTensor tensor;
  tensor.labelledKchw = table.scalar<int32_t>(tensor_field::format) == kchwFormat;
  tensor.labelledNhwc = table.scalar<int32_t>(tensor_field::format) == nhwcFormat;
  tensor.info.name = table.string(tensor_field::name);
  tensor.info.declared = {dtypeFromNumber(table.scalar<int32_t>(tensor_field::dataType)),
                          declaredShape(sizes)};
  try {
    readWeight(tensor.info, table, parameters, sizes, model);
  } catch (const Error& error) {
    tensor.fault = error.what();
  }
  tensor.info.quantization = readQuantization(table, parameters, tensor.info, operatorSet);
  return tensor;
}

}  // namespace opscope::mslite
