#include <cstring>

#include "engine/cpu/gemm/product_kernel.h"
#include "engine/cpu/image_rows.h"
#include "engine/math/functors.h"

namespace opscope::cpu {
namespace {

void runProduct(const Primitive& primitive, const Tensor& x, const Tensor& weights, Tensor& result) {
  if (x.size() == 0 || weights.size() == 0) return fill(result, Tensor::scalar(result.dtype(), 0));
  std::vector<Tensor> inputs{x, weights};
  ProductKernel({.inputs = {{x.dtype(), x.shape()}, {weights.dtype(), weights.shape()}},
                 .head = primitive,
                 .headOperands = inputs.size(),
                 .headType = result.dtype(),
                 .dtype = result.dtype(),
                 .shape = result.shape()})(inputs, result);
}

}  // namespace

void runWide(const prim::MatMul& product, Operands operands, Tensor& result) {
  runProduct(product, operands[0], operands[1], result);
}
void runWide(const prim::Conv& conv, Operands operands, Tensor& result) {
  runProduct(conv, operands[0], operands[1], result);
}

// One product gives what each input pixel adds through each tap; then those are summed where they land.
void runWide(const prim::ConvTranspose& conv, Operands operands, Tensor& result) {
  const Tensor &x = operands[0], &weights = operands[1];
  const math::WindowGeometry geometry = windowGeometry(conv.window, result.shape(), x.shape());
  const int64_t images = x.shape()[0], groups = conv.groups, taps = geometry.taps();
  const int64_t pixels = images * geometry.outputPixels();
  const int64_t inputs = x.shape().back() / groups, outputs = result.shape().back() / groups;
  const std::array factors{transposed(x.reshaped({pixels, groups, inputs}), {1, 0, 2}),
                           transposed(weights.reshaped({taps * outputs, groups, inputs}), {1, 2, 0})};
  Tensor terms = Tensor::uninitialized(result.dtype(), {groups, pixels, taps * outputs});
  computeInto(prim::MatMul{false, false}, factors, terms);
  std::memset(result.mutableData(), 0, result.byteSize());
  const int64_t rows = geometry.depth.output * geometry.height.output;
  withComputeType(result.dtype(), [&]<class Number>(Number) {
    using T = math::Wrapping<Number>;
    parallelFor(images * groups, geometry.outputPixels() * taps * outputs, [&](int64_t begin, int64_t end) {
      for (int64_t index = begin * rows; index < end * rows; ++index) {
        const int64_t group = index / (images * rows);
        const ImageRow row = imageRow(geometry, index % (images * rows));
        T* image =
            mutableElements<T>(result) + (row.image * geometry.inputPixels() * groups + group) * outputs;
        for (int64_t column = 0; column < geometry.width.output; ++column) {
          const T* own = elements<T>(terms) + (group * pixels + row.firstPixel + column) * taps * outputs;
          geometry.forEachTap(row.z, row.y, column, [&](int64_t tap, int64_t pixel) {
            for (int64_t c = 0; c < outputs; ++c)
              image[pixel * groups * outputs + c] += own[tap * outputs + c];
          });
        }
      }
    });
  });
}

}  // namespace opscope::cpu
