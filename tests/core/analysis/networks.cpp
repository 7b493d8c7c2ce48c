#include "networks.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "support/text_graph.h"

namespace opscope::test {
namespace {

using Attributes = OnnxGraph::Attributes;
using Names = OnnxGraph::Names;

constexpr int64_t width = 32;
constexpr int64_t tokens = 12;

class Generator {
 public:
  explicit Generator(const NetworkSpec& spec)
      : spec_(spec), real_(spec.encoding == Encoding::Float16 ? DType::Float16 : DType::Float32) {}

  Network generate() {
    const std::string last = spec_.family == Family::Convolutional ? convolutional()
                             : spec_.family == Family::Attention   ? attention()
                                                                   : recurrent();
    net_.graph.output(net_.graph.cast("y", last, DType::Float32));
    return std::move(net_);
  }

 private:
  std::string named(const std::string& name) { return spec_.renamed ? fmt::format("n{}", ++count_) : name; }

  // The steps of a recurrent layer, "name@3", share their faults.
  bool has(FaultKind kind, const std::string& name) {
    const std::string node = name.substr(0, name.find('@'));
    if (name == node || name.ends_with("@1")) net_.possibleFaults.push_back({kind, node});
    return spec_.fault && spec_.fault->kind == kind && spec_.fault->node == node;
  }

  std::vector<double> randomFor(const std::string& name, int64_t count, double scale) const {
    uint64_t seed = spec_.seed;
    for (const char letter : name.substr(0, name.find('@'))) seed = seed * 131 + letter;
    std::vector<double> values = seededValues(count, seed);
    for (double& value : values) value *= scale;
    return values;
  }

  std::string input(const std::string& name, const Ints& shape, const std::vector<double>& values) {
    net_.inputs[name] = Tensor::fromDoubles(DType::Float32, shape, values);
    net_.graph.input(name, shape);
    return real_ == DType::Float32 ? name : net_.graph.cast(named(name + "_half"), name, real_);
  }

  std::string constant(const std::string& name, const Ints& shape, const std::vector<double>& values,
                       DType dtype) {
    return net_.graph.constant(named(name), shape, values, dtype);
  }

  std::string weights(const std::string& node, const Ints& shape, int64_t terms) {
    std::vector<double> values = randomFor(node, product(shape), std::sqrt(3.0 / static_cast<double>(terms)));
    const int64_t side = shape.back();
    if (has(FaultKind::ScaledWeights, node)) std::ranges::for_each(values, [](double& x) { x *= 2; });
    if (has(FaultKind::ShiftedWeights, node))
      std::rotate(values.begin(), values.begin() + side, values.end());
    if (side == shape[shape.size() - 2] && has(FaultKind::TransposedWeights, node)) {
      for (int64_t i = 0; i < std::ssize(values); ++i) {
        const int64_t row = i / side % side, column = i % side;
        if (row < column) std::swap(values[i], values[i + (column - row) * (side - 1)]);
      }
    }
    if (spec_.encoding < Encoding::Int8) return constant(node + "/w", shape, values, real_);
    const bool isInt8 = spec_.encoding == Encoding::Int8;
    const double step =
        std::abs(std::ranges::max(values, {}, [](double x) { return std::abs(x); })) / (isInt8 ? 127 : 7);
    for (double& value : values) value = std::round(value / step);
    return net_.graph.node(named(node + "/w"), "DequantizeLinear",
                           {constant(node + "/codes", shape, values, isInt8 ? DType::Int8 : DType::Int4),
                            constant(node + "/step", {}, {step}, real_)});
  }

  // Quantizers leave masks and masked scores in float.
  std::string plain(const std::string& name, const std::string& op, const Names& inputs,
                    const Attributes& attributes = {}) {
    return net_.graph.node(named(name), op, inputs, attributes);
  }

  std::string op(const std::string& name, std::string type, const Names& inputs,
                 const Attributes& attributes = {}) {
    static const std::map<std::string, std::string> others = {
        {"Relu", "Abs"}, {"Tanh", "Sigmoid"}, {"Add", "Sub"}, {"MaxPool", "AveragePool"}};
    if (others.contains(type) && has(FaultKind::OtherOp, name)) type = others.at(type);
    std::string result = plain(name, type, inputs, attributes);
    net_.results.push_back(result);
    if (spec_.encoding != Encoding::Int8) return result;
    const std::string step = constant(name + "/scale", {}, {spec_.ranges.at(name) / 127}, real_);
    const std::string zero = constant(name + "/zero", {}, {0}, DType::Int8);
    return plain(name + "/dequantized", "DequantizeLinear",
                 {plain(name + "/quantized", "QuantizeLinear", {result, step, zero}), step, zero});
  }

