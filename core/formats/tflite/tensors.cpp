#include "formats/tflite/tensors.h"

#include <algorithm>

#include "base/data_files.h"
#include "base/error.h"
#include "base/limits.h"
#include "base/text.h"
#include "formats/tflite/schema.h"
#include "formats/tflite/sparse.h"
#include "tensor/packed.h"

namespace opscope::tflite {
namespace {

DType dtypeOfCode(uint8_t code) {
  using enum DType;
  constexpr std::array types = {Float32,  Float16,  Int32,     UInt8,        Int64,     String,
                                Bool,     Int16,    Complex64, Int8,         Float64,   Complex128,
                                UInt64,   Resource, Variant,   UInt32,       UInt16,    Int4,
                                BFloat16, Int2,     UInt4,     Float8E4M3FN, Float8E5M2};
  return code < types.size() ? types[code] : Unknown;
}

// A count, the offset of each string and of the end, and then the characters.
Tensor decodeStrings(const Ints& shape, const std::string& data) {
  const auto count = static_cast<size_t>(product(shape));
  if (count + 2 > data.size() / sizeof(int32_t)) malformed("the file holds too little for {} strings", count);
  const Bytes header = asBytes(data).subspan(sizeof(int32_t), (count + 1) * sizeof(int32_t));
  const Ints offsets = Tensor::fromBytes(DType::Int32, {static_cast<int64_t>(count) + 1}, header).toInts();
  if (offsets.front() < 0 || offsets.back() > std::ssize(data) ||
      !std::is_sorted(offsets.begin(), offsets.end())) {
    malformed("the offsets of the strings are damaged");
  }
  std::vector<std::string> strings;
  for (size_t i = 0; i < count; ++i) strings.push_back(data.substr(offsets[i], offsets[i + 1] - offsets[i]));
  return Tensor::fromStrings(shape, std::move(strings));
}

Weight denseWeight(DType dtype, const Ints& shape, const FilePtr& file, Bytes bytes) {
  if (dtype == DType::String) return {dtype, shape, [=] { return decodeStrings(shape, file->read(bytes)); }};
  if (elementsPerByte(dtype) > 1)
    return Weight::packed(dtype, shape, Weight::inFile(DType::UInt8, {std::ssize(bytes)}, file, bytes));
  // Some writers pad their buffers, and TFLite allows that.
  const size_t size = elementSize(dtype);
  const auto count = static_cast<size_t>(product(shape));
  return Weight::inFile(dtype, shape, file,
                        size > 0 && count <= bytes.size() / size ? bytes.first(count * size) : bytes);
}

Weight sparseWeight(DType dtype, const Ints& shape, const FlatTable& sparsity, Bytes bytes) {
  return {dtype, shape, [=, file = sparsity.file(), layout = SparseLayout(sparsity)] {
            if (!isReal(dtype)) unsupported("a sparse tensor of {}", dtypeName(dtype));
            const auto count =
                static_cast<int64_t>(bytes.size() / elementSize(dtype)) * elementsPerByte(dtype);
            if (count == 0) return layout.expand(Tensor::zeros(dtype, {0}), shape);
            return layout.expand(denseWeight(dtype, {count}, file, bytes).load(), shape);
          }};
}

Quantization readQuantization(const FlatTable& table, size_t rank) {
  Quantization quantization{.scales = table.numbers(QuantizationField::Scales)};
  if (quantization.scales.empty()) return {};
  Ints zeroPoints = table.ints(QuantizationField::ZeroPoints, DType::Int64);
  if (std::adjacent_find(zeroPoints.begin(), zeroPoints.end(), std::not_equal_to()) == zeroPoints.end()) {
    zeroPoints.resize(std::min<size_t>(zeroPoints.size(), 1));
  }
  quantization.zeroPoints = std::move(zeroPoints);
  // Old files give a bias the axis of its weights.
  if (quantization.perChannel() && rank > 1)
    quantization.axis = table.scalar<int32_t>(QuantizationField::Axis);
  return quantization;
}

Shape declaredShape(const FlatTable& tensor, const Ints& shape, bool ranksAreStated) {
  const Ints signature = tensor.ints(TensorField::ShapeSignature);
  const Ints& sizes = signature.size() == shape.size() ? signature : shape;
  if (sizes.empty() && ranksAreStated && !tensor.flag(TensorField::HasRank)) return std::nullopt;
  Dims dims;
  for (const int64_t size : sizes) dims.push_back(size < 0 ? Dim::unknown() : Dim(size));
  return dims;
}

// What TFLite resets the state of a recurrent layer to.
Weight initialState(const ValueInfo& value, const Ints& shape) {
  const Ints& zeroPoints = value.quantization.zeroPoints;
  const DType dtype = value.declared.dtype;
  const int64_t zero = dtype == DType::Int8 && !zeroPoints.empty() ? zeroPoints[0] : 0;
  return Weight::repeated(Tensor::fromInts(dtype, {}, {zero}), shape);
}

}  // namespace

FilePart contentOf(const Model& model) {
  if (model.file->hasBytesAt(4, "TFL3")) return {model.file, model.file->bytes()};
  return model.dataFiles->folder().openPart(model.dataFiles->modelName());
}

TensorReader::TensorReader(const FlatTable& model, std::shared_ptr<DataFiles> dataFiles)
    : file_(model.file()),
      dataFiles_(std::move(dataFiles)),
      buffers_(model.tables(ModelField::Buffers)),
      externalFiles_(model.tables(ModelField::ExternalFiles)) {
  for (const FlatTable& buffer : model.tables(ModelField::ExternalBuffers)) {
    externalBuffers_[buffer.scalar<uint32_t>(ExternalBufferField::Id)] = buffer;
  }
}

Bytes TensorReader::buffer(uint32_t index) const {
  if (index == 0) return {};  // It stands for no data.
  if (index >= buffers_.size())
    malformed("it refers to buffer {}, but there are only {}", index, buffers_.size());
  const FlatTable& table = buffers_[index];
  const auto offset = table.scalar<uint64_t>(BufferField::Offset);
  if (offset > 1) return table.bytesAt(offset, table.scalar<uint64_t>(BufferField::Size));
  return table.bytes(BufferField::Data);
}

Weight TensorReader::externalWeight(uint32_t id, DType dtype, const Ints& shape) const {
  const auto found = externalBuffers_.find(id);
  if (found == externalBuffers_.end())
    malformed("it refers to the external buffer {}, which is not listed", id);
  const FlatTable& table = found->second;
  const auto group = table.scalar<uint32_t>(ExternalBufferField::File);
  if (group >= externalFiles_.size())
    malformed("it refers to the external file {}, which is not listed", group);
  const auto offset = table.scalar<uint64_t>(ExternalBufferField::Offset);
  const auto length = table.scalar<uint64_t>(ExternalBufferField::Length);
  return {dtype, shape,
          [=, source = dataFiles_->add(externalFiles_[group].string(0), offset + length),
           packing = table.string(ExternalBufferField::Packing)] {
            if (!packing.empty() && packing != "unpacked")
              unsupported("the weights are packed as {}", inQuotes(packing));
            const FilePart part = source->open();
            return denseWeight(dtype, shape, part.file, part.slice(offset, length)).load();
          }};
}

std::optional<Weight> TensorReader::readWeight(const FlatTable& tensor, DType dtype,
                                               const Ints& shape) const {
  if (const auto id = tensor.scalar<uint32_t>(TensorField::ExternalBuffer); id != 0) {
    return externalWeight(id, dtype, shape);
  }
  const Bytes bytes = buffer(tensor.scalar<uint32_t>(TensorField::Buffer));
  if (const FlatTable sparsity = tensor.table(TensorField::Sparsity))
    return sparseWeight(dtype, shape, sparsity, bytes);
  if (bytes.empty()) return std::nullopt;
  return denseWeight(dtype, shape, file_, bytes);
}

ValueInfo TensorReader::readTensor(const FlatTable& tensor, bool ranksAreStated) const {
  const Ints shape = tensor.ints(TensorField::Shape);
  if (std::ssize(shape) > limits::tensorRank) {
    overLimit("it has {} axes; the limit is {}", shape.size(), limits::tensorRank);
  }
  const DType dtype = dtypeOfCode(tensor.scalar<uint8_t>(TensorField::Type));
  ValueInfo value{.name = tensor.string(TensorField::Name),
                  .declared = {dtype, declaredShape(tensor, shape, ranksAreStated)},
                  .weight = readWeight(tensor, dtype, shape)};
  if (isInteger(dtype))
    value.quantization = readQuantization(tensor.table(TensorField::Quantization), shape.size());
  if (!value.weight && tensor.flag(TensorField::IsVariable) && isReal(dtype))
    value.weight = initialState(value, shape);
  if (value.weight) value.declared = value.weight->type();
  return value;
}

std::vector<ValueInfo> TensorReader::read(const std::vector<FlatTable>& tensors, GraphId graph) const {
  // Old converters never set the flag, so for them an empty shape is a scalar.
  const bool ranksAreStated = std::any_of(tensors.begin(), tensors.end(), [](const FlatTable& tensor) {
    return tensor.flag(TensorField::HasRank);
  });
  std::vector<ValueInfo> values;
  values.reserve(tensors.size());
  for (const FlatTable& tensor : tensors) {
    const size_t index = values.size();
    values.push_back(
        withContext(fmt::format("tensor {}", index), [&] { return readTensor(tensor, ranksAreStated); }));
    if (tensor.flag(TensorField::IsVariable))
      values.back().variableKey = fmt::format("state {}:{}", graph, index);
  }
  return values;
}

void dropIdleScales(Graph& graph) {
  const auto isNarrow = [&](ValueId id) {
    return id != noId && !graph.values[id].quantization.empty() &&
           elementSize(graph.values[id].declared.dtype) <= 2;
  };
  const auto hasZeroScale = [&](ValueId id) {
    return graph.values[id].quantization.scales == std::vector{0.0};
  };
  std::vector<bool> meant(graph.values.size());
  for (const Node& node : graph.nodes) {
    std::vector<ValueId> tensors = node.inputs;
    tensors.insert(tensors.end(), node.outputs.begin(), node.outputs.end());
    std::erase_if(tensors, std::not_fn(isNarrow));
    const bool converts = node.op == "QUANTIZE" || node.op == "DEQUANTIZE";
    if (node.op == "CAST" || (!converts && std::ranges::all_of(tensors, hasZeroScale))) continue;
    for (const ValueId id : tensors) meant[id] = true;
  }
  for (ValueId id = 0; id < std::ssize(graph.values); ++id) {
    if (!meant[id] && hasZeroScale(id)) graph.values[id].quantization = {};
  }
}

std::vector<Attribute> blockAttributes(const FlatTable& tensor, const Graph& graph) {
  constexpr uint8_t blockwise = 2;
  const FlatTable quantization = tensor.table(TensorField::Quantization);
  if (quantization.scalar<uint8_t>(QuantizationField::DetailsType) != blockwise) return {};
  const FlatTable details = quantization.table(QuantizationField::Details);
  const auto scales = details.scalar<uint32_t>(BlockwiseField::Scales);
  if (scales >= graph.values.size() || !graph.values[scales].weight)
    malformed("its weights lack their block scales");
  return {{"block_size", int64_t{details.scalar<int32_t>(BlockwiseField::BlockSize)}},
          {"block_scales", *graph.values[scales].weight},
          {"block_zero_points", details.scalar<int32_t>(BlockwiseField::ZeroPoints) >= 0}};
}

}  // namespace opscope::tflite
