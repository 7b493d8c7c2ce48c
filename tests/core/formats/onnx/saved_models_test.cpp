#include <gmock/gmock.h>

#include <cstdlib>

#include "analysis/repair/edits.h"
#include "analysis/sources/engine_source.h"
#include "cases.h"
#include "formats/formats.h"
#include "support/testing.h"

namespace opscope::test {
namespace {

TEST(OnnxRuntimeFiles, AnEditedOrtIsAnOnnxFileWithTheSameResults) {
  for (OnnxCase saved : recordedCases("saved_16.pb")) {
    saved.note.reset();
    const ScratchFolder folder;
    saveRevision(applyEdits(readOnnx(saved.model), {}, Task::none()), folder.path("out.onnx"), Task::none());
    saved.model = readFile(folder.path("out.onnx"));
    EXPECT_EQ(readOnnx(saved.model)->formatName, "ONNX");
    const Verdict verdict = judge(saved);
    EXPECT_EQ(verdict.kind, Verdict::Passes) << saved.name << ": " << verdict.detail;
  }
}

TEST(OnnxRuntimeFiles, WhereNothingShowsTheBlockSizeTheRunSaysSoAndTheUserMayChoose) {
  for (const std::string block : {"8", "16"}) {
    OnnxCase plain = recordedCases("saved_" + block + ".pb").at(2);
    plain.note = "OPSCOPE_NCHWC_BLOCK";
    EXPECT_EQ(judge(plain).kind, block == "16" ? Verdict::Passes : Verdict::Wrong);
    plain.note = "";
    setenv("OPSCOPE_NCHWC_BLOCK", block.c_str(), 1);
    EXPECT_EQ(judge(plain).kind, Verdict::Passes);
    unsetenv("OPSCOPE_NCHWC_BLOCK");
  }
}

TEST(OnnxRuntimeFiles, DiffSeesBlockedTensorsInTheUsualOrder) {
  for (const char* file : {"saved_8.pb", "saved_16.pb"}) {
    const OnnxCase saved = recordedCases(file).at(0);
    const ModelPtr model = readOnnx(saved.model);
    EngineSource source(model, feedsFor(model->graphs[0], saved.inputs), modelOutputs(*model, 0, nullptr),
                        Task::none());
    const auto reordered = std::ranges::find_if(source.tensors, [&](const SourceTensor& tensor) {
      return tensor.node() && nodeAt(*model, *tensor.node()).op == "ReorderInput";
    });
    ASSERT_NE(reordered, source.tensors.end());
    const auto index = static_cast<size_t>(reordered - source.tensors.begin());
    const OrderedTensor values = source.read({index}, Task::none())(index);
    EXPECT_TRUE(isClose(values.transposed({0, 2, 3, 1}).inRowMajor(), saved.inputs[1])) << file;
  }
}

TEST(OnnxRuntimeFiles, ACutOrtIsRefused) {
  const std::string whole = recordedCases("saved_16.pb").at(0).model;
  for (size_t size = 0; size < whole.size() * 9 / 10; size += 61)
    EXPECT_THROW(readModel(MappedFile::inMemory("model.ort", whole.substr(0, size))), Error) << size;
}

}  // namespace
}  // namespace opscope::test
