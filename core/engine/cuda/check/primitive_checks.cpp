#include "engine/cuda/check/device_check.h"
#include "engine/loop_tracer.h"

// Sizes are chosen to fall on both sides of a pack, a warp, a tile and a block.
namespace opscope::cuda {
namespace {

using enum DType;

constexpr std::array floatTypes{Float32, Float64, Float16, BFloat16};
constexpr std::array integerTypes{Int8, Int16, Int32, Int64, UInt8, UInt16, UInt32, UInt64};
constexpr std::array networkTypes{Float32, Float64, Float16, Int8, Int32, Int64};
constexpr std::array oneOfEachSize{UInt8, Float16, Float32, Int64};

template <class Kind>
std::vector<Kind> kinds(Kind first, Kind last) {
  std::vector<Kind> all;
  for (auto kind = static_cast<int>(first); kind <= static_cast<int>(last); ++kind)
    all.push_back(static_cast<Kind>(kind));
  return all;
}

void addComparisons(Workload& w, Value x, Value y) {
  for (const CompareKind kind : kinds(CompareKind::Equal, CompareKind::GreaterEqual))
    w.add(w.b.compare(kind, x, y));
  w.add(w.b.select(w.input(Bool, toInts(x.shape())), x, y));
}

void floatArithmetic(Workload& w) {
  for (const DType dtype : floatTypes) {
    const Value x = w.awkwardInput(dtype, {1031}), y = w.awkwardInput(dtype, {1031});
    for (const UnaryKind kind : kinds(UnaryKind::Abs, UnaryKind::Softplus)) {
      if (kind != UnaryKind::Not) w.add(w.b.unary(kind, x));
    }
    for (const BinaryKind kind : kinds(BinaryKind::Add, BinaryKind::Atan2)) w.add(w.b.binary(kind, x, y));
    addComparisons(w, x, y);
  }
}

void integerArithmetic(Workload& w) {
  for (const DType dtype : integerTypes) {
    const Value x = w.awkwardInput(dtype, {517}), any = w.awkwardInput(dtype, {517});
    const Value y = w.b.select(w.b.compare(CompareKind::Equal, any, 0), w.b.scalarLike(any, 7), any);
    for (const UnaryKind kind : kinds(UnaryKind::Abs, UnaryKind::Not)) w.add(w.b.unary(kind, x));
    for (const BinaryKind kind : kinds(BinaryKind::Add, BinaryKind::ShiftRight)) {
      if (kind != BinaryKind::Atan2) w.add(w.b.binary(kind, x, y));
    }
    addComparisons(w, x, y);
  }
  const Value p = w.input(Bool, {70}), q = w.input(Bool, {70});
  w.add(w.b.unary(UnaryKind::Not, p));
  for (const BinaryKind kind : kinds(BinaryKind::And, BinaryKind::Xor)) w.add(w.b.binary(kind, p, q));
  for (const Rounding rounding : {Rounding::Double, Rounding::Single}) {
    const Value scaled =
        w.b.requantize(w.input(Int32, {40, 12}, -1e6, 1e6), w.input(Int32, {12}, 0x1p30, 0x1p31),
                       w.input(Int32, {12}, -20, 3), rounding);
    w.add(w.b.cast(w.b.clamp(scaled + 3, -128, 127), Int8));
  }
}

void casts(Workload& w) {
  std::vector<DType> types{Bool};
  types.insert(types.end(), floatTypes.begin(), floatTypes.end());
  types.insert(types.end(), integerTypes.begin(), integerTypes.end());
  for (const DType from : types) {
    const Value x = w.b.concat({w.awkwardInput(from, {101}), w.input(from, {50}, -7e4, 7e4),
                                w.input(from, {50}, -3e19, 3e19), w.input(from, {50}, -1e-4, 1e-4)},
                               0);
    for (const DType to : types) w.add(w.b.cast(x, to));
  }
}

void fusedChains(Workload& w) {
  for (const DType dtype : floatTypes) {
    for (const int64_t width : {64, 37}) {
      const Value x = w.input(dtype, {3, 11, width}), gates = w.input(dtype, {3, 11, 2 * width + 4});
      const Value gate =
          w.b.unary(UnaryKind::Sigmoid, w.b.narrow(gates, 2, 4, width) + w.input(dtype, {width}));
      const Value mixed =
          gate * w.b.unary(UnaryKind::Tanh, x) + w.b.narrow(gates, 2, 1, width) * w.input(dtype, {3, 1, 1});
      const Value turned = w.b.transpose(w.input(dtype, {width, 11}), {1, 0}) - w.b.slice(x, 2, {.step = -1});
      w.add(w.b.select(w.b.compare(CompareKind::Less, x, turned), mixed * gate, turned * turned));
    }
  }
}

// Each way of reading, each order of operands, values that wait in slots, and an end that is no whole group.
void floatChains(Workload& w) {
  for (const DType dtype : {Float32, Float16, BFloat16}) {
    const Value x = w.input(dtype, {3, 47, 40}), wide = w.input(dtype, {3, 47, 48}),
                flat = w.input(dtype, {9003});
    const Value scaled = x * w.input(dtype, {40}),
                shifted = w.input(dtype, {3, 47, 1}) - w.b.narrow(wide, 2, 4, 40);
    const Value gate = w.b.unary(UnaryKind::Sigmoid, scaled), square = shifted * shifted;
    w.add(w.b.binary(BinaryKind::Max, scaled, w.b.binary(BinaryKind::Min, x, gate / (square + 1))) -
          shifted * gate);
    w.add(flat * 0.5 * (w.b.unary(UnaryKind::Erf, flat * 0.75) + 1));
    w.add(w.b.cast(w.b.cast(flat * 3, Float16), Float32) + 1);
  }
}

void copies(Workload& w) {
  for (const DType dtype : oneOfEachSize) {
    const Value x = w.input(dtype, {3, 37, 2, 48}, 0, 250);
    for (const Ints& order : {Ints{0, 3, 2, 1}, {3, 0, 2, 1}, {2, 1, 0, 3}, {0, 1, 3, 2}})
      w.add(w.b.transpose(x, order));
    w.add(w.b.slice(x, {{1, 3}, {30, 2, -3}, {}, {.step = -1}}));
    w.add(w.b.slice(x, 3, {4, 44}));
    w.add(w.b.narrow(x, 0, 1, 1));
    w.add(w.b.broadcast(w.input(dtype, {5, 1, 3}), {2, 5, 7, 3}));
    for (int axis = 0; axis < 4; ++axis)
      w.add(w.b.concat({x, w.b.narrow(x, axis, 0, 0), w.b.narrow(x, axis, 1, 1), x}, axis));
    for (const PadMode mode : kinds(PadMode::Constant, PadMode::Wrap)) {
      w.add(w.b.pad(w.input(dtype, {4, 5, 6}), {0, 3, 1}, {2, 4, 0}, mode, w.input(dtype, {})));
    }
  }
  w.add(w.b.bitcast(w.input(Float32, {5, 3}), UInt8));
  w.add(w.b.transpose(w.b.bitcast(w.input(Float64, {9, 10, 2}), Complex128), {1, 0}));
}

void indexing(Workload& w) {
  for (const DType dtype : oneOfEachSize) {
    const Value x = w.input(dtype, {4, 9, 6, 8}, 0, 250);
    for (int axis = 0; axis < 4; ++axis) {
      const Value indices = w.input(Int64, {3, 7, 5, 8}, -4, 4);
      w.add(w.b.gather(x, w.input(Int32, {2, 5}, -4, 4), axis));
      w.add(w.b.gatherElements(x, indices, axis));
      w.add(w.b.scatterElements(x, indices, w.input(dtype, {3, 7, 5, 8}), axis, ScatterKind::Replace));
    }
    w.add(w.b.gather(x, w.input(Int64, {4, 3}, 0, 6), 2, 1));
    w.add(w.b.gatherND(x, w.input(Int64, {300, 2}, -4, 4)));
    w.add(w.b.gatherND(x, w.input(Int64, {4, 5, 3}, 0, 6), 1));
    w.add(w.b.scatterND(x, w.input(Int64, {20, 2}, -4, 4), w.input(dtype, {20, 6, 8}), ScatterKind::Replace));
  }
}

void sources(Workload& w) {
  for (const DType dtype : networkTypes) {
    w.add(w.b.range(w.input(dtype, {}), w.b.scalar(dtype, 120), w.input(dtype, {}, 1, 3)));
  }
  for (const DType dtype : floatTypes) {
    for (const Distribution distribution : kinds(Distribution::Uniform, Distribution::TruncatedNormal)) {
      w.add(w.b.random(distribution, dtype, {1027}, 87654321, {UINT64_MAX - 5, 3}));
    }
  }
  for (const DType dtype : {Int32, UInt32, Int64})
    w.add(w.b.random(Distribution::Uniform, dtype, {1027}, 5, {0, 9}));
}

void reductions(Workload& w) {
  for (const DType dtype : networkTypes) {
    const Value x = w.input(dtype, {3, 5, 4, 36}), awkward = w.awkwardInput(dtype, {70, 3});
    for (const ReduceKind kind : kinds(ReduceKind::Sum, ReduceKind::Max)) {
      for (const Ints& axes : {Ints{3}, {0}, {1, 2}, {0, 2}, {1, 3}}) w.add(w.b.reduce(kind, x, axes, false));
      w.add(w.b.reduce(kind, awkward, {1}, true));
      if (kind == ReduceKind::Mean) continue;
      w.add(w.b.cumulative(kind, x, 1, true, false));
      w.add(w.b.cumulative(kind, awkward, 1, false, true));
    }
    for (const Ints& shape : {Ints{9, 301, 1}, {3, 1100, 1}, {1, 40004, 1}, {2, 1500, 3}}) {
      const Value lines = w.input(dtype, shape);
      for (const ReduceKind kind : {ReduceKind::Mean, ReduceKind::Max})
        w.add(w.b.reduce(kind, lines, {1}, false));
      w.add(w.b.argReduce(true, lines, 1, false));
      w.add(w.b.argReduce(false, w.awkwardInput(dtype, shape), 1, false, true));
    }
  }
  w.add(w.b.reduce(ReduceKind::Min, w.input(Bool, {50, 3}), {1}, false));
}

// Whole numbers, so that the order of a scan's additions does not show.
void longLines(Workload& w) {
  for (const DType dtype : {Float32, Float64, Int32, Int64}) {
    for (const Ints& shape : {Ints{1, 140003, 1}, {2, 5001, 3}}) {
      const Value x = w.b.cast(w.input(Int32, shape, -50, 50), dtype);
      w.add(w.b.cumulative(ReduceKind::Sum, x, 1, false, false));
      w.add(w.b.cumulative(ReduceKind::Max, x, 1, true, true));
      for (const bool last : {false, true}) w.add(w.b.argReduce(true, x, 1, false, last));
    }
    const Value image = w.b.cast(w.input(Int32, {2, 45, 50, 3}, -50, 50), dtype);
    for (const PoolKind kind : kinds(PoolKind::Max, PoolKind::ArgMax)) {
      w.add(w.b.pool(kind, image, {.size = {45, 50}}));
      w.add(w.b.pool(kind, image, {.size = {30, 21}, .strides = {20, 20}, .padding = Padding::SameUpper}));
    }
  }
  for (const DType dtype : {Float32, Float64}) {
    const Value x = w.input(dtype, {2, 40001}, 90, 100) + w.b.iota(dtype, 40001) * 1e-4;
    const Value masked = w.b.concat({w.input(dtype, {2, 19999}, 1, 2) * -INFINITY, x}, 1);
    for (const bool option : {false, true}) {
      w.add(w.b.softmax(masked, 1, option) * 1000);
      w.add(w.b.normalize(x, 1, 1e-5, option));
    }
  }
  // Sums and squares that float32 cannot hold, and terms that it would drop.
  for (const double size : {3e38, 1e-30}) {
    const Value x = w.input(Float32, {3, 260}, size / 2, size);
    w.add(w.b.reduce(ReduceKind::Mean, x, {1}, false));
    w.add(w.b.normalize(x, 1, 0));
  }
  const Value large = w.input(Float32, {2, 4000}, 1e6, 2e6);
  w.add(w.b.reduce(ReduceKind::Sum, w.b.concat({large, w.input(Float32, {2, 4000}, 0, 1), large * -1}, 1),
                   {1}, false));
}

void normalizations(Workload& w) {
  for (const DType dtype : floatTypes) {
    for (const Ints& shape : {Ints{300, 3, 1}, {9, 128, 1}, {5, 769, 1}, {2, 4100, 1}, {3, 20, 7}}) {
      const Value x = w.input(dtype, shape, 90, 100);
      for (const bool option : {false, true}) {
        w.add(w.b.softmax(x, 1, option));
        w.add(w.b.normalize(x, 1, 1e-5, option));
      }
    }
    w.add(w.b.softmax(w.awkwardInput(dtype, {90, 4}), 1));
    w.add(w.b.normalize(w.awkwardInput(dtype, {90, 4}), 1, 1e-5));
    for (const int axis : {1, 2}) {
      w.add(w.b.resample(w.input(dtype, {2, 9, 9, 5}), axis, w.input(Int64, {14, 3}, -1, 9),
                         w.input(dtype, {14, 3})));
    }
  }
}

void matrixProducts(Workload& w) {
  for (const DType dtype : networkTypes) {
    const auto matrices = [&](Ints shape, bool transposed) {
      if (transposed) std::swap(shape[shape.size() - 2], shape.back());
      return w.input(dtype, shape);
    };
    for (const int turned : {0, 1, 2, 3}) {
      const bool first = (turned & 1) != 0, second = (turned & 2) != 0;
      const std::vector<std::pair<Ints, Ints>> shapes{{{19, 35}, {35, 18}},
                                                      {{3, 5, 7}, {7, 4}},
                                                      {{5, 7}, {3, 7, 1}},
                                                      {{2, 3, 1, 6}, {2, 3, 6, 5}},
                                                      {{2, 1, 4, 1}, {1, 3, 1, 5}}};
      for (const auto& [a, b] : shapes)
        w.add(w.b.matMul(matrices(a, first), matrices(b, second), first, second));
    }
  }
  // More products than one dimension of a grid holds.
  w.add(w.b.matMul(w.input(Float32, {70000, 1, 2}), w.input(Float32, {70000, 2, 1})));
  // NaN and Inf must pass through, also where they meet a zero.
  w.add(w.b.matMul(w.awkwardInput(Float32, {40, 2}), w.awkwardInput(Float32, {2, 40})));
  // Large enough for cuBLAS to choose tensor cores, whose TF32 would miss the tolerance.
  const Value product = w.b.matMul(w.input(Float32, {128, 256}), w.input(Float32, {256, 128}));
  w.add(w.b.unary(UnaryKind::Relu, product + w.input(Float32, {128})));
  w.add(w.b.cast(w.b.matMul(w.input(Int8, {9, 20}), w.input(Int8, {20, 7})) * 3, Int8));
}

std::vector<WindowSpec> imageWindows() {
  return {{.size = {3, 3}, .padding = Padding::SameUpper},
          {.size = {1, 1}},
          {.size = {1, 1}, .strides = {2, 2}},
          {.size = {3, 2}, .strides = {2, 3}, .dilations = {2, 1}, .before = {2, 1}, .after = {1, 0}}};
}

void convolutions(Workload& w) {
  for (const DType dtype : networkTypes) {
    const Value x = w.input(dtype, {2, 7, 8, 12});
    for (const WindowSpec& window : imageWindows()) {
      const int64_t height = window.size[0], width = window.size[1];
      for (const int64_t inputs : {12, 3, 1})
        w.add(w.b.conv(x, w.input(dtype, {height, width, inputs, 24}), window));
      for (const int64_t groups : {1, 3})
        w.add(w.b.convTranspose(x, w.input(dtype, {height, width, 2, 12}), window, groups));
    }
    if (isFloat(dtype)) {
      const Value infinite =
          w.b.unary(UnaryKind::Reciprocal, w.b.cast(w.input(Int32, {3, 3, 1, 12}, 0, 5), dtype));
      w.add(w.b.conv(x, infinite, imageWindows()[0]));
    }
    w.add(w.b.conv(w.input(dtype, {1, 20, 3}), w.input(dtype, {5, 3, 2}), {.dilations = {2}}));
    const Value volume = w.input(dtype, {1, 4, 5, 3, 2}), weights = w.input(dtype, {2, 3, 2, 2, 2});
    w.add(w.b.conv(volume, weights, {.padding = Padding::SameLower}));
    w.add(w.b.convTranspose(volume, weights, {.strides = {2, 1, 2}}, 1));
  }
}

void pools(Workload& w) {
  for (const DType dtype : networkTypes) {
    const Value x = w.input(dtype, {2, 7, 8, 5}), awkward = w.awkwardInput(dtype, {1, 4, 5, 3, 2});
    for (const PoolKind kind : kinds(PoolKind::Max, PoolKind::ArgMax)) {
      for (const WindowSpec& window : imageWindows()) w.add(w.b.pool(kind, x, window));
      w.add(w.b.pool(kind, awkward, {.size = {2, 2, 2}, .strides = {1, 2, 2}, .ceilMode = true}));
    }
  }
}

// Rows of 5 and 3 elements start at every alignment.
void loops(Workload& w) {
  for (const DType dtype : floatTypes) {
    LoopTracer loop(w.b);
    const Value row = loop.rowOf(w.input(dtype, {7, 1, 5}));
    const Value state = loop.carry(w.input(dtype, {1, 5})), older = loop.carry(w.input(dtype, {1, 5}));
    const Value next = w.b.unary(UnaryKind::Tanh, w.b.matMul(state, w.input(dtype, {5, 5}, -0.3, 0.3)) + row);
    loop.setNext(state, next);
    loop.setNext(older, state);
    const auto [last, stacked] = loop.finish(7, {{next}, {w.b.narrow(older, 1, 1, 3)}}, dtype == Float32);
    w.add(last[0]);
    w.add(stacked[0]);
  }
}

void leftToCpu(Workload& w) {
  const Value x = w.input(Float32, {6, 8, 2}) + 1;
  w.add(w.b.argSort(x, 1, true, 3));
  w.add(w.b.fft(x, false) * 2);
  w.add(w.b.nonZero(w.b.compare(CompareKind::Less, x, 0)));
  w.add(w.b.unique(w.input(Int32, {30, 1}), true)[0]);
  w.add(w.b.nonMaxSuppression(w.input(Float32, {20, 4}), w.input(Float32, {20}), 5, 0.5F, 0)[0]);
  w.add(w.b.scatterND(x, w.input(Int64, {9, 1}, 0, 6), w.input(Float32, {9, 8, 2}), ScatterKind::Add));
  w.add(w.b.cast(w.b.cast(x, Float8E4M3FN), Float32));
  w.add(w.b.reduce(ReduceKind::Max, w.input(Float32, {3, 0}), {1}, false));
  w.add(w.b.reduce(ReduceKind::Max, w.awkwardInput(UInt64, {3, 5}), {1}, false));
  w.add(w.b.transpose(w.input(Int8, Ints(10, 2)), {9, 8, 7, 6, 5, 4, 3, 2, 1, 0}));
}

void faults(Workload& w) {
  const Value x = w.input(Float32, {5, 7});
  w.add(w.input(Int32, {900}) / w.input(Int32, {900}));
  w.add(w.b.binary(BinaryKind::FloorMod, w.input(Int64, {90}), w.input(Int64, {90}, 0, 3)));
  w.add(w.b.gather(x, w.input(Int64, {900}, 0, 20), 1));
  w.add(w.b.gather(x, w.input(Int64, {90}, -3, 3), 0, 0, false));
  w.add(w.b.gatherElements(x, w.input(Int64, {5, 7}, -20, 0), 1));
  w.add(w.b.gatherND(x, w.input(Int64, {90, 2}, 0, 9)));
  w.add(w.b.scatterND(x, w.input(Int64, {9, 1}, 1e12, 2e12), w.input(Float32, {9, 7}), ScatterKind::Replace));
  w.add(w.b.resample(x, 1, w.input(Int64, {9, 2}, 0, 20), w.input(Float32, {9, 2})));
}

}  // namespace

std::vector<Check> primitiveChecks() {
  return {{"float arithmetic", floatArithmetic},
          {"integer arithmetic and requantization", integerArithmetic},
          {"casts", casts, 0},
          {"fused chains", fusedChains, 4},
          {"fused chains of floats", floatChains, 8},
          {"transposes, slices, joins and padding", copies, 0},
          {"gathers and scatters", indexing, 0},
          {"ranges and random numbers", sources, 2},
          {"reductions and scans", reductions, 4},
          {"long lines and large windows", longLines, 4},
          {"softmax, normalization and resizing", normalizations, 2},
          {"matrix products", matrixProducts, 50},
          {"convolutions", convolutions, 20},
          {"pooling", pools},
          {"loops", loops, 50},
          {.name = "primitives that run on the CPU", .build = leftToCpu, .usesCpu = true},
          {.name = "bad indices and division by zero", .build = faults, .fails = true}};
}

}  // namespace opscope::cuda
