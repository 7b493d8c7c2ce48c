#include "analysis/extract/extract.h"
#include "formats/formats.h"
#include "random_graph.h"
#include "runner/inputs.h"
#include "runner/names.h"
#include "support/seeds.h"
#include "support/shape_checks.h"
#include "support/testing.h"

namespace opscope::test {
namespace {

TensorRef find(const Model& model, const std::string& name) {
  return resolveName(model, 0, nullptr, name)[0].ref;
}

// A random graph, with data for its inputs.
struct Trial {
  Trial(uint32_t seed, bool dynamic)
      : graph(seed, 25, dynamic), model(readModel(memoryFile("random.pbtxt", graph.text()))) {
    const std::map<ValueId, TensorType> declared = inputTypes(model->graphs[0]);
    for (const RandomGraph::Made& input : graph.inputs()) {
      const TensorRef ref = find(*model, input.name);
      options.feeds[ref] = floats(input.shape, seededValues(product(input.shape), seed));
      const Dims dims = declared.at(ref.value).shape.value_or(Dims());
      for (size_t axis = 0; axis < dims.size(); ++axis) {
        for (const std::string& name : dims[axis].names()) sizes[name] = input.shape[axis];
      }
    }
  }

  RandomGraph graph;
  ModelPtr model;
  RunOptions options;
  DimSizes sizes;
};

TEST(RandomGraphs, InferredShapesAreTheComputedOnes) {
  int namedSizes = 0;
  for (uint32_t seed = 0; seed < 300; ++seed) {
    const Trial trial(seed, seed % 2 == 1);
    const Inference open = inferShapes(*trial.model, 0);
    const Inference sized = inferShapes(*trial.model, 0, trial.sizes);
    Session session(trial.model, trial.options);
    for (const RandomGraph::Made& made : trial.graph.tensors()) {
      SCOPED_TRACE(fmt::format("seed {}, {}", seed, made.name));
      const TensorRef ref = find(*trial.model, made.name);
      const Tensor computed = session.run({ref})[0];
      ASSERT_EQ(computed.shape(), made.shape);
      ASSERT_EQ(sized.types[ref.value], computed.type()) << sized.types[ref.value].toString();
      const TensorType& shown = open.types[ref.value];
      ASSERT_FALSE(contradicts(shown, computed, trial.sizes)) << shown.toString();
      ASSERT_TRUE(shown.shape) << "not even the rank is known";
      for (const Dim dim : shown.shape.value_or(Dims())) namedSizes += dim.names().empty() ? 0 : 1;
    }
  }
  EXPECT_GT(namedSizes, 1000);
}

TEST(RandomGraphs, AnExtractedPartGivesTheWholeModelsValues) {
  const ScratchFolder folder;
  int cuts = 0;
  for (uint32_t seed = 0; seed < 150; ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    const Trial trial(seed, seed % 2 == 1);
    ExtractRequest request{.model = trial.model,
                           .run = {.dims = trial.sizes},
                           .path = folder.path(std::to_string(seed) + ".pb")};
    std::mt19937 random(seed);
    const std::vector<RandomGraph::Made>& tensors = trial.graph.tensors();
    for (size_t i = trial.graph.inputs().size(); i < tensors.size(); ++i) {
      if (random() % 3 != 0 && i + 1 < tensors.size()) continue;
      request.selection.push_back({{}, valueAt(*trial.model, find(*trial.model, tensors[i].name)).producer});
    }
    const Extraction extraction = extractPart(request);

    const ModelPtr part = openModel(request.path);
    Session whole(trial.model, trial.options);
    RunOptions fed;
    for (const Extraction::Port& input : extraction.inputs) {
      fed.feeds[find(*part, input.name)] = whole.run({input.origin})[0];
      cuts += trial.options.feeds.contains(input.origin) ? 0 : 1;
    }
    Session alone(part, fed);
    ASSERT_FALSE(extraction.outputs.empty());
    for (const Extraction::Port& output : extraction.outputs)
      ASSERT_TRUE(
          isClose(alone.run({find(*part, output.name)})[0], whole.run({output.origin})[0], 1e-5, 1e-5));
    EXPECT_TRUE(summarizeNotes(alone.notes()).empty()) << "the part has an input that was not listed";
  }
  EXPECT_GT(cuts, 150);
}

}  // namespace
}  // namespace opscope::test
