#include <gmock/gmock.h>

#include <random>
#include <set>

#include "core/formats/rule_cases.h"
#include "formats/formats.h"
#include "model/catalog.h"
#include "runner/inputs.h"
#include "runner/names.h"
#include "runner/session.h"
#include "support/shape_checks.h"
#include "support/testing.h"

namespace opscope {
namespace {

using test::failsWith;
using test::floats;
using test::isClose;
using test::withSizes;

// One graph that tools/record/tensorflow_ops wrote.
struct Family {
  struct Case {
    ValueId output;
    Tensor expected;
    Shape inferredByTensorFlow;
  };

  ModelPtr model;
  RunOptions options;
  std::vector<Case> cases;

  const Graph& graph() const { return model->graphs.front(); }
  const Node& producer(const Case& entry) const {
    return graph().nodes[graph().values[entry.output].producer];
  }
};

const char* const familyNames[] = {"elementwise", "reductions", "products",     "shapes",       "slices",
                                   "bands",       "indexing",   "sparse",       "convolutions", "pooling",
                                   "layers",      "images",     "quantization", "randomness",   "signals",
                                   "retired",     "variables",  "lists",        "control"};

Family loadFamily(const std::string& name) {
  Family family{openModel(test::testFile("core/formats/tensorflow_rules/recorded/" + name + ".pb"))};
  const Graph& graph = family.graph();
  std::map<std::string, const Node*> nodes;
  for (const Node& node : graph.nodes) nodes[node.name] = &node;
  for (const Node& node : graph.nodes) {
    const size_t slash = node.name.rfind('/');
    const std::string role = node.name.substr(slash + 1);
    if (role != "fed" && !role.starts_with("expected")) continue;
    const Node& owner = *nodes.at(node.name.substr(0, slash));
    const Tensor value = graph.values[node.outputs.front()].weight->load();
    if (role == "fed") {
      family.options.feeds[{{}, owner.outputs.front()}] = value;
    } else {
      family.cases.push_back(
          {owner.outputs.at(role.back() - '0'), value, std::get<Shape>(*node.attribute("_inferred"))});
    }
  }
  return family;
}

// Complex numbers are compared by their parts.
Tensor comparable(const Tensor& tensor) {
  if (tensor.dtype() != DType::Complex64) return tensor;
  Ints shape = tensor.shape();
  shape.push_back(2);
  return {DType::Float32, shape, tensor.storage()};
}

// The size of each named dimension in the feeds.
DimSizes fedSizes(const Family& family) {
  DimSizes sizes;
  for (const auto& [value, type] : inputTypes(family.graph())) {
    if (!family.options.feeds.contains({{}, value})) continue;  // It has a default.
    const Ints& fed = family.options.feeds.at({{}, value}).shape();
    for (size_t axis = 0; type.shape && axis < fed.size(); ++axis) {
      for (const std::string& name : (*type.shape)[axis].names()) sizes[name] = fed[axis];
    }
  }
  return sizes;
}

testing::AssertionResult fits(const TensorType& inferred, const Family::Case& entry, const DimSizes& sizes) {
  const Ints& actual = entry.expected.shape();
  const Shape& theirs = entry.inferredByTensorFlow;
  bool right = inferred.dtype == entry.expected.dtype() || inferred.dtype == DType::Unknown;
  bool asGood = inferred.shape || !theirs;
  right = right && (!inferred.shape || inferred.shape->size() == actual.size());
  for (size_t axis = 0; right && inferred.shape && axis < actual.size(); ++axis) {
    const Dim dim = withSizes((*inferred.shape)[axis], sizes);
    right = !dim.differsFrom(actual[axis]);
    asGood = asGood && (dim.isInteger() || !theirs || !(*theirs)[axis].isInteger());
  }
  if (right && asGood) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "inferred " << inferred.toString() << " for "
                                     << entry.expected.type().toString()
                                     << (right ? ", which is less than TensorFlow knows" : "");
}

// Each recorded output, by its family and its name.
const auto& recordedOutputs() {
  static const auto outputs = [] {
    std::map<std::string, std::pair<std::shared_ptr<const Family>, size_t>> all;
    for (const char* name : familyNames) {
      const auto family = std::make_shared<const Family>(loadFamily(name));
      for (size_t i = 0; i < family->cases.size(); ++i) {
        const Node& node = family->producer(family->cases[i]);
        const auto port = std::ranges::find(node.outputs, family->cases[i].output) - node.outputs.begin();
        all[fmt::format("{}_{}_output{}", name, node.name, port)] = {family, i};
      }
    }
    return all;
  }();
  return outputs;
}

using TensorFlowCase = testing::TestWithParam<std::string>;
INSTANTIATE_TEST_SUITE_P(, TensorFlowCase, testing::ValuesIn(test::keysOf(recordedOutputs())),
                         test::nameOfCase);

TEST_P(TensorFlowCase, GivesTheRecordedValues) {
  const auto& [family, index] = recordedOutputs().at(GetParam());
  const Family::Case& entry = family->cases[index];
  const Tensor result = Session(family->model, family->options).run({{{}, entry.output}}).front();
  const double tolerance = entry.expected.dtype() == DType::Float16 ? 2e-3 : 1e-5;
  EXPECT_TRUE(isClose(comparable(result), comparable(entry.expected), tolerance, tolerance));
}

using Recorded = testing::TestWithParam<const char*>;

TEST_P(Recorded, InferredShapesAreRightAndAsGoodAsTensorFlows) {
  const Family family = loadFamily(GetParam());
  const DimSizes sizes = fedSizes(family);
  for (const DimSizes& given : {DimSizes(), sizes}) {
    const Inference inference = inferShapes(*family.model, 0, given);
    for (const auto& [node, reason] : inference.refusals)
      ADD_FAILURE() << family.graph().nodeName(node) << ": " << reason;
    for (const Family::Case& entry : family.cases) {
      EXPECT_TRUE(fits(inference.types[entry.output], entry, sizes))
          << family.graph().valueName(entry.output);
    }
  }
}

// A small tensor of any rank, mostly of the given type.
Tensor strayTensor(DType dtype, std::minstd_rand& random) {
  const DType others[] = {DType::Float32, DType::Int32, DType::Bool};
  Ints shape(random() % 5);
  for (int64_t& size : shape) size = static_cast<int64_t>(random() % 4);
  Ints values(product(shape));
  for (int64_t& value : values) value = static_cast<int64_t>(random() % 8) - 3;
  return Tensor::fromInts(isReal(dtype) && random() % 4 != 0 ? dtype : others[random() % 3], shape, values);
}

// A model of just that node, with one of its operands or attributes replaced.
ModelPtr damagedCopy(const Family& family, Node node, const std::vector<Tensor>& operands,
                     std::minstd_rand& random) {
  auto model = std::make_shared<Model>(
      Model{.formatId = "tensorflow", .graphs = {Graph()}, .catalog = family.model->catalog});
  Graph& graph = model->graphs.front();
  const size_t target = random() % (operands.size() + node.attributes.size() + 1);
  for (size_t i = 0; i < operands.size(); ++i) {
    node.inputs[i] = graph.addValue(
        {.weight = Weight(i == target ? strayTensor(operands[i].dtype(), random) : operands[i])});
  }
  for (size_t i = 0; i < node.attributes.size(); ++i) {
    if (operands.size() + i != target) continue;
    const Ints numbers = strayTensor(DType::Int32, random).toInts();
    node.attributes[i].value =
        numbers.size() == 1 ? AttributeValue(numbers.front()) : AttributeValue(numbers);
  }
  for (ValueId& output : node.outputs) graph.outputs.push_back(output = graph.addValue({}));
  node.controlInputs.clear();
  graph.addNode(node);
  linkModel(*model);
  return model;
}

TEST_P(Recorded, DamagedNodesGiveATensorOrAnError) {
  const Family family = loadFamily(GetParam());
  Session whole(family.model, family.options);
  std::minstd_rand random;
  std::set<bool> outcomes;
  for (const Family::Case& entry : family.cases) {
    const Node& node = family.producer(entry);
    if (node.role != Role::Operation || !node.calledGraphs().empty()) continue;
    std::vector<TensorRef> inputs;
    for (const ValueId input : node.inputs) inputs.push_back({{}, input});
    const std::vector<Tensor> operands = whole.run(inputs);
    for (int trial = 0; trial < 6; ++trial) {
      const ModelPtr model = damagedCopy(family, node, operands, random);
      const ValueId output = model->graphs.front().outputs.front();
      const TensorType inferred = inferShapes(*model, 0).types[output];
      const TensorResult result = Session(model, {}).tryRun({{{}, output}}).front();
      outcomes.insert(result.error.has_value());
      if (result.error) {
        EXPECT_NE(result.error->kind, ErrorKind::Internal) << node.name << ": " << result.error->what();
        continue;
      }
      EXPECT_TRUE(fits(inferred, {output, result.tensor, std::nullopt}, {})) << node.name;
    }
  }
  // The cases of variables and lists end in a negation, which takes anything.
  if (family.producer(family.cases.front()).op != "Neg") {
    EXPECT_EQ(outcomes.size(), 2U) << "some damage is harmless, and some is not";
  }
}

INSTANTIATE_TEST_SUITE_P(TensorFlowRules, Recorded, testing::ValuesIn(familyNames),
                         [](const auto& info) { return std::string(info.param); });

TEST(TensorFlowRules, EveryRuleHasARecordedCase) {
  test::OpCoverage coverage;
  for (const char* name : familyNames) coverage.add(*loadFamily(name).model);
  EXPECT_THAT(coverage.rulesWithoutCase("tensorflow"), testing::ElementsAre("FakeParam", "_Retval"))
      << "which never give a value";
}

// One node "y" on fed tensors.
class OneNode {
 public:
  OneNode(const std::string& op, const std::vector<Tensor>& inputs, const std::string& attributes = "") {
    std::string text;
    std::string node = "node { name: 'y' op: '" + op + "' " + attributes;
    for (size_t i = 0; i < inputs.size(); ++i) {
      const char* dtype = inputs[i].dtype() == DType::Int32 ? "DT_INT32" : "DT_FLOAT";
      text += fmt::format(
          "node {{ name: 'x{}' op: 'Placeholder' attr {{ key: 'dtype' value {{ type: {} }} }} }}\n", i,
          dtype);
      node += fmt::format(" input: 'x{}'", i);
    }
    model_ = openModel(folder_.write("graph.pbtxt", text + node + " }"));
    for (size_t i = 0; i < inputs.size(); ++i) options_.feeds[find(fmt::format("x{}", i))] = inputs[i];
  }

