#include <gmock/gmock.h>

#include "engine/cpu/compute.h"
#include "engine/cpu/cpu_device.h"
#include "workbench.h"

namespace opscope::test {
namespace {

using enum DType;
using testing::ElementsAre;

// The CPU under another name. It counts its kernels, and may be short of memory and of primitives.
struct WatchedDevice : Device {
  std::string name() const override { return "watched"; }
  int64_t availableBytes() const override { return memory; }
  Tensor allocate(DType dtype, const Ints& shape) override { return cpu->allocate(dtype, shape); }
  Tensor upload(const Tensor& host) override { return host; }
  Tensor download(const Tensor& buffer) override { return buffer; }
  bool supports(const KernelGroup& group) const override { return !group.head || takesHeads; }
  void finish() override {}
  std::vector<double> time(const std::function<void(const std::function<void()>&)>& work) override {
    return cpu->time(work);
  }

  void run(const KernelGroup& group, std::vector<Tensor> inputs, Tensor result) override {
    ++kernels;
    cpu->run(group, std::move(inputs), std::move(result));
  }

  std::shared_ptr<Device> cpu = cpu::device();
  int64_t memory = int64_t{1} << 40;
  bool takesHeads = true;
  int kernels = 0;
};

struct Watched : Workbench {
  explicit Watched(int64_t cacheBytes) : watched(program, {.cacheBytes = cacheBytes}, device) {}

  int kernelsFor(Value x) {
    device->kernels = 0;
    watched.evaluate(std::array{x.slot()}, Task::none());
    return device->kernels;
  }

  std::shared_ptr<WatchedDevice> device = std::make_shared<WatchedDevice>();
  Executor watched;
};

std::vector<std::string> kernelsOf(Workbench& w, const std::vector<Slot>& slots) {
  std::vector<std::string> kernels;
  for (const RunPlan::Launch& step : w.executor.plan(slots).steps) kernels.push_back(step.kernel);
  return kernels;
}

// Grows a graph of rank-4 float tensors by random operations.
class RandomGraph {
 public:
  RandomGraph(Workbench& w, uint64_t seed) : b_(w.b), dice_(seed), withSpecials_(seed % 2 == 0) {
    values.push_back(source(
        {dice_.between(1, 2), dice_.between(1, 20), dice_.between(2, 9), dice_.between(2, 12)}, false));
    while (values.size() < 24) {
      const Value x = dice_.oneIn(4) ? dice_.among(values) : values.back();
      values.push_back(x.size().value() > 20000 ? b_.reduce(ReduceKind::Max, x, {1}, true) : grow(x));
    }
  }

  Values values;

 private:
  Value source(const Dims& shape, bool constant) {
    Tensor data = dice_.tensor(Float32, toInts(shape));
    if (withSpecials_ && dice_.oneIn(3)) {
      data.mutableValues<float>()[dice_.between(0, data.size() - 1)] =
          dice_.among<float>({NAN, INFINITY, -INFINITY});
    }
    return constant ? b_.constant(data) : b_.input(Weight(data));
  }

  // Something that broadcasts to x: an earlier value if one fits.
  Value partner(Value x) {
    for (int attempt = 0; attempt < 3; ++attempt) {
      if (const Value other = dice_.among(values); other.shape() == x.shape()) return other;
    }
    Dims shape = x.shape();
    for (Dim& size : shape) size = dice_.oneIn(3) ? size : 1;
    return dice_.oneIn(5) ? b_.full(Float32, x.shape(), 2) : source(shape, !dice_.oneIn(4));
  }

  // Sums get small whole numbers, so that they are exact in any order. NaN and Inf stay.
  Value whole(Value x) {
    const Value finite = b_.compare(CompareKind::Less, b_.unary(UnaryKind::Abs, x), INFINITY);
    return b_.select(finite, b_.unary(UnaryKind::Floor, b_.clamp(x, -8, 8)), x);
  }

  Value convolve(Value x) {
    const Value image = b_.transpose(whole(x), {0, 2, 3, 1});
    const bool depthwise = dice_.oneIn(3);
    const int64_t size = dice_.oneIn(2) ? 1 : 3;
    const Dims shape{size, size, depthwise ? 1 : x.dim(1), depthwise ? x.dim(1) : dice_.between(1, 40)};
    const Value weights = b_.constant(dice_.tensor(Float32, toInts(shape)));
    return b_.transpose(b_.conv(image, weights, {.padding = Padding::SameUpper}), {0, 3, 1, 2});
  }

