#include <gmock/gmock.h>
#include <hdf5.h>

#include <filesystem>
#include <nlohmann/json.hpp>

#include "base/folder.h"
#include "formats/formats.h"
#include "runner/names.h"
#include "runner/session.h"
#include "support/seeds.h"
#include "support/testing.h"

namespace opscope {
namespace {

using Json = nlohmann::json;
using test::failsWith;

Json layer(const std::string& kind, const std::string& name, Json options = Json::object()) {
  options["name"] = name;
  options["trainable"] = true;
  return {{"module", "keras.layers"}, {"class_name", kind}, {"config", options}};
}

Json sequential(std::vector<Json> layers, const Json& shape = {nullptr, 2}) {
  layers.insert(layers.begin(), layer("InputLayer", "x", {{"batch_shape", shape}}));
  return layer("Sequential", "net", {{"layers", layers}});
}

Json dense(Json options = Json::object()) {
  options["use_bias"] = false;
  return layer("Dense", "fc", options);
}

// A model's unpacked folder. Its weights have the kernel [[1, 2], [3, 4]] of a first Dense layer.
class KerasFiles : public testing::Test {
 protected:
  static constexpr const char* kernel = "layers/dense/vars/0";
  static constexpr std::array<hsize_t, 2> kernelShape = {2, 2};
  static constexpr std::array<float, 4> kernelValues = {1, 2, 3, 4};

  void SetUp() override {
    H5Pset_create_intermediate_group(links_, 1);
    writeWeights([&](hid_t file) { addKernel(file); });
  }

  void writeWeights(const std::function<void(hid_t)>& fill,
                    const std::string& name = "model.weights.h5") const {
    const hid_t file = H5Fcreate(folder_.path(name).c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT);
    fill(file);
    ASSERT_GE(H5Fclose(file), 0);
  }

  void addKernel(hid_t file, hid_t creation = H5P_DEFAULT, hid_t type = H5T_IEEE_F32LE, bool isWritten = true,
                 const char* path = kernel) const {
    const hid_t dataset = H5Dcreate2(file, path, type, space_, links_, creation, H5P_DEFAULT);
    ASSERT_GE(dataset, 0);
    if (isWritten) H5Dwrite(dataset, H5T_NATIVE_FLOAT, H5S_ALL, H5S_ALL, H5P_DEFAULT, kernelValues.data());
    H5Dclose(dataset);
  }

  ModelPtr openText(const std::string& config, const std::string& release = "3.16.0") const {
    folder_.write("metadata.json", Json{{"keras_version", release}}.dump());
    folder_.write("config.json", config);
    test::keepAsSeed(config);
    return openModel(folder_.path());
  }
  ModelPtr open(const Json& config, const std::string& release = "3.16.0") const {
    return openText(config.dump(), release);
  }

  static Tensor run(const ModelPtr& model, const std::string& name,
                    const Tensor& x = test::floats({1, 2}, {1, 10})) {
    RunOptions options;
    options.feeds[{{}, model->graphs[0].inputs[0]}] = x;
    return Session(model, options).run(refsOf(resolveName(*model, 0, nullptr, name))).at(0);
  }

  testing::AssertionResult isRefused(const std::string& cause,
                                     const Json& config = sequential({dense()})) const {
    const ModelPtr model = open(config);
    return failsWith(cause, [&] { run(model, model->graphs[0].nodes.back().name); });
  }

