#pragma once

#include "engine/program.h"
#include "formats/formats.h"
#include "runner/names.h"
#include "runner/session.h"
#include "support/onnx_graph.h"
#include "support/testing.h"
#include "support/text_graph.h"

namespace opscope::test {

inline int64_t countLoops(const Session& session) {
  return std::ranges::count_if(session.program().instructions, [](const Instruction& instruction) {
    return holds<prim::Loop>(instruction.primitive);
  });
}

class Rolling : public testing::Test {
 protected:
  const ModelPtr& model() {
    if (!model_) model_ = readModel(MappedFile::inMemory("test.onnx", graph.bytes()));
    return model_;
  }
  TensorRef ref(const std::string& name) { return resolveName(*model(), 0, nullptr, name).at(0).ref; }
  std::vector<TensorRef> refs(const OnnxGraph::Names& names) {
    std::vector<TensorRef> all;
    for (const std::string& name : names) all.push_back(ref(name));
    return all;
  }
  std::string weights(const std::string& name, const Ints& shape, DType dtype = DType::Float32) {
    return graph.constant(name, shape, seededValues(product(shape), ++seed_), dtype);
  }

  // Each tensor, alone and with the others, is bit for bit that of the unrolled program. Gives them.
  std::vector<Tensor> expectAsUnrolled(const OnnxGraph::Names& names, bool rolls = true) {
    Session session(model(), options), unrolled(model(), options);
    unrolled.unroll(Unrolling::Everything);
    std::vector<Tensor> results = session.run(refs(names));
    const std::vector<Tensor> expected = unrolled.run(refs(names));
    for (size_t i = 0; i < names.size(); ++i) {
      EXPECT_TRUE(isClose(results[i], expected[i], 0, 0)) << names[i];
      EXPECT_TRUE(isClose(session.run({ref(names[i])})[0], expected[i], 0, 0)) << names[i];
    }
    EXPECT_EQ(countLoops(unrolled), 0);
    EXPECT_EQ(countLoops(session) > 0, rolls);
    if (rolls) {
      EXPECT_LT(session.program().instructions.size(), unrolled.program().instructions.size());
    }
    return results;
  }

  OnnxGraph graph;
  RunOptions options;

 private:
  ModelPtr model_;
  uint64_t seed_ = 0;
};

}  // namespace opscope::test
