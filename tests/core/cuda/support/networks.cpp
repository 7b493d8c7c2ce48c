#include "core/cuda/support/networks.h"

#include <cmath>

namespace opscope::test {
namespace {

using cuda::Workload;

// With a variance of one over the number of inputs of each output.
Value weights(Workload& w, const Ints& shape) {
  const int64_t inputs = product(shape) / shape.back();
  const double bound = std::sqrt(3 / static_cast<double>(inputs));
  return w.input(DType::Float32, shape, -bound, bound);
}

Value bias(Workload& w, int64_t count) { return w.input(DType::Float32, {count}, -0.1, 0.1); }
Value relu(Value x) { return x.builder().unary(UnaryKind::Relu, x); }

Value uniform(Workload& w, const Dims& shape) {
  return w.b.random(Distribution::Uniform, DType::Float32, shape, 11, {0, w.program.slots.size()});
}

Value dense(Workload& w, Value x, int64_t outputs) {
  return w.b.matMul(x, weights(w, {x.dim(-1).value(), outputs})) + bias(w, outputs);
}

Value layerNorm(Workload& w, Value x) {
  const int64_t width = x.dim(-1).value();
  return w.b.normalize(x, -1, 1e-12) * w.input(DType::Float32, {width}, 0.9, 1.1) + bias(w, width);
}

Value conv(Workload& w, Value x, int64_t outputs, int64_t size, int64_t stride = 1) {
  const Ints padding(2, size / 2);
  const WindowSpec window{.strides = {stride, stride}, .before = padding, .after = padding};
  return w.b.conv(x, weights(w, {size, size, x.dim(-1).value(), outputs}), window) + bias(w, outputs);
}

}  // namespace

void addLstm(Workload& work, int64_t batch, int64_t width, int steps) {
  Builder& b = work.b;
  const Value kernel = weights(work, {2 * width, 4 * width});
  const auto clip = [&](Value x) { return b.clamp(x, -1, 1); };
  Value cell = work.input(DType::Float32, {batch, width}),
        output = work.input(DType::Float32, {batch, width});
  for (int step = 0; step < steps; ++step) {
    const Value padding = uniform(work, {batch, 1});
    const Values gates =
        b.splitEvenly(b.matMul(b.concat({uniform(work, {batch, width}), output}, 1), kernel), 1, 4);
    const auto sigmoid = [&](int gate) { return b.unary(UnaryKind::Sigmoid, gates[gate]); };
    const Value next = clip(clip(sigmoid(2) * cell) + clip(sigmoid(1) * b.unary(UnaryKind::Tanh, gates[0])));
    output = padding * output + (1 - padding) * clip(sigmoid(3) * next);
    cell = padding * cell + (1 - padding) * next;
  }
  work.add(output);
}

void addSeparableConv(Workload& work, int64_t batch, int64_t side) {
  const WindowSpec window{.strides = {2, 2}, .before = {2, 2}, .after = {3, 3}};
  const Value spread =
      work.b.conv(uniform(work, {batch, side, side, 3}), weights(work, {7, 7, 1, 24}), window);
  work.add(relu(conv(work, spread, 64, 1)));
}

void addBertEncoder(Workload& work, int64_t tokens, int64_t heads, int layers) {
  Builder& b = work.b;
  const int64_t width = heads * 64;
  Value x = work.input(DType::Float32, {tokens, width});
  for (int layer = 0; layer < layers; ++layer) {
    const auto project = [&] {
      return b.transpose(b.reshape(dense(work, x, width), {tokens, heads, 64}), {1, 0, 2});
    };
    const Values parts{project(), project(), project()};
    const Value attended =
        b.matMul(b.softmax(b.matMul(parts[0], parts[1], false, true) * 0.125, -1), parts[2]);
    x = layerNorm(work, x + dense(work, b.reshape(b.transpose(attended, {1, 0, 2}), {tokens, width}), width));
    const Value hidden = dense(work, x, 4 * width);
    x = layerNorm(
        work, x + dense(work, hidden * 0.5 * (b.unary(UnaryKind::Erf, hidden * std::sqrt(0.5)) + 1), width));
  }
  work.add(x);
}

void addResNet50(Workload& work, int64_t side, int64_t width) {
  Value x = relu(conv(work, work.input(DType::Float32, {1, side, side, 3}), width, 7, 2));
  x = work.b.pool(PoolKind::Max, x, {.size = {3, 3}, .strides = {2, 2}, .before = {1, 1}, .after = {1, 1}});
  int64_t inner = width;
  for (const int blocks : {3, 4, 6, 3}) {
    for (int block = 0; block < blocks; ++block) {
      const int64_t stride = block == 0 && inner > width ? 2 : 1;
      const Value y =
          conv(work, relu(conv(work, relu(conv(work, x, inner, 1)), inner, 3, stride)), 4 * inner, 1);
      x = relu(y + (block == 0 ? conv(work, x, 4 * inner, 1, stride) : x));
    }
    inner *= 2;
  }
  work.add(dense(work, work.b.reduce(ReduceKind::Mean, x, {1, 2}, false), 1000));
}

void addHugeTensors(Workload& work) {
  constexpr int64_t rows = (1 << 21) + 40, columns = 1024;
  const Value column = work.input(DType::UInt8, {rows, 1}, 0, 100),
              row = work.input(DType::UInt8, {columns}, 0, 100);
  const Value sums = column + row;
  const Value padded = work.b.pad(sums, {1, 0}, {0, 0});
  work.add(work.b.slice(padded, 0, {.start = -4}));
  work.add(work.b.gather(sums, work.b.iota(DType::Int64, 4) - 4, 0));
}

}  // namespace opscope::test