  const test::ScratchFolder folder_;
  const hid_t links_ = H5Pcreate(H5P_LINK_CREATE);
  const hid_t creation_ = H5Pcreate(H5P_DATASET_CREATE);
  const hid_t space_ = H5Screate_simple(2, kernelShape.data(), nullptr);
  const Tensor product_ = test::floats({1, 2}, {31, 42});
};

TEST_F(KerasFiles, WeightsAreReadInPlaceInChunksOrBigEndian) {
  EXPECT_TRUE(test::isClose(run(open(sequential({dense()})), "fc"), product_));
  writeWeights([&](hid_t file) { addKernel(file, H5P_DEFAULT, H5T_IEEE_F32BE); });
  EXPECT_TRUE(test::isClose(run(open(sequential({dense()})), "fc"), product_));
  H5Pset_chunk(creation_, 2, std::array<hsize_t, 2>{2, 1}.data());
  H5Pset_deflate(creation_, 6);
  writeWeights([&](hid_t file) { addKernel(file, creation_); });
  EXPECT_TRUE(test::isClose(run(open(sequential({dense()})), "fc"), product_));
}

TEST_F(KerasFiles, KerasTwoHadOtherPaths) {
  writeWeights([&](hid_t file) {
    addKernel(file, H5P_DEFAULT, H5T_IEEE_F32LE, true, "_layer_checkpoint_dependencies\\dense/vars/0");
  });
  EXPECT_TRUE(test::isClose(run(open(sequential({dense()}), "2.13.1"), "fc"), product_));
}

TEST_F(KerasFiles, AnExternalLinkIsNotFollowed) {
  writeWeights([&](hid_t file) { addKernel(file); }, "other.h5");
  writeWeights([&](hid_t file) {
    H5Lcreate_external(folder_.path("other.h5").c_str(), kernel, file, kernel, links_, H5P_DEFAULT);
  });
  EXPECT_TRUE(isRefused("the file does not hold it"));
}

TEST_F(KerasFiles, ExternalStorageIsNotRead) {
  H5Pset_external(creation_, folder_.path("other.bin").c_str(), 0, sizeof kernelValues);
  writeWeights([&](hid_t file) { addKernel(file, creation_); });
  EXPECT_TRUE(isRefused("in another file"));
}

TEST_F(KerasFiles, AVirtualDatasetIsNotRead) {
  writeWeights([&](hid_t file) { addKernel(file); }, "other.h5");
  H5Pset_virtual(creation_, space_, folder_.path("other.h5").c_str(), kernel, space_);
  writeWeights([&](hid_t file) { addKernel(file, creation_, H5T_IEEE_F32LE, false); });
  EXPECT_TRUE(isRefused("in another file"));
}

TEST_F(KerasFiles, AFilterPluginIsNotLoaded) {
  H5Pset_chunk(creation_, 2, kernelShape.data());
  H5Pset_filter(creation_, 32001, H5Z_FLAG_OPTIONAL, 0, nullptr);
  writeWeights([&](hid_t file) { addKernel(file, creation_); });
  EXPECT_TRUE(isRefused("filter 32001"));
}

TEST_F(KerasFiles, WeightsThatAreMissingOrLeftOverRefuseTheRun) {
  EXPECT_TRUE(isRefused("'fc/bias'", sequential({layer("Dense", "fc")})));
  writeWeights([&](hid_t file) { addKernel(file, H5P_DEFAULT, H5T_IEEE_F32LE, false); });
  EXPECT_TRUE(isRefused("never written"));
  writeWeights([&](hid_t file) {
    addKernel(file);
    addKernel(file, H5P_DEFAULT, H5T_IEEE_F32LE, true, "layers/dense/vars/1");
  });
  EXPECT_TRUE(isRefused("'vars/1'"));
}

TEST_F(KerasFiles, CodeIsDrawnButNeverRun) {
  Json custom = dense();
  custom["module"] = "my_layers";
  const ModelPtr model = open(sequential({layer("ReLU", "before"), custom}));
  EXPECT_EQ(model->graphs[0].nodes[1].inputs.size(), 2);
  EXPECT_TRUE(test::isClose(run(model, "before"), test::floats({1, 2}, {1, 10})));
  EXPECT_TRUE(isRefused("'my_layers'", sequential({custom})));
  EXPECT_TRUE(
      isRefused("Python code", sequential({layer("Lambda", "f", {{"function", {"4wEAAAA=", nullptr}}})})));
  const Json function = {{"module", "builtins"}, {"class_name", "function"}, {"config", "relu"}};
  EXPECT_TRUE(isRefused("'custom relu'", sequential({dense({{"activation", function}})})));
  EXPECT_THAT(open(custom)->problems.at(0).text, testing::HasSubstr("whose code is not in the file"));
}

TEST_F(KerasFiles, WhatIsNotImplementedIsNamed) {
  EXPECT_TRUE(isRefused("'lora_rank'", sequential({dense({{"lora_rank", 2}})})));
  EXPECT_TRUE(isRefused("'int8_from_float32'", sequential({dense({{"dtype", "int8_from_float32"}})})));
}

Json functional(Json called, const Json& source, const Json& keywords = Json::object()) {
  called["inbound_nodes"] = {{{source, 0, 0, keywords}}};
  const Json x = layer("InputLayer", "x", {{"batch_shape", {nullptr, 2}}});
  return layer("Functional", "outer",
               {{"layers", {x, called}},
                {"input_layers", {"x", 0, 0}},
                {"output_layers", {called["config"]["name"], 0, 0}}});
}

TEST_F(KerasFiles, ACallInTrainingModeIsRefused) {
  for (const Json& called :
       {layer("Dropout", "net", {{"rate", 0.5}}), sequential({layer("Dropout", "drop")})}) {
    EXPECT_TRUE(isRefused("'training'", functional(called, "x", {{"training", true}})));
    EXPECT_EQ(run(open(functional(called, "x", {{"training", false}})), "net").at(1), 10);
  }
}

TEST_F(KerasFiles, TheReleaseDecidesWhetherAMaskPassesOn) {
  const Json config = sequential(
      {layer("Masking", "mask"), layer("TimeDistributed", "each", {{"layer", layer("ReLU", "relu")}}),
       layer("GlobalAveragePooling1D", "mean")},
      {nullptr, 2, 1});
  const Tensor x = test::floats({1, 2, 1}, {4, 0});
  EXPECT_EQ(run(open(config, "3.15.0"), "mean", x).at(0), 4);
  EXPECT_EQ(run(open(config, "3.16.0"), "mean", x).at(0), 2);
  EXPECT_TRUE(failsWith("which mask", [&] { run(open(config, "3.99.0"), "mean", x); }));
}

TEST_F(KerasFiles, PythonsInfinityIsANumber) {
  std::string config = sequential({layer("ReLU", "NaN", {{"max_value", 777}})}).dump();
  EXPECT_EQ(run(openText(config.replace(config.find("777"), 3, "Infinity")), "NaN").at(1), 10);
}

TEST_F(KerasFiles, ADamagedConfigurationIsAnError) {
  EXPECT_TRUE(failsWith("damaged", [&] { openText(R"({"class_name": "Sequential", "con)"); }));
  EXPECT_TRUE(failsWith("nested", [&] { openText(std::string(100000, '[')); }));
  EXPECT_TRUE(failsWith("its own result", [&] { open(functional(dense(), "fc")); }));
  EXPECT_TRUE(failsWith("'nowhere'", [&] { open(functional(dense(), "nowhere")); }));
  EXPECT_TRUE(failsWith("Keras 1.2.2", [&] { open(sequential({}), "1.2.2"); }));
}

TEST_F(KerasFiles, WeightsAloneAreToldForWhatTheyAre) {
  EXPECT_TRUE(failsWith("without its layers", [&] { openModel(folder_.path("model.weights.h5")); }));
  writeWeights([](hid_t) {});
  EXPECT_TRUE(failsWith("no Keras model", [&] { openModel(folder_.path("model.weights.h5")); }));
}

TEST(KerasHdf5, SurvivesCutsAndChangedBytes) {
  const FilePtr archive = MappedFile::open(test::testFile("core/formats/keras/recorded/sharing-3.h5.zip"));
  const std::string whole(asText(Folder::inArchive(archive).open("model.h5")->bytes()));
  for (const size_t length : {size_t{8}, size_t{100}, whole.size() / 2, whole.size() - 1})
    EXPECT_TRUE(
        failsWith("cut short", [&] { readModel(MappedFile::inMemory("m.h5", whole.substr(0, length))); }));
  int refused = 0;
  for (size_t at = 8; at < 2000; at += 24) {
    try {
      readModel(MappedFile::inMemory("m.h5", std::string(whole).replace(at, 4, "\xff\xff\xff\x7f")));
    } catch (const Error& error) {
      EXPECT_NE(error.kind, ErrorKind::Internal) << error.what();
      ++refused;
    }
  }
  EXPECT_GT(refused, 10);
}

}  // namespace
}  // namespace opscope