  std::string biased(const std::string& name, const std::string& x, const Ints& shape) {
    const double scale = has(FaultKind::ZeroedConstant, name) ? 0 : 0.7;
    return op(name, "Add", {x, constant(name + "/b", shape, randomFor(name, product(shape), scale), real_)});
  }

  std::string dense(const std::string& name, const std::string& x) {
    return op(name, "MatMul", {x, weights(name, {width, width}, width)});
  }

  std::string conv(const std::string& name, const std::string& x) {
    const Ints pads = has(FaultKind::OtherAttribute, name) ? Ints{0, 0, 2, 2} : Ints{1, 1, 1, 1};
    return op(name, "Conv", {x, weights(name, {8, 8, 3, 3}, 72)}, {{"pads", pads}});
  }

  std::string convolutional() {
    std::string x = input("x", {1, 8, 12, 10}, randomFor("x", 960, 1));
    for (const std::string block : {"block0/", "block1/", "block2/"}) {
      const std::string inner =
          op(block + "relu", "Relu", {biased(block + "bias", conv(block + "first", x), {8, 1, 1})});
      const OnnxGraph::Names terms = {x, conv(block + "second", inner)};
      x = op(block + "sum", "Add", terms);
      if (block == "block1/")
        x = op("pool", "MaxPool", {x}, {{"kernel_shape", Ints{2, 2}}, {"strides", Ints{2, 2}}});
    }
    return x;
  }

  std::string attention() {
    std::string x = input("x", {1, tokens, width}, randomFor("x", tokens * width, 1.5));
    std::vector<double> kept(tokens, 1);
    std::fill(kept.end() - 3, kept.end(), 0);
    const std::string padding =
        plain("mask/padding", "Sub", {constant("one", {}, {1}, real_), input("mask", {1, 1, tokens}, kept)});
    const std::string mask =
        plain("mask/scores", "Mul", {padding, constant("lowest", {}, {lowestValue(real_)}, real_)});
    for (const std::string layer : {"layer0/", "layer1/", "layer2/"}) {
      const std::string keys =
          op(layer + "keys", "Transpose", {dense(layer + "key", x)}, {{"perm", Ints{0, 2, 1}}});
      const std::string scores = op(layer + "scores", "MatMul", {dense(layer + "query", x), keys});
      const std::string scaled =
          op(layer + "scaled", "Mul", {scores, constant(layer + "factor", {}, {0.18}, real_)});
      const std::string shares =
          op(layer + "softmax", "Softmax", {plain(layer + "masked", "Add", {scaled, mask})});
      const std::string mixed = op(layer + "mixed", "MatMul", {shares, dense(layer + "value", x)});
      const std::string sum =
          op(layer + "sum", "Add", {x, biased(layer + "bias", dense(layer + "out", mixed), {width})});
      x = op(layer + "norm", "LayerNormalization",
             {sum, constant(layer + "gain", {width}, std::vector<double>(width, 1), real_)},
             {{"epsilon", has(FaultKind::OtherAttribute, layer + "norm") ? 2.0 : 1e-5}});
    }
    return x;
  }

  std::string recurrent() {
    constexpr int steps = 4;
    Names sequence;
    for (int step = 0; step < steps; ++step) {
      const std::string name = fmt::format("x{}", step);
      sequence.push_back(input(name, {tokens, width}, randomFor(name, tokens * width, 1)));
    }
    for (const std::string layer : {"cell0/", "cell1/"}) {
      for (int step = 0; step < steps; ++step) {
        const auto at = [&](const char* name) { return fmt::format("{}{}@{}", layer, name, step); };
        std::string sum = biased(at("bias"), dense(at("input"), sequence[step]), {width});
        if (step > 0) sum = op(at("sum"), "Add", {sum, dense(at("state"), sequence[step - 1])});
        sequence[step] = op(at("tanh"), "Tanh", {sum});
      }
    }
    return op("states", "Concat", sequence, {{"axis", int64_t{0}}});
  }

  const NetworkSpec& spec_;
  DType real_;
  Network net_;
  int count_ = 0;
};

}  // namespace

Network generateNetwork(const NetworkSpec& spec) { return Generator(spec).generate(); }

}  // namespace opscope::test
