#include <gmock/gmock.h>
#include <sys/stat.h>
#include <zip.h>

#include <filesystem>
#include <map>

#include "base/folder.h"
#include "formats/flatbuffer/flat_spec.h"
#include "support/onnx_graph.h"
#include "support/testing.h"
#include "tensor/npy.h"

namespace opscope::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class Archives : public testing::Test {
 protected:
  using Files = std::map<std::string, std::string>;

  // libzip writes them, so our reader is held against another's idea of the format.
  std::string pack(const std::string& name, const Files& files, int method = ZIP_CM_STORE) const {
    std::string path = folder.path(name);
    zip_t* archive = zip_open(path.c_str(), ZIP_CREATE | ZIP_TRUNCATE, nullptr);
    for (const auto& [entry, content] : files) {
      zip_source_t* source = zip_source_buffer(archive, content.data(), content.size(), 0);
      zip_set_file_compression(archive, zip_file_add(archive, entry.c_str(), source, 0), method, 0);
    }
    EXPECT_EQ(zip_close(archive), 0);
    return path;
  }

  static std::string scaling(const std::string& location) {
    OnnxGraph graph;
    graph.externalConstant("w", {2}, location);
    graph.output(graph.node("y", "Mul", {graph.input("x", {2}), "w"}));
    return graph.bytes();
  }

  ProgramResult run(const std::string& model, const std::string& saved = "y.npy") const {
    return runOpscope({"run", model, "--input", input, "--save", folder.path(saved)});
  }

  const ScratchFolder folder;
  const std::string weights{asText(floats({2}, {5, 7}).bytes())};
  const std::string input = folder.write("x.npy", encodeNpy(floats({2}, {3, 4})));
};

TEST_F(Archives, AModelRunsWithItsExternalData) {
  for (const int method : {ZIP_CM_STORE, ZIP_CM_DEFLATE}) {
    for (const std::string top : {"", "net v2/", "./a/b/"}) {
      const Files files = {{top + "net.onnx", scaling("data/w.bin")},
                           {top + "data/w.bin", weights},
                           {"__MACOSX/._net.onnx", "a note"}};
      const ProgramResult result = run(pack("net.zip", files, method));
      ASSERT_EQ(result.status, 0) << result.err;
      EXPECT_TRUE(isClose(parseNpy(asBytes(readFile(folder.path("y.npy")))), floats({2}, {15, 28})));
    }
  }
}

TEST_F(Archives, ASavedModelRunsAsItDoesInItsFolder) {
  const std::string source = testFile("core/formats/tensorflow/recorded/module");
  Files files;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(source)) {
    if (entry.is_regular_file())
      files["export/1" + entry.path().string().substr(source.size())] = readFile(entry.path());
  }
  const ProgramResult unpacked = runOpscope({"run", source});
  ASSERT_EQ(unpacked.status, 0) << unpacked.err;
  for (const int method : {ZIP_CM_STORE, ZIP_CM_DEFLATE})
    EXPECT_EQ(runOpscope({"run", pack("module.zip", files, method)}).out, unpacked.out);
}

TEST_F(Archives, BytesMayComeBeforeTheFirstEntry) {
  const std::string archive = readFile(pack("net.zip", {{"net.onnx", scaling("w")}, {"w", weights}}));
  EXPECT_EQ(run(folder.write("aligned.zip", std::string(2, '\0') + archive)).status, 0);
}

TEST_F(Archives, NoNameLeadsOut) {
  folder.write("w", weights);
  const Files decoys = {{"w", weights}, {"../w", weights}, {"/w", weights}};
  for (const std::string location : {"../w", "/w", "a/../../w"}) {
    Files files = decoys;
    files["m/net.onnx"] = scaling(location);
    EXPECT_THAT(run(pack("net.zip", files)).err, HasSubstr("outside the model's folder"));
  }
  const Folder root = Folder::inArchive(MappedFile::open(pack("decoys.zip", decoys)));
  EXPECT_THAT(root.files(), ElementsAre("w"));
  EXPECT_THAT(root.folders(), ElementsAre());
  EXPECT_TRUE(failsWith("outside", [&] { root.open("../w"); }));
  // The file beside the archive does not stand in.
  EXPECT_THAT(run(pack("net.zip", {{"net.onnx", scaling("w")}})).err, HasSubstr("has no such file"));
}

TEST_F(Archives, StoredWeightsAreReadInPlaceAndAChangeIsSeen) {
  const std::string content(5000, 'w');
  const FilePtr file = MappedFile::open(pack("w.zip", {{"w", content}}));
  const FilePart part = Folder::inArchive(file).openPart("w");
  EXPECT_EQ(part.file, file);
  EXPECT_EQ(part.file->read(part.bytes), content);
  EXPECT_TRUE(failsWith("past the end", [&] { part.slice(1, content.size()); }));
  std::filesystem::resize_file(file->path(), 100);
  EXPECT_TRUE(failsWith("has changed", [&] { part.file->read(part.bytes); }));
}

TEST_F(Archives, AreNotWrittenOver) {
  const std::string path = pack("net.npz", {{"net.onnx", scaling("w")}, {"w", weights}});
  EXPECT_THAT(run(path, "net.npz").err, HasSubstr("has read this file"));
}

TEST_F(Archives, AFaultyEntryIsRefusedWithItsCause) {
  const std::string whole = readFile(pack("w.zip", {{"w", std::string(5000, 'w')}}, ZIP_CM_DEFLATE));
  struct Fault {
    size_t offset;  // In the entry's record in the directory.
    char byte;
    std::string cause;
  };
  for (const Fault& fault : std::vector<Fault>{{8, 1, "encrypted"},
                                               {10, 12, "otherwise than with Deflate"},
                                               {16, 0, "checksum"},
                                               {24, 0, "does not unpack to the size"},
                                               {26, 0x10, "shorter than the archive says"},
                                               {41, static_cast<char>(S_IFLNK >> 8), "a link"},
                                               {42, 1, "not where"}}) {
    std::string archive = whole;
    archive[archive.find("PK\1\2") + fault.offset] = fault.byte;
    EXPECT_TRUE(
        failsWith(fault.cause, [&] { Folder::inArchive(MappedFile::inMemory("w.zip", archive)).open("w"); }));
  }
}

TEST_F(Archives, OneThatNoFormatTakesIsToldForWhatItIs) {
  const std::vector<std::pair<Files, std::string>> cases = {
      {{{"m/data.pkl", "x"}, {"m/constants.pkl", "x"}}, "TorchScript"},
      {{{"config.json", "{}"}, {"model.weights.h5", "x"}}, "a Keras archive"},
      {{{"a.onnx", scaling("w")}, {"b.onnx", scaling("w")}}, "unpack it first"},
      {{{"a.onnx", "version https://git-lfs.example/spec/v1\n"}}, "Git LFS pointer"}};
  for (const auto& [files, cause] : cases) EXPECT_THAT(run(pack("m.zip", files)).err, HasSubstr(cause));
}

TEST_F(Archives, OneAtTheEndOfAModelIsNotOpened) {
  const std::string metadata = readFile(pack("metadata.zip", {{"net.onnx", scaling("w")}}));
  const std::string model = FlatSpec().tables(2, {FlatSpec()}).finish("TFL3");
  EXPECT_THAT(runOpscope({"info", folder.write("model", model + metadata)}).out, HasSubstr("Lite"));
}

}  // namespace
}  // namespace opscope::test
