#include "formats/bundles.h"

#include <gmock/gmock.h>

#include "core/formats/tflite/bundle_files.h"
#include "formats/formats.h"
#include "formats/usage_notes.h"
#include "runner/session.h"
#include "support/seeds.h"

namespace opscope::test {
namespace {

using testing::ElementsAre;

struct Section {
  uint8_t kind;
  std::string role;
  std::string content;
};

std::string liteRtLmFile(const std::vector<Section>& sections, uint32_t version = 1) {
  constexpr uint64_t headerRoom = 1024;
  std::vector<FlatSpec> tables;
  std::string body;
  for (const Section& section : sections) {
    const FlatSpec role =
        FlatSpec().string(0, "model_type").scalar<uint8_t>(1, 9).table(2, FlatSpec().string(0, section.role));
    tables.push_back(FlatSpec()
                         .tables(0, {role})
                         .scalar<uint64_t>(1, headerRoom + body.size())
                         .scalar<uint64_t>(2, headerRoom + body.size() + section.content.size())
                         .scalar<uint8_t>(3, section.kind));
    body += section.content;
  }
  const std::string header = FlatSpec().table(1, FlatSpec().tables(0, tables)).finish();
  const Tensor numbers = Tensor::fromInts(DType::UInt32, {6}, {version, 7, 0, 0, 32 + std::ssize(header), 0});
  std::string file = "LITERTLM" + std::string(asText(numbers.bytes())) + header;
  file.resize(headerRoom);
  keepAsSeed(file + body);
  return file + body;
}

double addendOf(const ModelPtr& model) {
  RunOptions options;
  options.feeds[{{}, 0}] = Tensor::zeros(DType::Float32, {1, 2, 1, 3});
  return Session(model, options).run({{{}, 2}})[0].at(2);
}

TEST(Bundles, ATaskWithOneModelOpensIt) {
  const std::string task =
      zipped({{"METADATA", "x"}, {"TF_LITE_PREFILL_DECODE", addingModel(4, WeightPlace::After)}});
  EXPECT_EQ(addendOf(readModel(memoryFile("chat.task", task))), 4);
  EXPECT_EQ(addendOf(readModel(memoryFile("download", std::string(3, '\0') + task))), 4);
  EXPECT_TRUE(failsWith("no TFLite model", [] {
    readModel(memoryFile("a.task", zipped({{"METADATA", "x"}})));
  }));
}

TEST(Bundles, OfSeveralModelsThePathNamesOne) {
  const ScratchFolder folder;
  const std::string path = folder.write(
      "gesture.task",
      zipped({{"a.tflite", addingModel(1)}, {"hand.task", zipped({{"a.tflite", addingModel(2)}})}}));
  EXPECT_THAT(modelsToChooseFrom(path), ElementsAre("a.tflite", "hand.task/a.tflite"));
  EXPECT_EQ(addendOf(openModel(path + "/a.tflite")), 1);
  EXPECT_EQ(addendOf(openModel(path + "/hand.task/a.tflite")), 2);
  EXPECT_TRUE(failsWith("holds 2 models", [&] { openModel(path); }));
  EXPECT_TRUE(failsWith(path + "/hand.task/a.tflite", [&] { openModel(path + "/b.tflite"); }));
  EXPECT_TRUE(failsWith("neither a folder nor a bundle",
                        [&] { openModel(folder.write("m.tflite", addingModel(1)) + "/a"); }));
}

TEST(Bundles, EachModelOfALiteRtLmGetsItsOwnWeights) {
  const ScratchFolder folder;
  const std::string apart = addingModel(0, WeightPlace::Apart);
  const std::string path =
      folder.write("chat.litertlm", liteRtLmFile({{7, "tf_lite_embedder", bytesOfFloats({0, 5, 5, 5})},
                                                  {3, "tf_lite_prefill_decode", apart},
                                                  {4, "", "a tokenizer"},
                                                  {3, "TF_LITE_EMBEDDER", apart},
                                                  {7, "tf_lite_prefill_decode", bytesOfFloats({0, 6, 6, 6})},
                                                  {3, "tf_lite_aux", apart}}));
  EXPECT_THAT(modelsToChooseFrom(path),
              ElementsAre("prefill_decode.tflite", "embedder.tflite", "aux.tflite"));
  EXPECT_EQ(addendOf(openModel(path + "/embedder.tflite")), 5);
  EXPECT_EQ(addendOf(openModel(path + "/prefill_decode.tflite")), 6);
  EXPECT_TRUE(failsWith("tflite_weights", [&] { addendOf(openModel(path + "/aux.tflite")); }));
}

TEST(Bundles, CutOrNewerOnesAreRefused) {
  const std::vector<Section> sections = {{3, "tf_lite_aux", addingModel(1)}};
  EXPECT_EQ(addendOf(readModel(memoryFile("m.litertlm", liteRtLmFile(sections)))), 1);
  EXPECT_TRUE(
      failsWith("version 2", [&] { readModel(memoryFile("m.litertlm", liteRtLmFile(sections, 2))); }));
  for (const std::string& whole : {liteRtLmFile(sections), zipped({{"a.tflite", addingModel(1)}})}) {
    for (size_t size = 0; size + 2 < whole.size(); size += 7)
      EXPECT_THROW(readModel(MappedFile::inMemory("m.task", whole.substr(0, size))), Error) << size;
  }
}

TEST(TfliteMetadata, IsShownAndGivesDefaultsInABundleToo) {
  for (const FilePtr& file : {memoryFile("m.tflite", describedModel()),
                              memoryFile("m.task", zipped({{"m.tflite", describedModel()}}))}) {
    const ModelPtr model = readModel(file);
    EXPECT_THAT(model->properties,
                testing::IsSupersetOf(NamedFiles{{"name", "Colours"},
                                                 {"input 0", "photo; RGB image; (x - [10, 20, 30]) / 2"},
                                                 {"output 0", "labels in en.txt; labels in de.txt"}}));
    const PixelNormalization normalization = statedNormalization(*model, 0, 0).value();
    EXPECT_THAT(normalization.mean, ElementsAre(10, 20, 30));
    EXPECT_THAT(normalization.deviation, ElementsAre(2));
    EXPECT_FALSE(statedNormalization(*model, 0, 2));
    EXPECT_THAT(statedLabels(*model), ElementsAre(testing::FieldsAre(2, "en.txt", "red\ngreen\nblue\n")));
  }
}

TEST(TfliteMetadata, DamageIsAProblemAndTheModelStillRuns) {
  const ModelPtr model =
      readModel(memoryFile("m.tflite", addingModel(3, WeightPlace::Inside, "\xff\xff\xff\x7fM001")));
  ASSERT_EQ(model->problems.size(), 1U);
  EXPECT_THAT(model->problems[0].text, testing::HasSubstr("TFLITE_METADATA"));
  EXPECT_FALSE(statedNormalization(*model, 0, 0));
  EXPECT_EQ(addendOf(model), 3);
}

}  // namespace
}  // namespace opscope::test
