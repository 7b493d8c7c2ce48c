#include <limits>

#include "formats/lowering/layers/activations.h"
#include "formats/tensorflow/rules/operands.h"

namespace opscope::tensorflow {
namespace {

constexpr int philox = 1;
constexpr int anyAlgorithm = 3;

// A place in a Philox stream.
struct Stream {
  uint64_t key = 0;
  std::array<uint64_t, 2> counter{};
};

// A stateful op moves on by 256 counts for each number that it reserves, every time that it runs.
Stream statefulStream(const NodeView& node, int64_t reserved) {
  Stream stream{static_cast<uint64_t>(node.integer("seed")),
                {static_cast<uint64_t>(node.repetition()) * static_cast<uint64_t>(reserved) * 256,
                 static_cast<uint64_t>(node.integer("seed2"))}};
  if (stream.key == 0 && stream.counter[1] == 0) {
    stream.key = node.seed();
    node.note("has no seed, so its random numbers are made up from the run's seed");
  }
  return stream;
}

std::vector<uint64_t> words(Value x, int64_t least) {
  if (x.size().value() < least) malformed("a seed or key of shape {} is too short", toString(x.shape()));
  const Tensor tensor = x.builder().evaluate(x.builder().cast(x, DType::UInt64));
  return {tensor.values<uint64_t>().begin(), tensor.values<uint64_t>().end()};
}

// Stateless ops scramble their two seeds with one block of Philox under a fixed key.
Stream scrambledStream(Value seed) {
  constexpr uint64_t scramblingKey = 0x02461e293ec8f720;
  const std::vector<uint64_t> seeds = words(seed, 2);
  const Value block =
      seed.builder().random(Distribution::Uniform, DType::UInt64, {2}, scramblingKey, {seeds[0], seeds[1]});
  const std::vector<uint64_t> mixed = words(block, 2);
  return {mixed[0], {0, mixed[1]}};
}

Stream givenStream(Builder& b, const NodeView& node) {
  const int64_t algorithm = b.integer(node.input(3));
  if (algorithm != philox && algorithm != anyAlgorithm) unsupported("only the Philox algorithm is supported");
  const std::vector<uint64_t> counter = words(node.input(2), 2);
  return {words(node.input(1), 1).front(), {counter[0], counter[1]}};
}

Stream streamOf(Builder& b, const NodeView& node, int64_t count) {
  if (!node.op().starts_with("Stateless")) return statefulStream(node, count);
  return node.op().ends_with("V2") ? givenStream(b, node) : scrambledStream(node.input(1));
}

Value sample(Builder& b, const NodeView& node, Distribution distribution, DType dtype) {
  const Dims shape = b.dims(node.input(0));
  if (!b.running()) return b.unknown({dtype, shape});
  const Stream stream = streamOf(b, node, product(toInts(shape)));
  return b.random(distribution, dtype, shape, stream.key, stream.counter);
}

// The last two inputs are the bounds.
Value lowerUniformIntegers(Builder& b, const NodeView& node) {
  const Value lowest = node.input(node.inputCount() - 2);
  const Value end = node.input(node.inputCount() - 1);
  const DType bits = elementSize(lowest.dtype()) == sizeof(uint64_t) ? DType::UInt64 : DType::UInt32;
  if (b.running() && b.integer(lowest) >= b.integer(end)) malformed("minval must be below maxval");
  const Value offsets =
      b.binary(BinaryKind::Mod, sample(b, node, Distribution::Uniform, bits), b.cast(end - lowest, bits));
  return lowest + b.cast(offsets, lowest.dtype());
}

// Finds each uniform number among the running sums of the classes' weights. A logit that is not finite has
// none.
Value lowerMultinomial(Builder& b, const NodeView& node) {
  const Value logits = b.cast(inputOfRank(node, 0, 2), DType::Float64);
  const Dims shape{logits.dim(0), checkedCount(dimOf(node.input(1)), "num_samples")};
  const DType dtype = node.dtype("output_dtype");
  if (!b.running()) return b.unknown({dtype, shape});
  // TensorFlow splits the rows among its threads, and each starts elsewhere in the stream.
  if (shape[0].value() > 1)
    node.note("gives what TensorFlow draws on one thread; with more, a large batch may differ");
  const Stream stream = node.hasInput(2)
                            ? scrambledStream(node.input(2))
                            : statefulStream(node, (shape[0] * ceilDiv(shape[1], 4) * 8).value());
  const Value finite =
      b.select(isFinite(logits), logits, b.scalarLike(logits, std::numeric_limits<double>::lowest()));
  const Value sums = b.cumulative(ReduceKind::Sum, b.softmax(finite, 1), 1, false, false);
  const Value drawn = b.random(Distribution::Uniform, DType::Float64, shape, stream.key, stream.counter);
  const Value passed =
      b.compare(CompareKind::LessEqual, b.unsqueeze(b.slice(sums, 1, {0, -1}), {1}), b.unsqueeze(drawn, {2}));
  return b.reduce(ReduceKind::Sum, b.cast(passed, dtype), {2}, false);
}

Values lowerKeyAndCounter(Builder& b, const NodeView& node) {
  Values results;
  if (b.running()) {
    const Stream stream = scrambledStream(node.input(0));
    results = {b.constant(Tensor::of<uint64_t>({1}, {stream.key})),
               b.constant(Tensor::of<uint64_t>({2}, {stream.counter[0], stream.counter[1]}))};
  } else {
    results = {b.unknown({DType::UInt64, Dims{1}}), b.unknown({DType::UInt64, Dims{2}})};
  }
  if (node.outputCount() > 2) results.push_back(b.scalar(DType::Int32, philox));
  return results;
}

}  // namespace

void addRandomRules(RuleTable& rules) {
  rules.add({"RandomUniform", "StatelessRandomUniform", "StatelessRandomUniformV2",
             "StatelessRandomUniformFullInt", "StatelessRandomUniformFullIntV2"},
            [](Builder& b, const NodeView& node) {
              return sample(b, node, Distribution::Uniform, node.dtype("dtype"));
            });
  rules.add({"RandomStandardNormal", "StatelessRandomNormal", "StatelessRandomNormalV2"},
            [](Builder& b, const NodeView& node) {
              return sample(b, node, Distribution::Normal, node.dtype("dtype"));
            });
  rules.add({"TruncatedNormal", "StatelessTruncatedNormal", "StatelessTruncatedNormalV2"},
            [](Builder& b, const NodeView& node) {
              return sample(b, node, Distribution::TruncatedNormal, node.dtype("dtype"));
            });
  rules.add({"RandomUniformInt", "StatelessRandomUniformInt", "StatelessRandomUniformIntV2"},
            lowerUniformIntegers);
  rules.add({"Multinomial", "StatelessMultinomial"}, lowerMultinomial);
  rules.add({"StatelessRandomGetKeyCounter", "StatelessRandomGetKeyCounterAlg"}, lowerKeyAndCounter);
  rules.add("StatelessRandomGetAlg",
            [](Builder& b, const NodeView&) { return b.scalar(DType::Int32, philox); });
}

}  // namespace opscope::tensorflow