  Session session(uint64_t seed = 0) {
    options_.seed = seed;
    return {model_, options_};
  }
  TensorRef output() const { return find("y"); }
  Tensor run(uint64_t seed = 0) { return session(seed).run({output()}).front(); }

 private:
  TensorRef find(const std::string& name) const { return resolveName(*model_, 0, nullptr, name).front().ref; }

  test::ScratchFolder folder_;
  ModelPtr model_;
  RunOptions options_;
};

std::string attribute(const std::string& name, const std::string& value) {
  return fmt::format("attr {{ key: '{}' value {{ {} }} }} ", name, value);
}

Tensor ints(const Ints& shape, const Ints& values) { return Tensor::fromInts(DType::Int32, shape, values); }

TEST(TensorFlowRules, RefuseWhatTensorFlowRefuses) {
  struct Fault {
    std::string op;
    std::vector<Tensor> inputs;
    std::string message;
    std::string attributes;
  };
  const Tensor pair = floats({2}, {1, 2});
  const Tensor image = Tensor::zeros(DType::Float32, {1, 2, 2, 1});
  const std::string valid = attribute("padding", "s: 'VALID'");
  const std::string unitStrides = attribute("strides", "list { i: [1, 1, 1, 1] }");
  const Fault faults[] = {
      {"GatherV2", {pair, ints({}, {-1}), ints({}, {0})}, "-1"},
      {"Slice", {pair, ints({1}, {1}), ints({1}, {2})}, "not within"},
      {"StridedSlice", {pair, ints({1}, {0}), ints({1}, {2}), ints({1}, {0})}, "stride 0"},
      {"Pad", {pair, ints({1, 2}, {-1, 0})}, "must not be negative"},
      {"SegmentSum", {pair, ints({2}, {1, 0})}, "must ascend"},
      {"TopKV2", {pair, ints({}, {3})}, "top 3 of 2"},
      {"BiasAdd", {image, pair}, "does not fit"},
      {"DynamicPartition", {pair, ints({2}, {0, 1})}, "outside [0, 1)", attribute("num_partitions", "i: 1")},
      {"Einsum", {pair}, "does not fit", attribute("equation", "s: 'ij->i'")},
      {"SpaceToDepth", {image}, "not a multiple", attribute("block_size", "i: 3")},
      {"Conv2D", {image, image}, "do not fit", valid + attribute("strides", "list { i: [1, 1] }")},
      {"Conv2DBackpropInput", {ints({4}, {1, 9, 9, 2}), image, image}, "calls for", valid + unitStrides},
      {"ReluGrad", {pair, pair}, "it computes a gradient"},
      {"ApplyAdam", {pair}, "optimizer"},
      {"DecodeJpeg", {pair}, "feed its output"},
      {"StringToNumber", {pair}, "strings"},
  };
  for (const Fault& fault : faults) {
    OneNode graph(fault.op, fault.inputs, fault.attributes);
    EXPECT_TRUE(failsWith(fault.message, [&] { graph.run(); })) << fault.op;
  }
}

TEST(TensorFlowRules, RefuseWhatTheyPassOver) {
  const Tensor x = floats({2}, {1, -2});
  EXPECT_TRUE(failsWith("input 1 is not implemented", [&] { OneNode("Relu", {x, x}).run(); }));
  EXPECT_TRUE(failsWith("the attribute 'cap' is not implemented",
                        [&] { OneNode("Relu", {x}, attribute("cap", "f: 6")).run(); }));
  // Positions from 64 on are recorded in another way.
  EXPECT_TRUE(
      isClose(OneNode("AddN", std::vector(70, x), attribute("N", "i: 70")).run(), floats({2}, {70, -140})));
  const std::string harmless =
      attribute("T", "type: DT_FLOAT") + attribute("_note", "i: 1") + attribute("cap", "f: 0");
  EXPECT_TRUE(isClose(OneNode("Relu", {x}, harmless).run(), floats({2}, {1, 0})));
}

TEST(TensorFlowRules, AnUnseededRandomOpFollowsTheRunsSeedAndSaysSo) {
  OneNode graph("RandomUniform", {ints({1}, {8})}, attribute("dtype", "type: DT_FLOAT"));
  EXPECT_TRUE(isClose(graph.run(1), graph.run(1)));
  EXPECT_FALSE(isClose(graph.run(1), graph.run(2)));
  Session session = graph.session();
  session.run({graph.output()});
  EXPECT_THAT(summarizeNotes(session.notes()), testing::Contains(testing::HasSubstr("no seed")));
}

// TensorFlow never writes these forms, but other formats share the lowering. The values are numpy's.
TEST(Einsum, TakesAnImplicitResultBroadcastsAndChainsOperands) {
  const Tensor square = floats({2, 2}, {1, 2, 3, 4});
  const auto einsum = [](const std::string& equation, const std::vector<Tensor>& operands) {
    return OneNode("Einsum", operands, attribute("equation", "s: '" + equation + "'")).run();
  };
  EXPECT_TRUE(isClose(einsum("ba", {square}), floats({2, 2}, {1, 3, 2, 4})));
  EXPECT_TRUE(isClose(einsum("ij, jk, kl", {square, square, square}), floats({2, 2}, {37, 54, 81, 118})));
  EXPECT_TRUE(isClose(einsum("ij,j->i", {square, floats({1}, {2})}), floats({2}, {6, 14})));
  EXPECT_TRUE(isClose(einsum("j,ij->i", {floats({1}, {2}), square}), floats({2}, {6, 14})));
}

}  // namespace
}  // namespace opscope