  Value grow(Value x) {
    using enum BinaryKind;
    const int64_t axis = dice_.between(0, 3);
    switch (dice_.between(0, 19)) {
      case 0:
      case 1: return convolve(x);
      case 2: return b_.matMul(whole(x), source({x.dim(3), dice_.between(1, 20)}, dice_.oneIn(2)));
      case 3: return b_.moveAxis(x, axis, dice_.between(0, 3));
      case 4: return b_.reshape(x, {x.dim(0), x.dim(1) * x.dim(2), 1, x.dim(3)});
      case 5: return b_.reshape(x, {x.dim(1), x.dim(0), x.dim(3), x.dim(2)});
      case 6: return b_.slice(x, axis, {.step = dice_.among<int64_t>({-1, 2})});
      case 7: return b_.concat({x, b_.broadcast(partner(x), x.shape())}, axis);
      case 8:
        return b_.pad(x, {0, 1, 0, 2}, {0, 0, 1, 0}, dice_.oneIn(2) ? PadMode::Edge : PadMode::Constant);
      case 9: return b_.reduce(dice_.oneIn(2) ? ReduceKind::Sum : ReduceKind::Min, whole(x), {axis}, true);
      case 10: return b_.gather(x, b_.constant(Tensor::fromInts(Int64, {3}, {0, -1, 0})), axis);
      case 11: return b_.cast(b_.cast(x, dice_.among<DType>({Float16, Int8, Float64, Bool})), Float32);
      case 12: return b_.cast(b_.argReduce(true, x, axis, true), Float32);
      case 13: return b_.clamp(x, 0, 6);
      case 14: return b_.unary(dice_.among<UnaryKind>({UnaryKind::Relu, UnaryKind::Sqrt, UnaryKind::Neg}), x);
      default: {
        const BinaryKind kind = dice_.among<BinaryKind>({Add, Add, Sub, Mul, Mul, Div, Min, Max});
        const Value other = partner(x);
        return dice_.oneIn(4) ? b_.binary(kind, other, x) : b_.binary(kind, x, other);
      }
    }
  }

