#include "engine/cpu/gemm/onednn.h"

#include <map>
#include <oneapi/dnnl/dnnl.hpp>

#include "engine/cpu/kernels.h"

// All that opscope knows of oneDNN, versions 2 and 3. Its activations and pooling erase NaN, so it is given
// nothing but sums of products.
namespace opscope::cpu {
namespace {

using Description = dnnl::memory::desc;
constexpr auto float32 = dnnl::memory::data_type::f32;

const dnnl::engine& engine() {
  static const dnnl::engine instance(dnnl::engine::kind::cpu, 0);
  return instance;
}

void execute(const dnnl::primitive& primitive, const std::unordered_map<int, dnnl::memory>& arguments) {
  thread_local dnnl::stream stream(engine());
  try {
    primitive.execute(stream, arguments);
    stream.wait();
  } catch (const dnnl::error& error) {
    throw Error(ErrorKind::System, std::string("oneDNN: ") + error.what());
  }
}

dnnl::memory wrap(const Description& description, const Tensor& tensor) {
  return {description, engine(), tensor.storage().get()};
}

Description describe(const StridedLayout& layout) { return {layout.sizes, float32, layout.strides}; }
Description anyOrder(const Ints& sizes) { return {sizes, float32, dnnl::memory::format_tag::any}; }

Tensor bytesFor(const Description& description) {
  return Tensor::uninitialized(DType::UInt8, {static_cast<int64_t>(description.get_size())});
}

dnnl::primitive_attr attributes() {
  dnnl::primitive_attr result;
  result.set_scratchpad_mode(dnnl::scratchpad_mode::user);  // Lets any thread run the primitive.
  result.set_fpmath_mode(dnnl::fpmath_mode::strict);
  return result;
}

class CompiledProduct : public DnnGemm {
 public:
  CompiledProduct(const dnnl::primitive_desc& description, const Description& plainWeights)
      : primitive_(description),
        x_(description.src_desc(0)),
        plainWeights_(plainWeights),
        weights_(description.weights_desc(0)),
        result_(description.dst_desc(0)),
        scratch_(description.scratchpad_desc()) {}

  Tensor pack(const Tensor& weights) const override {
    if (weights_ == plainWeights_) return weights;
    Tensor packed = bytesFor(weights_);
    const dnnl::memory from = wrap(plainWeights_, weights), to = wrap(weights_, packed);
    execute(dnnl::reorder(from, to), {{DNNL_ARG_FROM, from}, {DNNL_ARG_TO, to}});
    return packed;
  }

  void run(const Tensor& x, const Tensor& packed, Tensor& result) const override {
    thread_local Tensor scratch;
    if (!scratch.valid() || scratch.byteSize() < scratch_.get_size()) scratch = bytesFor(scratch_);
    execute(primitive_, {{DNNL_ARG_SRC, wrap(x_, x)},
                         {DNNL_ARG_WEIGHTS, wrap(weights_, packed)},
                         {DNNL_ARG_DST, wrap(result_, result)},
                         {DNNL_ARG_SCRATCHPAD, wrap(scratch_, scratch)}});
  }

