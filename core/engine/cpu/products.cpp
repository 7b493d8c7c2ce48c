#include <cstring>

#include "engine/cpu/image_rows.h"
#include "engine/cpu/onednn.h"
#include "engine/math/functors.h"

// MatMul, Conv and ConvTranspose in our own loops, for the types and shapes that oneDNN does not get.
namespace opscope::cpu {
namespace {

template <class T>
struct Matrices {
  const T* a;  // [rows, depth]
  const T* b;  // [depth, columns]
  T* result;
  int64_t rows, depth, columns;
  int64_t aStride, bStride, resultStride;  // From row to row.
};

template <int height, int width, class T>
void multiplyTile(const Matrices<T>& m, int64_t row, int64_t column) {
  T sums[height][width] = {};
  for (int64_t k = 0; k < m.depth; ++k) {
    const T* b = m.b + k * m.bStride + column;
#pragma GCC unroll 4
    for (int i = 0; i < height; ++i) {
      const T a = m.a[(row + i) * m.aStride + k];
#pragma omp simd
      for (int j = 0; j < width; ++j) sums[i][j] += a * b[j];
    }
  }
  for (int i = 0; i < height; ++i)
    std::memcpy(m.result + (row + i) * m.resultStride + column, sums[i], sizeof sums[i]);
}

// Computes strips of `width` columns from `column` on, and gives the first column that is left.
template <int width, class T>
int64_t multiplyStrips(const Matrices<T>& m, int64_t column) {
  for (; column + width <= m.columns; column += width) {
    int64_t row = 0;
    for (; row + 4 <= m.rows; row += 4) multiplyTile<4, width>(m, row, column);
    for (; row < m.rows; ++row) multiplyTile<1, width>(m, row, column);
  }
  return column;
}

template <class T>
OPSCOPE_VECTORIZED void multiply(const Matrices<T>& m) {
  multiplyStrips<1>(m, multiplyStrips<8>(m, multiplyStrips<128 / sizeof(T)>(m, 0)));
}

// Signed and unsigned integers of one width have the same wrapping sums of products.
template <class Work>
void withProductType(DType dtype, const Work& work) {
  if (isFloat(dtype)) return withFloatType(dtype, work);
  if (dtype == DType::Int32) return work(uint32_t{});
  work(uint64_t{});
}

Tensor withLastAxesSwapped(const Tensor& x) { return transposed(x, lastTwoSwapped(x.rank())); }

// The walk over an operand's matrices that matches the result's batch.
Layout batchLayout(const Tensor& operand, const Tensor& result) {
  Layout layout = Layout::dense(operand.shape()).broadcastTo(result.shape());
  layout.sizes.resize(result.rank() - 2);
  layout.strides.resize(result.rank() - 2);
  return layout;
}

void multiplyBatches(const Tensor& a, const Tensor& b, Tensor& result) {
  const AxisSplit split(result.shape(), result.rank() - 2);
  const int64_t rows = split.length, columns = split.inner, depth = a.shape().back();
  const Layout aBatches = batchLayout(a, result), bBatches = batchLayout(b, result);
  constexpr int64_t bandRows = 32;
  const int64_t bands = (rows + bandRows - 1) / bandRows;
  withProductType(result.dtype(), [&]<class T>(T) {
    parallelFor(split.outer * bands, std::min(rows, bandRows) * columns * depth / 8,
                [&](int64_t begin, int64_t end) {
                  for (int64_t item = begin; item < end; ++item) {
                    const int64_t batch = item / bands, row = item % bands * bandRows;
                    multiply<T>({elements<T>(a) + aBatches.offsetOf(batch) + row * depth,
                                 elements<T>(b) + bBatches.offsetOf(batch),
                                 mutableElements<T>(result) + (batch * rows + row) * columns,
                                 std::min(bandRows, rows - row), depth, columns, depth, columns, columns});
                  }
                });
  });
}

template <class T>
OPSCOPE_VECTORIZED void convolveDepthwiseRow(const math::WindowGeometry& geometry, const ImageRow& row,
                                             const T* image, const T* weights, int64_t channels, T* result) {
  std::fill_n(result, geometry.width.output * channels, 0);
  for (int64_t x = 0; x < geometry.width.output; ++x, result += channels) {
    geometry.forEachTap(row.z, row.y, x, [&](int64_t tap, int64_t pixel) {
      const T *values = image + pixel * channels, *factors = weights + tap * channels;
#pragma omp simd
      for (int64_t c = 0; c < channels; ++c) result[c] += values[c] * factors[c];
    });
  }
}

// Lays out the windows of a row as a matrix, which the weights of each group multiply.
template <class T>
void convolveRow(const math::WindowGeometry& geometry, const ImageRow& row, const T* image,
                 const Tensor& weights, int64_t groups, T* result) {
  const int64_t inputs = weights.shape()[weights.rank() - 2], channels = weights.shape().back();
  const int64_t outputs = channels / groups, depth = geometry.taps() * inputs;
  constexpr int64_t bandRows = 64;
  std::vector<T> windows(std::min(bandRows, geometry.width.output) * depth);
  for (int64_t first = 0; first < geometry.width.output; first += bandRows) {
    const int64_t rows = std::min(bandRows, geometry.width.output - first);
    if (first > 0) std::fill(windows.begin(), windows.end(), 0);
    for (int64_t group = 0; group < groups; ++group) {
      for (int64_t x = 0; x < rows; ++x) {
        geometry.forEachTap(row.z, row.y, first + x, [&](int64_t tap, int64_t pixel) {
          std::copy_n(image + (pixel * groups + group) * inputs, inputs,
                      windows.data() + x * depth + tap * inputs);
        });
      }
      multiply<T>({windows.data(), elements<T>(weights) + group * outputs,
                   result + first * channels + group * outputs, rows, depth, outputs, depth, channels,
                   channels});
    }
  }
}

// True if the result is done: by oneDNN, or because it is a sum of nothing.
bool runElsewhere(const Primitive& primitive, Operands operands, Tensor& result) {
  const Tensor &x = operands[0], &weights = operands[1];
  if (x.size() == 0 || weights.size() == 0) {
    std::memset(result.mutableData(), 0, result.byteSize());
    return true;
  }
  if (result.dtype() != DType::Float32) return false;
  const auto compiled = DnnProduct::find(primitive, x.shape(), weights.shape(), result.shape(), false);
  if (compiled) compiled->run(x, compiled->pack(weights), result);
  return compiled != nullptr;
}

}  // namespace

void runWide(const prim::MatMul& product, Operands operands, Tensor& result) {
  if (runElsewhere(product, operands, result)) return;
  multiplyBatches(product.transposeA ? withLastAxesSwapped(operands[0]) : operands[0],
                  product.transposeB ? withLastAxesSwapped(operands[1]) : operands[1], result);
}

void runWide(const prim::Conv& conv, Operands operands, Tensor& result) {
  if (runElsewhere(conv, operands, result)) return;
  const Tensor &x = operands[0], &weights = operands[1];
  const math::WindowGeometry geometry = windowGeometry(conv.window, x.shape(), result.shape());
  const int64_t inputs = x.shape().back(), outputs = result.shape().back();
  withProductType(result.dtype(), [&]<class T>(T) {
    forEachRow(geometry, x.shape()[0], weights.size(), [&](const ImageRow& row) {
      const T* image = elements<T>(x) + row.image * geometry.inputPixels() * inputs;
      T* target = mutableElements<T>(result) + row.firstPixel * outputs;
      if (conv.groups == inputs && inputs == outputs) {
        return convolveDepthwiseRow(geometry, row, image, elements<T>(weights), inputs, target);
      }
      convolveRow(geometry, row, image, weights, conv.groups, target);
    });
  });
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
  withProductType(result.dtype(), [&]<class T>(T) {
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