  Builder& b_;
  Dice dice_;
  bool withSpecials_;
};

// Every slot, computed one primitive at a time with no planner.
std::vector<Tensor> computeUnfused(const Program& program) {
  std::vector<Tensor> slots(program.slots.size());
  for (const Instruction& instruction : program.instructions) {
    std::vector<Tensor> operands;
    operands.reserve(instruction.operands.size());
    for (const Slot operand : instruction.operands) operands.push_back(slots[operand]);
    const Slot result = instruction.results[0];
    slots[result] = cpu::compute(instruction.primitive, operands, {&program.type(result), 1})[0];
  }
  return slots;
}

TEST(Fusion, GivesExactlyWhatUnfusedCodeGivesOnRandomGraphs) {
  for (uint64_t seed = 0; seed < 200; ++seed) {
    SCOPED_TRACE(seed);
    Dice dice(seed);
    const Fusion fusion =
        dice.among<Fusion>({Fusion::All, Fusion::All, Fusion::All, Fusion::MatMul, Fusion::None});
    Workbench w({.threads = seed % 8 == 0 ? 2 : 1,
                 .fusion = fusion,
                 .cacheBytes = dice.among<int64_t>({0, 30000, 1 << 26})});
    const RandomGraph graph(w, seed);
    const std::vector<Tensor> expected = computeUnfused(w.program);
    const std::vector<Slot> slots{graph.values.back().slot(), dice.among(graph.values).slot()};
    const auto check = [&](const std::vector<Tensor>& results) {
      for (size_t i = 0; i < slots.size(); ++i) EXPECT_TRUE(isClose(results[i], expected[slots[i]], 0, 0));
    };
    w.run(dice.among(graph.values));
    check(w.executor.evaluate(slots, Task::none()));
    EXPECT_EQ(w.executor.time(slots, 1, Task::none()).at(0).launchSeconds.size(),
              w.executor.plan(slots).steps.size());
    // With the weights prepared, and with no result kept.
    check(Executor(w.program, {.fusion = fusion}).evaluate(slots, Task::none()));
    if (HasFailure()) return;
  }
}

TEST(Fusion, CancelsTransposesAndKeepsWhatWasAskedFor) {
  Dice dice(1);
  Workbench w;
  const auto weights = [&](const Ints& shape) { return w.b.constant(dice.tensor(Float32, shape)); };
  const auto conv = [&](Value x) {
    const Value filter = w.b.transpose(weights({40, 40, 1, 1}), {2, 3, 1, 0});
    return w.b.transpose(w.b.conv(w.b.transpose(x, {0, 2, 3, 1}), filter, {}), {0, 3, 1, 2});
  };
  const Value x = w.b.transpose(w.input(dice.tensor(Float32, {1, 5, 6, 40})), {0, 3, 1, 2});
  const Value scaled = conv(x) * weights({40, 1, 1});
  const Value y = conv(w.b.unary(UnaryKind::Relu, scaled + weights({40, 1, 1}) + x));
  EXPECT_THAT(kernelsOf(w, {y.slot()}), ElementsAre("Conv+Mul+Add+Add+Unary", "Conv", "Copy"));
  EXPECT_THAT(kernelsOf(w, {y.slot(), scaled.slot()}),
              ElementsAre("Conv+Mul", "Add+Add+Unary", "Conv", "Copy", "Copy"));
}

TEST(Fusion, AScaleOfZeroDoesNotHideAnOverflow) {
  Workbench w;
  const Value sums =
      w.b.matMul(w.input(Float32, {1, 2}, {3e38, 3e38}), w.b.constant(floats({2, 2}, {1, 1, 1, 0})));
  EXPECT_TRUE(
      isClose(w.run(sums * w.b.constant(floats({2}, {0, INFINITY}))), floats({1, 2}, {NAN, INFINITY})));
}

TEST(Executor, FoldsConstantsButNotInputsOrRandomNumbers) {
  Workbench w;
  const Tensor ones = Tensor::fromDoubles(Float32, {5000}, std::vector<double>(5000, 1));
  const auto summed = [&](Value x) { return std::vector{w.b.reduce(ReduceKind::Sum, x, {0}, true).slot()}; };
  EXPECT_THAT(kernelsOf(w, summed(w.b.constant(ones))), ElementsAre());
  EXPECT_THAT(kernelsOf(w, summed(w.input(ones))), ElementsAre("Reduce"));
  EXPECT_THAT(kernelsOf(w, summed(w.b.random(Distribution::Uniform, Float32, {5000}, 1, {}))),
              ElementsAre("Random", "Reduce"));
}

TEST(Executor, ANeighbourCostsOnlyItselfWithinTheBudget) {
  for (const int64_t budget : {0, 5000, 1 << 20}) {
    Watched w(budget);
    Values layers{w.input(Tensor::zeros(Float32, {1, 1000}))};
    while (layers.size() <= 10) layers.push_back(w.b.softmax(layers.back(), 1));
    EXPECT_EQ(w.kernelsFor(layers[9]), 9);
    EXPECT_EQ(w.kernelsFor(layers[10]), budget == 0 ? 10 : 1);
    EXPECT_EQ(w.kernelsFor(layers[5]), budget > 5000 ? 0 : 5);
  }
}

TEST(Executor, ALoopConditionCostsTheSameInEveryIteration) {
  Watched w(100000);
  Value state = w.input(Float32, {1}, {0});
  for (int i = 0; i < 1000; ++i) {
    state = state * 0.5 + 1;
    ASSERT_LE(w.kernelsFor(w.b.compare(CompareKind::Less, state, 9)), 2) << i;
  }
}

TEST(Executor, RefusesARunThatCannotFitBeforeItStarts) {
  Watched w(0);
  w.device->memory = 100'000'000;
  const Value column = w.b.softmax(w.input(Tensor::zeros(Float32, {5000, 1})), 0);
  const Value table = column * w.b.reshape(column, {5000});
  EXPECT_TRUE(failsWith("float32[5000, 5000]", [&] { w.kernelsFor(w.b.softmax(table, 1)); }));
  EXPECT_EQ(w.device->kernels, 0);
}

TEST(Executor, RunsOnTheCpuWhatADeviceLacksAndSaysSo) {
  Watched w(0);
  w.device->takesHeads = false;
  const std::array slots{(w.b.softmax(w.input(Float32, {2}, {3, 3}), 0) * 4).slot()};
  EXPECT_TRUE(isClose(w.watched.evaluate(slots, Task::none())[0], floats({2}, {2, 2})));
  const RunPlan plan = w.watched.plan(slots);
  EXPECT_THAT((std::array{plan.steps[0].device, plan.steps[1].device}), ElementsAre("cpu", "watched"));
  EXPECT_TRUE(failsWith("'abacus'", [&] { Executor(w.program, {.device = "abacus"}); }));
}

TEST(Executor, NamesTheNodeThatFailedAndCanBeCancelled) {
  Workbench w;
  w.program.blame = [](StepNumber origin, const Error& error) {
    return inContext("node " + std::to_string(origin), error);
  };
  const Value x = w.input(Int32, {2}, {1, 0});
  w.b.setOrigin(7);
  const Value quotient = x / x;
  w.b.setOrigin(8);
  EXPECT_TRUE(failsWith("node 7: an integer is divided by zero", [&] { w.run(quotient + x); }));
  Task task;
  task.cancel();
  EXPECT_THROW(w.executor.evaluate(std::array{(x + x).slot()}, task), Cancelled);
}

}  // namespace
}  // namespace opscope::test