 private:
  dnnl::primitive primitive_;
  Description x_, plainWeights_, weights_, result_, scratch_;
};

template <class Kind, class... Arguments>
std::shared_ptr<const DnnGemm> compile(const Description& plainWeights, const Arguments&... arguments) {
#if DNNL_VERSION_MAJOR >= 3
  const typename Kind::primitive_desc description(engine(), arguments..., attributes());
#else
  const typename Kind::desc operation(arguments...);
  const typename Kind::primitive_desc description(operation, attributes(), engine());
#endif
  if (std::string_view(description.impl_info_str()).starts_with("ref")) return nullptr;
  return std::make_shared<CompiledProduct>(description, plainWeights);
}

StridedLayout matrixLayout(const Ints& shape, bool transposed) {
  return StridedLayout::dense(shape).transposed(transposed ? lastTwoSwapped(shape.size())
                                                           : identityOrder(shape.size()));
}

std::shared_ptr<const DnnGemm> compileMatMul(const prim::MatMul& product, Ints a, Ints b, Ints result,
                                             bool packsWeights) {
  // With one right-hand matrix, the batch is just more rows.
  if (!product.transposeA && AxisSplit(b, std::ssize(b) - 2).outer == 1) {
    for (Ints* shape : {&a, &b, &result}) *shape = {opscope::product(*shape) / shape->back(), shape->back()};
  }
  const StridedLayout weights = matrixLayout(b, product.transposeB);
  return compile<dnnl::matmul>(describe(weights), describe(matrixLayout(a, product.transposeA)),
                               packsWeights ? anyOrder(weights.sizes) : describe(weights),
                               describe(StridedLayout::dense(result)));
}

// oneDNN lists the channels second, wherever they lie in memory.
Description describeImage(const Ints& shape) {
  using Tag = dnnl::memory::format_tag;
  Ints sizes = shape;
  std::rotate(sizes.begin() + 1, sizes.end() - 1, sizes.end());
  return {sizes, float32, shape.size() == 3 ? Tag::nwc : shape.size() == 4 ? Tag::nhwc : Tag::ndhwc};
}

// From [spatial..., in, groups * out] to oneDNN's [groups, out, in, spatial...].
StridedLayout filterLayout(Ints shape, int64_t groups) {
  const int64_t spatial = std::ssize(shape) - 2;
  shape.push_back(shape.back() / groups);
  shape[spatial + 1] = groups;
  Ints order{spatial + 1, spatial + 2, spatial};
  for (int64_t axis = 0; axis < spatial; ++axis) order.push_back(axis);
  if (groups == 1) order.erase(order.begin());
  return StridedLayout::dense(shape).transposed(order);
}

std::shared_ptr<const DnnGemm> compileConv(const prim::Conv& conv, const Ints& x, const Ints& weights,
                                           const Ints& result) {
  const Window& window = conv.window;
  Ints gaps, after;
  for (size_t i = 0; i < window.size.size(); ++i) {
    const int64_t extent = (window.size[i] - 1) * window.dilations[i] + 1;
    gaps.push_back(window.dilations[i] - 1);
    after.push_back(
        std::max<int64_t>((result[i + 1] - 1) * window.strides[i] + extent - x[i + 1] - window.before[i], 0));
    // Its kernels are not reliable where a window lies wholly in the padding.
    if (std::max(window.before[i], after[i]) >= extent || (gaps[i] > 0 && gaps[i] >= x[i + 1]))
      return nullptr;
  }
  const StridedLayout filter = filterLayout(weights, conv.groups);
  return compile<dnnl::convolution_forward>(describe(filter), dnnl::prop_kind::forward_inference,
                                            dnnl::algorithm::convolution_direct, describeImage(x),
                                            anyOrder(filter.sizes), describeImage(result), window.strides,
                                            gaps, window.before, after);
}

}  // namespace

std::shared_ptr<const DnnGemm> DnnGemm::find(const Primitive& primitive, const Ints& x, const Ints& weights,
                                             const Ints& result, bool packsWeights) {
  const auto* conv = std::get_if<prim::Conv>(&primitive);
  const auto* matMul = std::get_if<prim::MatMul>(&primitive);
  std::vector<Ints> key{x, weights, result, {ThreadCount::current(), packsWeights}};
  if (conv != nullptr)
    key.insert(key.end(), {conv->window.strides, conv->window.dilations, conv->window.before});
  if (matMul != nullptr) key.push_back({matMul->transposeA, matMul->transposeB});

  constexpr size_t capacity = 1024;
  thread_local std::map<std::vector<Ints>, std::shared_ptr<const DnnGemm>> cache;
  if (cache.size() >= capacity) cache.clear();
  const auto [entry, isNew] = cache.try_emplace(std::move(key));
  // Its kernels address with 32-bit offsets.
  if (!isNew || std::max({product(x), product(weights), product(result)}) > INT32_MAX / 4)
    return entry->second;
  try {
    entry->second = conv != nullptr ? compileConv(*conv, x, weights, result)
                                    : compileMatMul(*matMul, x, weights, result, packsWeights);
  } catch (const dnnl::error&) {
    return nullptr;  // It does not take these shapes; our own loops do.
  }
  return entry->second;
}

}  // namespace opscope::cpu
