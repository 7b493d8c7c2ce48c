#include <algorithm>

#include "engine/cuda/dispatch/dispatch.h"

// MatMul, the convolutions and Pool.
namespace opscope::cuda {
namespace {

constexpr int64_t mostPatchBytes = 256 << 20;

// `product` is written for row-major matrices, with `leading` from row to row. Read as column-major each is
// its own transpose, so the operands change places.
template <class T>
void multiplyRowMajor(const Queue& queue, Gemm<T> product) {
  std::swap(product.a, product.b);
  std::swap(product.m, product.n);
  if constexpr (std::is_integral_v<T>) {
    queue.launch(MultiplyIntegers<T>{product});
  } else {
    queue.gpu().multiply(product);
  }
}

// The walk over an operand's matrices that matches the result's batch.
StridedLayout batchesOf(const Tensor& operand, const Tensor& result) {
  const StridedLayout whole = StridedLayout::dense(operand.shape()).broadcastTo(result.shape());
  return {{whole.sizes.begin(), whole.sizes.end() - 2}, {whole.strides.begin(), whole.strides.end() - 2}};
}

Volume volumeOf(const math::WindowGeometry& geometry, int64_t math::WindowAxis::*size) {
  return {geometry.depth.*size, geometry.height.*size, geometry.width.*size};
}

Windows windowsOf(const math::WindowGeometry& geometry, int64_t math::WindowAxis::*size,
                  const Tensor& result) {
  return {geometry, volumeOf(geometry, size), result.shape().back(), result.size()};
}

bool isPointwise(const math::WindowGeometry& geometry) {
  const auto keepsPixels = [](const math::WindowAxis& axis) {
    return axis.taps == 1 && axis.stride == 1 && axis.before == 0 && axis.input == axis.output;
  };
  return keepsPixels(geometry.depth) && keepsPixels(geometry.height) && keepsPixels(geometry.width);
}

Tensor unfold(const Queue& queue, const Tensor& x, const math::WindowGeometry& geometry, int64_t groups,
              int64_t firstPixel, int64_t pixels) {
  Tensor patches = queue.allocate(x.dtype(), {pixels, geometry.taps(), x.shape().back()});
  const int64_t groupBytes = x.shape().back() / groups * bytesOf(x.dtype());
  const int unit = widestUnit({x.data(), patches.data()}, {groupBytes});
  queue.launch(UnfoldWindows{x.data(), addressOf(patches), geometry,
                             volumeOf(geometry, &math::WindowAxis::output),
                             volumeOf(geometry, &math::WindowAxis::taps), groups, groupBytes / unit, unit,
                             firstPixel, static_cast<int64_t>(patches.byteSize()) / unit});
  return patches;
}

// Each group is one product of the batch. The windows are unfolded a band of pixels at a time.
template <class T>
void convolveByProducts(const Wide& call, const math::WindowGeometry& geometry, int64_t groups) {
  const Tensor &x = call.operands[0], &weights = call.operands[1];
  const int64_t channels = call.result.shape().back(), outputs = channels / groups;
  const int64_t pixels = call.result.size() / channels, depth = weights.size() / channels;
  const bool inPlace = isPointwise(geometry);
  const int64_t band = inPlace ? pixels : partsOf(mostPatchBytes, groups * depth * bytesOf(x.dtype()));
  for (int64_t first = 0; first < pixels; first += band) {
    const int64_t rows = std::min(band, pixels - first);
    const Tensor patches = inPlace ? x : unfold(call.queue, x, geometry, groups, first, rows);
    multiplyRowMajor<T>(call.queue, {{addressOf<T>(patches), groups * depth, depth},
                                     {addressOf<T>(weights), channels, outputs},
                                     {addressOf<T>(call.result) + first * channels, channels, outputs},
                                     rows,
                                     outputs,
                                     depth,
                                     groups});
  }
}

}  // namespace

void runWide(const prim::MatMul& product, const Wide& call) {
  const Tensor &a = call.operands[0], &b = call.operands[1];
  const AxisSplit split(call.result.shape(), call.result.rank() - 2);
  const int64_t depth = a.shape()[a.rank() - (product.transposeA ? 2 : 1)], columns = split.inner;
  StridedLayout aBatches = batchesOf(a, call.result), bBatches = batchesOf(b, call.result);
  mergeAxes(aBatches, bBatches);
  // One call takes the last batch axis: as more rows if b stays the same along it, else as a batch.
  const int64_t together = aBatches.sizes.back();
  const bool asRows = bBatches.strides.back() == 0 && !product.transposeA;
  withWrappingType(a.dtype(), [&]<class T>(T) {
    for (int64_t batch = 0; batch < split.outer; batch += together) {
      multiplyRowMajor<T>(call.queue, {{addressOf<T>(a) + aBatches.offsetOf(batch), a.shape().back(),
                                        aBatches.strides.back(), product.transposeA},
                                       {addressOf<T>(b) + bBatches.offsetOf(batch), b.shape().back(),
                                        bBatches.strides.back(), product.transposeB},
                                       {addressOf<T>(call.result) + batch * split.length * columns, columns,
                                        split.length * columns},
                                       asRows ? split.length * together : split.length,
                                       columns,
                                       depth,
                                       asRows ? 1 : together});
    }
  });
}

void runWide(const prim::Conv& conv, const Wide& call) {
  const Tensor& x = call.operands[0];
  const math::WindowGeometry geometry = windowGeometry(conv.window, x.shape(), call.result.shape());
  const int64_t inputs = x.shape().back();
  withWrappingType(x.dtype(), [&]<class T>(T) {
    if (conv.groups != inputs) return convolveByProducts<T>(call, geometry, conv.groups);
    call.queue.launch(ConvolveDepthwise<T>{addressOf<T>(x), addressOf<T>(call.operands[1]),
                                           addressOf<T>(call.result),
                                           windowsOf(geometry, &math::WindowAxis::output, call.result),
                                           call.result.shape().back() / inputs, inputs});
  });
}

// One product gives what each input pixel adds through each tap; then those are summed where they land.
void runWide(const prim::ConvTranspose& conv, const Wide& call) {
  const Tensor &x = call.operands[0], &weights = call.operands[1];
  const math::WindowGeometry geometry = windowGeometry(conv.window, call.result.shape(), x.shape());
  const int64_t channels = x.shape().back(), inputs = channels / conv.groups;
  const int64_t pixels = x.size() / channels, termsOfGroup = weights.size() / channels;
  const Tensor terms = call.queue.allocate(x.dtype(), {pixels, conv.groups, termsOfGroup});
  withWrappingType(x.dtype(), [&]<class T>(T) {
    multiplyRowMajor<T>(call.queue, {{addressOf<T>(x), channels, inputs},
                                     {addressOf<T>(weights), channels, inputs, true},
                                     {addressOf<T>(terms), conv.groups * termsOfGroup, termsOfGroup},
                                     pixels,
                                     termsOfGroup,
                                     inputs,
                                     conv.groups});
    call.queue.launch(FoldWindows<T>{addressOf<T>(terms), addressOf<T>(call.result),
                                     windowsOf(geometry, &math::WindowAxis::input, call.result),
                                     call.result.shape().back() / conv.groups, conv.groups});
  });
}

void runWide(const prim::Pool& pool, const Wide& call) {
  const Tensor& x = call.operands[0];
  const math::WindowGeometry geometry = windowGeometry(pool.window, x.shape(), call.result.shape());
  constexpr int64_t leastTapsInPart = 32, fewestParts = 8;
  const int64_t count = call.result.size(),
                wanted = std::min(threadsToFillGpu / count, geometry.taps() / leastTapsInPart);
  const int64_t parts = wanted >= fewestParts ? wanted : 1;
  withSignedType(x.dtype(), [&]<class T>(T) {
    using Partial = typename PoolWindows<T>::Partial;
    const Tensor partials =
        parts > 1 ? call.queue.allocate(DType::UInt8, {count, parts, sizeof(Partial)}) : Tensor();
    const PoolWindows<T> kernel{addressOf<T>(x),
                                addressOf(call.result),
                                windowsOf(geometry, &math::WindowAxis::output, call.result),
                                pool.kind,
                                count,
                                parts,
                                addressOf<Partial>(partials)};
    call.queue.launch(kernel);
    if (parts > 1) call.queue.launch(MergePools<T>{kernel});
  });
}

}  // namespace opscope::cuda
