#include <algorithm>

#include "base/error.h"
#include "engine/cuda/dispatch/dispatch.h"

namespace opscope::cuda {
namespace {

// Only dense lines get a team: across strided ones, the reads of neighbouring threads are neighbours already.
Lines linesOf(const Tensor& x, const AxisSplit& split, bool inParts, const void* result = nullptr) {
  // A thread's share must be worth combining with the others'. A few threads still read a short line
  // together.
  int teamShift = 0;
  while (split.inner == 1 && (1 << teamShift) < threadsPerBlock &&
         (teamShift < 2 ? 8 : 64) << teamShift <= split.length)
    ++teamShift;
  const int64_t lines = split.outer * split.inner, team = int64_t{1} << teamShift;
  // A part is a whole number of packs for each thread, and long enough to be worth another pass.
  const int64_t grain = team * 32, wantedParts = inParts ? partsOf(threadsToFillGpu, lines * team) : 1;
  const int64_t partLength = partsOf(partsOf(split.length, wantedParts), grain) * grain;
  const int64_t parts = partsOf(split.length, partLength);
  const bool packed =
      split.inner == 1 && widestUnit({x.data(), result}, {split.length * bytesOf(x.dtype())}) == packBytes;
  return {lines * parts, split.length, partLength, parts, split.inner, teamShift, packed};
}

template <class T>
T identityOf(ReduceKind kind, DType stored) {
  if (kind != ReduceKind::Min && kind != ReduceKind::Max) return kind == ReduceKind::Prod ? 1 : 0;
  if constexpr (std::is_floating_point_v<T>) {
    return kind == ReduceKind::Min ? INFINITY : -INFINITY;
  } else {
    return castElement<T>(kind == ReduceKind::Min ? highestValue(stored) : lowestValue(stored));
  }
}

// Reduces the last run of neighbouring axes in `axes`, or parts of it, and updates the shape and the axes.
// Every pass but the last gives totals.
Tensor reducePass(const Wide& call, ReduceKind kind, const Tensor& x, Ints& shape, Ints& axes) {
  int64_t first = axes.back();
  const int64_t end = first + 1;
  for (axes.pop_back(); !axes.empty() && axes.back() == first - 1; axes.pop_back()) --first;
  const AxisSplit split(shape, first, end);
  const bool inOrder =
      x.dtype() == DType::Float32 && axes.empty() && split.inner > 1 && split.length <= math::mostRowsInFloat;
  const Lines lines = linesOf(x, split, !inOrder);
  std::fill(shape.begin() + first, shape.begin() + end, 1);
  shape[first] = lines.parts.value();
  if (shape[first] > 1) axes.push_back(first);
  Tensor target = axes.empty()
                      ? call.result
                      : call.queue.allocate(isFloat(x.dtype()) ? DType::Float64 : DType::Int64, shape);
  const int64_t divisor =
      axes.empty() && kind == ReduceKind::Mean ? call.operands[0].size() / call.result.size() : 1;
  withSignedType(x.dtype(), [&]<class T>(T) {
    call.queue.launch(ReduceLines<T>{addressOf<T>(x), lines, kind,
                                     identityOf<math::Total<T>>(kind, call.stored), inOrder, divisor,
                                     addressOf(target), bytesOf(target.dtype())});
  });
  return target;
}

// A second launch pays only for lines that are dense and long.
Lines linesToRescale(const Wide& call, const AxisSplit& split) {
  constexpr int64_t longestWhole = 1 << 15;
  return linesOf(call.operands[0], split, split.inner == 1 && split.length > longestWhole,
                 call.result.data());
}

template <class Kernel>
void launchInStages(const Queue& queue, Kernel kernel) {
  if (kernel.lines.parts.value() == 1) return queue.launch(kernel);
  using Figures = typename Kernel::Figures;
  const Tensor figures = queue.allocate(DType::UInt8, {kernel.lines.count, sizeof(Figures)});
  kernel.ofParts = addressOf<Figures>(figures);
  for (const Stage stage : {Stage::MeasureParts, Stage::RescaleParts}) {
    kernel.stage = stage;
    queue.launch(kernel);
  }
}

}  // namespace

void runWide(const prim::Reduce& reduce, const Wide& call) {
  Tensor x = call.operands[0];
  Ints shape = x.shape(), axes = reduce.axes;
  while (!axes.empty()) x = reducePass(call, reduce.kind, x, shape, axes);
}

void runWide(const prim::ArgReduce& reduce, const Wide& call) {
  Tensor x = call.operands[0], positions;
  for (AxisSplit split(x.shape(), reduce.axis);; split = AxisSplit(x.shape(), 1)) {
    const Lines lines = linesOf(x, split, true);
    const bool isLast = lines.parts.value() == 1;
    const Ints shape{split.outer, lines.parts.value(), split.inner};
    const Tensor values = isLast ? Tensor() : call.queue.allocate(x.dtype(), shape);
    const Tensor found = isLast ? call.result : call.queue.allocate(DType::Int64, shape);
    withSignedType(x.dtype(), [&]<class T>(T) {
      call.queue.launch(ArgReduceLines<T>{addressOf<T>(x), addressOf<int64_t>(positions),
                                          addressOf<T>(values), addressOf<int64_t>(found), lines,
                                          reduce.largest, reduce.lastOnTies});
    });
    if (isLast) return;
    x = values;
    positions = found;
  }
}

// A few long lines are scanned in parts, each from the scan of the parts' totals.
void runWide(const prim::Cumulative& cumulative, const Wide& call) {
  constexpr int64_t longestWhole = 256, shortPart = 32, worthParts = 1 << 16;
  const Tensor& x = call.operands[0];
  const AxisSplit split(x.shape(), cumulative.axis);
  const int64_t lines = split.outer * split.inner;
  const bool inParts = split.length > longestWhole && lines < threadsToFillGpu / 4 &&
                       (x.size() >= worthParts || split.length > 16 * longestWhole);
  const int64_t partLength = inParts ? shortPart : split.length, parts = partsOf(split.length, partLength);
  withSignedType(x.dtype(), [&]<class T>(T) {
    const auto scan = [&](const Tensor& carries, const Tensor& result, bool givesTotals) {
      call.queue.launch(AccumulateLines<T>{addressOf<T>(x), addressOf<T>(carries), addressOf<T>(result),
                                           lines * parts, split.length, partLength, parts, split.inner,
                                           cumulative.kind, identityOf<T>(cumulative.kind, call.stored),
                                           cumulative.exclusive, cumulative.reverse, givesTotals});
    };
    if (!inParts) return scan({}, call.result, false);
    const Ints shape{split.outer, parts, split.inner};
    const Tensor totals = call.queue.allocate(x.dtype(), shape),
                 carries = call.queue.allocate(x.dtype(), shape);
    scan({}, totals, true);
    runWide(prim::Cumulative{.kind = cumulative.kind, .axis = 1},
            {call.queue, {&totals, 1}, carries, call.stored});
    scan(carries, call.result, false);
  });
}

void runWide(const prim::Softmax& softmax, const Wide& call) {
  const Tensor& x = call.operands[0];
  const Lines lines = linesToRescale(call, {x.shape(), softmax.axis});
  withFloatType(x.dtype(), [&]<class T>(T) {
    launchInStages(call.queue,
                   SoftmaxLines<T>{addressOf<T>(x), addressOf<T>(call.result), lines, softmax.logarithm});
  });
}

void runWide(const prim::Normalize& normalize, const Wide& call) {
  const Tensor& x = call.operands[0];
  const Lines lines = linesToRescale(call, {x.shape(), normalize.firstAxis, x.rank()});
  withFloatType(x.dtype(), [&]<class T>(T) {
    launchInStages(call.queue, NormalizeLines<T>{addressOf<T>(x), addressOf<T>(call.result), lines,
                                                 normalize.epsilon, normalize.center});
  });
}

void runWide(const prim::Resample& resample, const Wide& call) {
  const Tensor &x = call.operands[0], &positions = call.operands[1];
  const AxisSplit split(x.shape(), resample.axis);
  const std::optional<int64_t> fault = call.queue.findFault([&](Counter* counter) {
    withFloatType(x.dtype(), [&]<class T>(T) {
      call.queue.launch(ResampleLines<T>{addressOf<T>(x), addressOf<int64_t>(positions),
                                         addressOf<T>(call.operands[2]), addressOf<T>(call.result),
                                         call.result.size(), split.length, positions.shape()[1],
                                         positions.shape()[0], split.inner, counter});
    });
  });
  if (fault) {
    malformed("the position {} is out of range for an axis of size {}",
              call.queue.integerAt(positions, *fault), split.length);
  }
}

}  // namespace opscope::cuda
