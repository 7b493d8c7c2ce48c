#include <gmock/gmock.h>

#include "base/error.h"
#include "core/formats/gguf/made_files.h"
#include "model/tensor_tree.h"
#include "tensor/npy.h"

namespace opscope::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;

ModelPtr modelOf(std::string content) { return readModel(memoryFile("model.gguf", std::move(content))); }

TEST(GgufReading, EachBlockTypeDecodesAsTheGgufPackageDoes) {
  const ModelPtr model = openModel(recordedGguf("blocks.gguf"));
  const NamedTensors expected = readNpz(recordedGguf("blocks.npz"));
  ASSERT_EQ(expected.size(), 16);
  for (const auto& [name, values] : expected) {
    const Weight weight = weightNamed(*model, name);
    EXPECT_EQ(describeType(weight), name + "[2, 256]");
    EXPECT_TRUE(isClose(weight.load(), values, 0, 0)) << name;
    ASSERT_TRUE(weight.hasRowsOf(256));
    EXPECT_EQ(asText(weight.loadRows({1}, 256).bytes()), asText(values.bytes().subspan(1024))) << name;
  }
}

TEST(GgufReading, SettingsAreShownAndTheVocabularyIsReadOnDemand) {
  const ModelPtr model = MadeFile{{{"a.count", countSetting(7)},
                                   {"a.number", numberSetting(0.1F)},
                                   {"tokenizer.ggml.tokens", textsSetting({"a", "b", "", "d", "e"})}}}
                             .open();
  EXPECT_THAT(model->properties, Contains(Pair("a.count", "7")));
  EXPECT_THAT(model->properties, Contains(Pair("a.number", "0.1")));
  EXPECT_THAT(model->properties, Contains(Pair("tokenizer.ggml.tokens", "string[5]: 'a', 'b', '', 'd', …")));
  EXPECT_THAT(model->readVocabulary(), ElementsAre("a", "b", "", "d", "e"));
}

TEST(GgufReading, TheFirstVersionHasShortCounts) {
  const auto word = bytesOf<uint32_t>;
  std::string file = "GGUF" + word(1) + word(1) + word(0) + word(1) + "w" + word(1) + word(2) + word(0) +
                     bytesOf<uint64_t>(0);
  file.resize(64);
  EXPECT_TRUE(
      isClose(weightNamed(*modelOf(file + bytesOf(1.0F) + bytesOf(2.0F)), "w").load(), floats({2}, {1, 2})));
}

TEST(GgufReading, ABigEndianFileIsListedButNotRead) {
  const auto big = [](auto value) {
    std::string bytes = bytesOf(value);
    std::ranges::reverse(bytes);
    return bytes;
  };
  const uint64_t zero = 0, one = 1;
  std::string file =
      "GGUF" + big(3) + big(one) + big(zero) + big(one) + "w" + big(1) + big(one) + big(0) + big(zero);
  file.resize(68);
  EXPECT_TRUE(failsWith("big-endian", [&] { weightNamed(*modelOf(file), "w").load(); }));
}

TEST(GgufReading, ATypeWithoutADecoderIsListedAndRefusedByName) {
  const ModelPtr model =
      MadeFile{
          {},
          {{"a", {{256}, 16, std::string(66, 0)}}, {"b", {{4}, 99}}, {"c", plainTensor(floats({1}, {3}))}}}
          .open();
  EXPECT_TRUE(failsWith("IQ2_XXS is not implemented", [&] { weightNamed(*model, "a").load(); }));
  EXPECT_TRUE(failsWith("number 99 is not implemented", [&] { weightNamed(*model, "b").load(); }));
  EXPECT_EQ(weightNamed(*model, "c").load().at(0), 3);
}

TEST(GgufReading, NoCutFilePassesForWhole) {
  const std::string whole = madeLlama(4).bytes();
  ASSERT_TRUE(hasGraph(*modelOf(whole)));
  for (size_t length = 4; length < whole.size(); ++length) {
    try {
      const ModelPtr model = readModel(MappedFile::inMemory("cut.gguf", whole.substr(0, length)));
      EXPECT_THAT(model->whyNoGraph, HasSubstr("cut short")) << length;
      EXPECT_EQ(model->problems.size(), 1) << length;
    } catch (const Error& error) {
      EXPECT_THAT(error.what(), HasSubstr("cut short")) << length;
    }
  }
}

TEST(GgufReading, DamageIsNamed) {
  const auto refuses = [](const std::string& part, const MadeFile& file) {
    return failsWith(part, [&] { file.open(); });
  };
  const std::string list = bytesOf<uint32_t>(9);
  EXPECT_TRUE(refuses("cut short", {{{"a", list + bytesOf<uint32_t>(12) + bytesOf(uint64_t{1} << 61)}}}));
  EXPECT_TRUE(refuses("unknown type 13", {{{"a", bytesOf<uint32_t>(13)}}}));
  EXPECT_TRUE(refuses("general.alignment is 0", {{{"general.alignment", countSetting(0)}}}));
  EXPECT_TRUE(refuses("not whole blocks", {{}, {{"w", {{32, 3}, 8}}}}));
  EXPECT_TRUE(refuses("negative", {{}, {{"w", {{-1}}}}}));
  EXPECT_TRUE(refuses("overlaps", {{}, {{"a", {{9}, 0, "four"}}, {"b", {{1}, 0, "four"}}}}));
  std::string nested = list;
  for (int depth = 0; depth < 200; ++depth) nested += list + bytesOf<uint64_t>(1);
  EXPECT_TRUE(refuses("nested", {{{"a", nested}}}));
}

class SplitGguf : public testing::Test {
 protected:
  SplitGguf() {
    second.tensors.insert(first.tensors.extract("token_embd.weight"));
    first.settings["split.count"] = second.settings["split.count"] = countSetting(2);
    first.settings["split.tensors.count"] = countSetting(11);
    first.settings["split.no"] = countSetting(0);
    second.settings["split.no"] = countSetting(1);
  }

  std::string writeFirst() { return folder.write("net-00001-of-00002.gguf", first.bytes()); }
  std::string writeSecond() { return folder.write("net-00002-of-00002.gguf", second.bytes()); }

  ScratchFolder folder;
  MadeFile first = madeLlama(4), second;
};

TEST_F(SplitGguf, AnyPartOrTheFolderOpensAll) {
  for (const std::string& path : {writeFirst(), writeSecond(), folder.path()}) {
    const ModelPtr model = openModel(path);
    EXPECT_TRUE(hasGraph(*model)) << model->whyNoGraph;
    EXPECT_TRUE(isClose(weightNamed(*model, "token_embd.weight").load(), noise({70, 4}, 0), 0, 0));
  }
}

TEST_F(SplitGguf, AMissingPartLeavesNoAllClear) {
  const std::string path = writeFirst();
  EXPECT_THAT(openModel(path)->whyNoGraph, HasSubstr("net-00002-of-00002.gguf"));
  EXPECT_EQ(runOpscope({"nan", path}).status, 2);
  EXPECT_EQ(runOpscope({"diff", path, path}).status, 2);
}

TEST_F(SplitGguf, APartOfAnotherSplitIsRefused) {
  second.settings["split.count"] = countSetting(3);
  writeSecond();
  EXPECT_THAT(openModel(writeFirst())->whyNoGraph, HasSubstr("it is not part 2 of 2"));
  EXPECT_THAT(openModel(folder.write("renamed.gguf", first.bytes()))->whyNoGraph,
              HasSubstr("it is part 1 of 2"));
}

}  // namespace
}  // namespace opscope::test
