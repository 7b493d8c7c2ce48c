#include "formats/torch_save/tensor_calls.h"

#include "base/text.h"
#include "formats/torch_save/strided_weight.h"
#include "tensor/byte_order.h"
#include "tensor/packed.h"

namespace opscope::torch_save {
namespace {

constexpr size_t longestTypeName = 64;

DType dtypeOfTorch(std::string_view name) {
  static const std::map<std::string_view, DType> ownNames = {{"float8_e4m3fn", DType::Float8E4M3FN},
                                                             {"float8_e4m3fnuz", DType::Float8E4M3FNUZ},
                                                             {"float8_e5m2", DType::Float8E5M2},
                                                             {"float8_e5m2fnuz", DType::Float8E5M2FNUZ},
                                                             {"float8_e8m0fnu", DType::Float8E8M0},
                                                             {"bits8", DType::UInt8},
                                                             {"bits1x8", DType::UInt8},
                                                             {"bits2x4", DType::UInt8},
                                                             {"bits4x2", DType::UInt8},
                                                             {"bits16", DType::UInt16}};
  if (const auto found = ownNames.find(name); found != ownNames.end()) return found->second;
  const DType dtype = parseDType(name).value_or(DType::Unknown);
  return elementSize(dtype) > 0 && elementsPerByte(dtype) == 1 ? dtype : DType::Unknown;
}

Weight unreadable(DType dtype, const Ints& shape, const std::string& cause) {
  return {dtype, shape, [cause]() -> Tensor { unsupported("{}", cause); }};
}

// PyTorch notes on a view that it is negated or conjugated, and leaves the storage as it was.
void flipSigns(Tensor& tensor, bool ofReal, bool ofImaginary) {
  const bool hasParts = isComplex(tensor.dtype());
  const size_t width = elementSize(tensor.dtype()) / (hasParts ? 2 : 1);
  if (!hasParts && (!isFloat(tensor.dtype()) || width == 1))
    unsupported("negated views of {} are not implemented", dtypeName(tensor.dtype()));
  auto* bytes = static_cast<std::byte*>(tensor.mutableData());
  for (size_t i = 0; i < tensor.byteSize() / width; ++i) {
    if (hasParts && i % 2 == 1 ? ofImaginary : ofReal) bytes[(i + 1) * width - 1] ^= std::byte{0x80};
  }
}

}  // namespace

std::optional<Weight> TensorCalls::ofCall(const Pickled& callee, const Pickled& arguments,
                                          const Pickled& state) {
  if (callee.module() != "torch._utils") return numpyArray(callee, arguments, state, file_.pickleBytes.file);
  const std::string_view name = callee.name();
  if (name == "_rebuild_tensor" || name == "_rebuild_qtensor") return ofTensor(arguments, {}, SIZE_MAX);
  if (name == "_rebuild_tensor_v2") return ofTensor(arguments, {}, 6);
  if (name == "_rebuild_tensor_v3") return ofTensor(arguments, arguments.at(6), 7);
  if (name == "_rebuild_meta_tensor_no_storage") {
    return unreadable(dtypeOfTorch(arguments.at(0).name()), arguments.at(1).asInts(),
                      "it was saved from the meta device, so it has no values");
  }
  return std::nullopt;
}

Weight TensorCalls::ofStorage(const Pickled& id) {
  const StorageId storage = readStorageId(id);
  return ofView({storage.key, std::string(dtypeName(storage.dtype)), storage.offset, {storage.count}, {1}});
}

// The arguments start with a storage, an offset, sizes and strides.
Weight TensorCalls::ofTensor(const Pickled& arguments, const Pickled& type, size_t flagsAt) {
  const Pickled& first = arguments.at(0);
  if (first.kind != Pickled::Kind::Persistent || !isStorageId(first.compound->arguments))
    malformed("a tensor has no storage");
  const Pickled& id = first.compound->arguments;
  const StorageId storage = readStorageId(id);
  const std::string_view typeName = type.kind != Pickled::Kind::None  ? type.name()
                                    : storage.dtype != DType::Unknown ? dtypeName(storage.dtype)
                                                                      : id.at(1).name();
  View view = {storage.key, std::string(typeName.substr(0, longestTypeName)), arguments.at(1).asInteger(),
               arguments.at(2).asInts(), arguments.at(3).asInts()};
  endOfView(view.shape, view.strides, view.offset);
  view.offset += storage.offset;
  if (flagsAt < arguments.asSequence().size() && arguments.at(flagsAt).kind == Pickled::Kind::Dict) {
    const Pickled& flags = arguments.at(flagsAt);
    if (flags.compound->entries.size() > 16) malformed("a tensor has flags that PyTorch does not write");
    view.isNegated = flags["neg"].kind != Pickled::Kind::None;
    view.isConjugated = flags["conj"].kind != Pickled::Kind::None;
  }
  if (const auto known = views_.find(view); known != views_.end()) return known->second;
  return views_.emplace(view, ofView(view)).first->second;
}

Weight TensorCalls::ofView(const View& view) {
  if (view.type == "float4_e2m1fn_x2") {
    const Weight pairs = stored(DType::UInt8, view);
    Ints shape = view.shape.empty() ? Ints{1} : view.shape;
    shape.back() = product(Ints{shape.back(), 2});
    return {DType::Float4E2M1, shape,
            [=] { return unpackNarrow(DType::Float4E2M1, shape, pairs.load().bytes()); }};
  }
  if (view.type == "complex32" || view.type == "bcomplex32") {  // As torch.view_as_real shows them.
    View parts = view;
    endOfView(view.shape, view.strides, view.offset);
    parts.offset *= 2;
    for (int64_t& stride : parts.strides) stride = product(Ints{stride, 2});
    parts.shape.push_back(2);
    parts.strides.push_back(1);
    if (!view.isConjugated) return stored(view.type[0] == 'b' ? DType::BFloat16 : DType::Float16, parts);
  }
  const DType dtype = dtypeOfTorch(view.type);
  if (dtype != DType::Unknown) return stored(dtype, view);
  return unreadable(dtype, view.shape,
                    fmt::format("the element type {} is not implemented", inQuotes(view.type)));
}

Weight TensorCalls::stored(DType dtype, const View& view) {
  Weight weight = stridedWeight(dtype, view.shape, view.strides, view.offset,
                                [storage = file_.storage, key = view.storage] { return storage(key); });
  try {
    const uint64_t needed = endOfView(view.shape, view.strides, view.offset) * elementSize(dtype);
    if (needed > 0 && file_.storageSize(view.storage) < needed)
      malformed("the storage {} is cut short", inQuotes(view.storage));
  } catch (const Error& error) {
    if (faultCount_++ == 0) firstFault_ = error.what();
  }
  const bool isSwapped = file_.isBigEndian;
  const bool flipsReal = view.isNegated;
  const bool flipsImaginary = isComplex(dtype) && view.isNegated != view.isConjugated;
  if (!isSwapped && !flipsReal && !flipsImaginary) return weight;
  return {dtype, view.shape, [=] {
            Tensor tensor = weight.load();
            if (isSwapped) swapBytes(tensor);
            if (flipsReal || flipsImaginary) flipSigns(tensor, flipsReal, flipsImaginary);
            return tensor;
          }};
}

}  // namespace opscope::torch_save
