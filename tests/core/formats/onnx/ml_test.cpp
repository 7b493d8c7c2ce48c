#include <gmock/gmock.h>

#include <cmath>

#include "analysis/diff/comparison.h"
#include "analysis/nan/nan_hunt.h"
#include "cases.h"
#include "engine/program.h"
#include "runner/names.h"
#include "support/testing.h"

// What the recordings cannot show of ai.onnx.ml: the analyses, damaged models, and the cost of a forest.
namespace opscope {
namespace {

using test::failsWith;

struct Fitted {
  // The first recorded model that has the op.
  explicit Fitted(const std::string& op, int skipped = 0) {
    for (const test::OnnxCase& recorded : test::recordedCases("fitted.pb")) {
      model = *test::readOnnx(recorded.model);
      options = test::feedsFor(model.graphs[0], recorded.inputs);
      if (find(op) != nullptr && skipped-- == 0) return;
    }
    throw std::logic_error("no recorded model has " + op);
  }

  Node* find(const std::string& op) {
    const auto found = std::ranges::find(model.graphs[0].nodes, op, &Node::op);
    return found == model.graphs[0].nodes.end() ? nullptr : &*found;
  }

  template <class List>
  List& list(const std::string& op, const std::string& name) {
    return std::get<List>(std::ranges::find(find(op)->attributes, name, &Attribute::name)->value);
  }

  ModelPtr shared() const { return std::make_shared<Model>(model); }

  std::vector<TensorRef> outputs() const {
    std::vector<TensorRef> refs;
    for (const NamedTensor& output : modelOutputs(model, 0, nullptr)) refs.push_back(output.ref);
    return refs;
  }

  void run() const { Session(shared(), options).run(outputs()); }

  NanReport hunt() const {
    Session session(shared(), options);
    return huntNan(session, outputs());
  }

  Comparison compareWith(const Fitted& other) const {
    std::vector<std::string> notes;
    return compareModels(
        {.a = shared(), .options = options, .outputs = modelOutputs(model, 0, nullptr), .b = other.shared()},
        notes);
  }

  Model model;
  RunOptions options;
};

const char* const trees = "TreeEnsembleClassifier";

TEST(OnnxMl, DiffNamesTheScalerOfAPipelineWithStringInputsAndLabels) {
  const Fitted pipeline("OneHotEncoder");
  const Comparison same = pipeline.compareWith(pipeline);
  EXPECT_EQ(same.verdict, Verdict::Same);
  EXPECT_EQ(same.outputs.size(), 2);

  Fitted changed = pipeline;
  changed.list<std::vector<double>>("Scaler", "scale")[0] *= 3;
  const Comparison different = pipeline.compareWith(changed);
  ASSERT_TRUE(different.firstDivergence);
  EXPECT_EQ(nodeAt(changed.model, different.firstDivergence->b).op, "Scaler");
}

TEST(OnnxMl, DiffSeesAChangeInStringLabelsAlone) {
  const Fitted pipeline("OneHotEncoder");
  Fitted changed = pipeline;
  std::ranges::reverse(changed.list<std::vector<std::string>>("LinearClassifier", "classlabels_strings"));
  const Comparison comparison = pipeline.compareWith(changed);
  ASSERT_TRUE(comparison.firstDivergence);
  EXPECT_EQ(nodeAt(changed.model, comparison.firstDivergence->b).op, "LinearClassifier");
  EXPECT_FALSE(comparison.outputs.at(0).agrees);
  EXPECT_TRUE(comparison.outputs.at(1).agrees);
}

TEST(OnnxMl, NanTakesAMissingValueThatTheModelExpectsForNoCulprit) {
  for (const Fitted& fitted : {Fitted("Imputer"), Fitted(trees, 2)}) {
    const NanReport report = fitted.hunt();
    EXPECT_FALSE(report.culprit);
    EXPECT_EQ(report.otherOrigins.size(), 1);
  }
}

TEST(OnnxMl, NanBlamesAnInputThatTheTreesHaveNoWayFor) {
  Fitted forest(trees);
  forest.options.feeds.begin()->second = test::floats({1, 3}, {NAN, NAN, NAN});
  const NanReport report = forest.hunt();
  ASSERT_TRUE(report.culprit);
  EXPECT_FALSE(report.culprit->computed);
  EXPECT_TRUE(report.outputsAreFinite);
}

TEST(OnnxMl, RefusesDamagedTrees) {
  const std::tuple<std::string, int64_t, std::string> damages[] = {
      {"nodes_truenodeids", 0, "leads back"},
      {"nodes_falsenodeids", 99, "has no node 99"},
      {"nodes_nodeids", 1, "two nodes 1"},
      {"nodes_featureids", 3, "the feature 3"},
      {"class_ids", -1, "the class -1"}};
  for (const auto& [attribute, value, message] : damages) {
    Fitted forest(trees);
    forest.list<Ints>(trees, attribute)[0] = value;
    EXPECT_TRUE(failsWith(message, [&] { forest.run(); }));
  }
}

TEST(OnnxMl, RefusesListsOfTheWrongLength) {
  const std::pair<std::string, std::string> lists[] = {{trees, "nodes_values"},
                                                       {"LinearClassifier", "coefficients"},
                                                       {"SVMClassifier", "support_vectors"},
                                                       {"SVMClassifier", "rho"},
                                                       {"SVMRegressor", "coefficients"}};
  for (const auto& [op, attribute] : lists) {
    Fitted fitted(op);
    fitted.list<std::vector<double>>(op, attribute).push_back(1);
    EXPECT_TRUE(failsWith(attribute, [&] { fitted.run(); }));
  }
}

TEST(OnnxMl, RefusesAnUnknownCategoryUnlessItMayGiveZeros) {
  Fitted pipeline("OneHotEncoder");
  pipeline.list<std::vector<std::string>>("OneHotEncoder", "cats_strings")[0] = "other";
  EXPECT_TRUE(failsWith("none of its", [&] { pipeline.run(); }));
}

TEST(OnnxMl, TheProgramOfAForestDoesNotGrowWithItsTrees) {
  const auto programSize = [](const Fitted& fitted) {
    Session session(fitted.shared(), fitted.options);
    session.lower(fitted.outputs()[0]);
    return session.program().instructions.size();
  };
  const Fitted small(trees);
  Fitted large = small;
  constexpr int copies = 200;
  for (Attribute& attribute : large.find(trees)->attributes) {
    if (!attribute.name.starts_with("nodes_") && !attribute.name.starts_with("class_")) continue;
    const auto repeat = [](auto* list) {
      for (size_t i = 0, size = list == nullptr ? 0 : list->size(); i < size * (copies - 1); ++i)
        list->push_back((*list)[i]);
    };
    repeat(std::get_if<Ints>(&attribute.value));
    repeat(std::get_if<std::vector<double>>(&attribute.value));
    repeat(std::get_if<std::vector<std::string>>(&attribute.value));
    if (!attribute.name.ends_with("treeids")) continue;
    Ints& numbers = std::get<Ints>(attribute.value);
    for (int64_t i = 0; i < std::ssize(numbers); ++i) numbers[i] += 10 * (i * copies / std::ssize(numbers));
  }
  EXPECT_EQ(programSize(large), programSize(small));
}

}  // namespace
}  // namespace opscope
