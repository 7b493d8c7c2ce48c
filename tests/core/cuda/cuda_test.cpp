#include <gmock/gmock.h>

#include <cmath>
#include <filesystem>

#include "base/files.h"
#include "core/cuda/support/host_twin.h"
#include "core/cuda/support/networks.h"
#include "engine/cuda/check/device_check.h"
#include "engine/cuda/cuda_device.h"
#include "engine/cuda/dispatch/queue.h"
#include "engine/executor.h"
#include "support/testing.h"
#include "support/text_graph.h"

namespace opscope::test {
namespace {

using cuda::Workload;
using testing::HasSubstr;

struct Twin {
  explicit Twin(const HostTwin::Options& options = {}) : gpu(std::make_shared<HostTwin>(options)) {}

  std::shared_ptr<HostTwin> gpu;
  std::shared_ptr<Device> device = cuda::makeDevice(gpu);
};

TEST(CudaTwin, EveryKernelAgreesWithTheCpuInBothThreadOrders) {
  for (const bool backwards : {false, true}) {
    const Twin twin({.backwards = backwards});
    for (const cuda::CheckResult& result : cuda::checkDevice(twin.device))
      EXPECT_EQ(result.failure, "") << result.name;
    EXPECT_EQ(twin.gpu->launched.size(), cuda::Kernels::count);
    EXPECT_EQ(twin.gpu->brokenGuards, 0);
    EXPECT_EQ(twin.gpu->usedBytes, 0);
  }
}

TEST(CudaTwin, TheChecksHoldEveryPrimitive) {
  std::set<size_t> seen = {Primitive(prim::Unknown{}).index()};
  for (const cuda::Check& check : cuda::primitiveChecks()) {
    Workload work;
    check.build(work);
    for (const Instruction& instruction : work.program.instructions)
      seen.insert(instruction.primitive.index());
  }
  EXPECT_EQ(seen.size(), std::variant_size_v<Primitive>);
}

TEST(CudaTwin, TheChecksNoticeAGpuThatSkipsBlocks) {
  struct Lazy : HostTwin {
    void launch(size_t kernel, const cuda::Grid& grid, const void* arguments) override {
      HostTwin::launch(kernel, {std::max<int64_t>(grid.blocks - 1, 1), grid.sharedBytes}, arguments);
    }
  };
  EXPECT_THAT(cuda::runCheck(cuda::makeDevice(std::make_shared<Lazy>()), cuda::primitiveChecks()[0]).failure,
              HasSubstr("on the CPU"));
}

TEST(CudaTwin, GuardsNoticeAWritePastTheEnd) {
  const Twin twin;
  const cuda::Queue queue(twin.gpu);
  {
    const Tensor one = queue.upload(floats({}, {1})), result = queue.allocate(DType::Float32, {5});
    queue.launch(cuda::FillRange<float>{cuda::addressOf<float>(one), cuda::addressOf<float>(one),
                                        cuda::addressOf<float>(result), 6});
  }
  EXPECT_EQ(twin.gpu->brokenGuards, 1);
}

TEST(CudaTwin, NetworksRunWhollyOnTheDevice) {
  const Twin twin;
  const std::vector<cuda::Check> networks = {
      {"lstm", [](Workload& work) { addLstm(work, 3, 20, 5); }, 50},
      {"separable", [](Workload& work) { addSeparableConv(work, 2, 16); }, 50},
      {"bert", [](Workload& work) { addBertEncoder(work, 9, 2, 2); }, 50},
      {"resnet", [](Workload& work) { addResNet50(work, 40, 4); }, 50}};
  for (const cuda::Check& network : networks)
    EXPECT_EQ(cuda::runCheck(twin.device, network).failure, "") << network.name;
  EXPECT_EQ(twin.gpu->brokenGuards, 0);
}

TEST(CudaTwin, ARepeatedRunGivesTheSameAndTimesEachGroup) {
  const Twin twin;
  Workload work;
  addBertEncoder(work, 5, 1, 1);
  Executor executor(work.program, {}, twin.device);
  EXPECT_EQ(executor.time(work.results, 1, Task::none()).at(0).launchSeconds.size(),
            executor.plan(work.results).steps.size());
  EXPECT_EQ(twin.gpu->downloadedBytes, 0);
  EXPECT_TRUE(isClose(executor.evaluate(work.results, Task::none())[0],
                      Executor(work.program, {}, Twin().device).evaluate(work.results, Task::none())[0], 0,
                      0));
}

TEST(CudaTwin, IndicesReachPastTwoToThe31) {
  const Twin twin({.memory = int64_t{8} << 30, .onlyLastBlocks = 64});
  Workload work;
  addHugeTensors(work);
  const std::vector<Tensor> results =
      Executor(work.program, {}, twin.device).evaluate(work.results, Task::none());
  // The first two instructions are the column and the row that are added.
  const auto given = [&](int i) {
    return std::get<prim::Input>(work.program.instructions[i].primitive).data.load();
  };
  const Tensor column = given(0), row = given(1);
  std::vector<double> sums;
  for (int64_t i = column.size() - 4; i < column.size(); ++i) {
    for (const double value : row.toDoubles()) sums.push_back(column.at(i) + value);
  }
  for (const Tensor& result : results)
    EXPECT_TRUE(isClose(result, Tensor::fromDoubles(DType::UInt8, {4, row.size()}, sums)));
}

TEST(CudaTwin, DivisorsAreExactAtTheEdges) {
  const Ints edges = {1,
                      2,
                      3,
                      7,
                      641,
                      65535,
                      65536,
                      (1 << 30) + 1,
                      INT32_MAX - 1,
                      INT32_MAX,
                      int64_t{1} << 31,
                      UINT32_MAX,
                      int64_t{5} << 40};
  for (const int64_t divisor : edges) {
    for (const int64_t edge : edges) {
      for (const int64_t number : {edge - 1, edge, edge / divisor * divisor}) {
        EXPECT_EQ(cuda::Divisor(divisor).quotient(number), number / divisor) << number << " / " << divisor;
      }
    }
  }
}

TEST(CudaTwin, ShortFloatsConvertAsOnTheCpuAtEveryCodeAndTie) {
  for (const DType dtype : {DType::Float16, DType::BFloat16}) {
    std::vector<uint16_t> codes(1 << 16);
    for (size_t code = 0; code < codes.size(); ++code) codes[code] = code;
    const std::vector<double> values =
        Tensor::fromBytes(dtype, {1 << 16}, std::as_bytes(std::span(codes))).toDoubles();
    for (size_t code = 0; code + 1 < codes.size(); ++code) {
      if (std::isnan(values[code])) continue;
      ASSERT_EQ(cuda::decode<double>(dtype, code), values[code]);
      ASSERT_EQ(cuda::encode(dtype, values[code]), code);
      ASSERT_EQ(cuda::encode(dtype, static_cast<float>(values[code])), code);
      const double tie = (values[code] + values[code + 1]) / 2;
      if (std::isfinite(tie)) {
        ASSERT_EQ(cuda::encode(dtype, tie), code + code % 2);
        ASSERT_EQ(cuda::encode(dtype, static_cast<float>(tie)), code + code % 2);
      }
    }
  }
}

TEST(CudaTwin, StatisticsCopyBackOnlyTheirFigures) {
  const Twin twin;
  Workload work;
  work.add(work.b.unary(UnaryKind::Log, work.b.iota(DType::Float32, 100000) - 3));
  const DeviceTensor tensor =
      Executor(work.program, {}, twin.device).evaluateOnDevice(work.results, Task::none())[0];
  const Statistics statistics = tensor.statistics();
  EXPECT_EQ(statistics.nan, 3);
  EXPECT_EQ(statistics.inf, 1);
  EXPECT_EQ(tensor.histogram(0, 2 * std::log(100.5), 2), (Ints{100, 10000}));
  EXPECT_LT(twin.gpu->downloadedBytes, 4000);
}

TEST(CudaTwin, DequantizesOnTheDeviceJustAsTheHostDoes) {
  const Twin twin;
  const Tensor stored =
      Tensor::fromInts(DType::Int8, {2, 3, 2}, {-128, 127, 0, 1, -1, 5, 9, 33, -77, 3, 3, 100});
  for (const std::shared_ptr<Device>& device : {twin.device, openDevice("cpu")}) {
    const DeviceTensor tensor{device, device->upload(stored)};
    for (const Quantization& quantization :
         {Quantization{.scales = {0.1}, .zeroPoints = {3}},
          Quantization{.scales = {0.3, 1e-5, 7}, .zeroPoints = {1, 2, 3}, .offsets = {0.7}, .axis = 1}}) {
      const int64_t before = twin.gpu->downloadedBytes;
      const DeviceTensor real = tensor.dequantized(quantization);
      EXPECT_EQ(twin.gpu->downloadedBytes, before);
      EXPECT_TRUE(isClose(real.download(), dequantize(stored, quantization), 0, 0));
    }
    EXPECT_TRUE(failsWith("do not fit axis 0", [&] { tensor.dequantized({.scales = {1, 2, 3}}); }));
  }
}

TEST(CudaTwin, RunCopiesBackOnlyFiguresUnlessItSaves) {
  namespace fs = std::filesystem;
  const ScratchFolder folder;
  fs::create_directories(folder.path("bin"));
  fs::create_directories(folder.path("lib/opscope"));
  fs::copy_file(installedPath("bin/opscope"), folder.path("bin/opscope"));
  fs::create_symlink(installedPath("lib/tests/twin_plugin.so"), folder.path("lib/opscope/cuda.so"));
  fs::create_symlink(installedPath("share"), folder.path("share"));
  TextGraph graph;
  graph.node("y", "Neg", {graph.input("x", {500, 500})});
  const std::string model = folder.write("model.pbtxt", graph.text());
  const auto bytesOfRun = [&](const std::string& options) {
    const std::string command = fmt::format(
        "cd '{}' && bin/opscope run model.pbtxt --device cuda {} >out 2>err", folder.path(), options);
    EXPECT_EQ(std::system(command.c_str()), 0);
    EXPECT_EQ(readFile(folder.path("out")), runOpscope({"run", model}).out);
    const std::string messages = readFile(folder.path("err"));
    constexpr std::string_view report = "copied back ";
    return std::stoll(messages.substr(messages.find(report)).substr(report.size()));
  };
  EXPECT_LT(bytesOfRun(""), 10'000);
  EXPECT_GE(bytesOfRun("--save y.npy"), 1'000'000);
}

TEST(CudaTwin, RunningOutOfMemoryIsReportedAndTheDeviceStaysUsable) {
  const Twin twin({.memory = 1 << 20});
  Workload work;
  const Value x = work.input(DType::Float32, {1000});
  const Slot outer = (work.b.reshape(x, {1000, 1}) * x).slot(), small = (x * 0 + 2).slot();
  Executor executor(work.program, {}, twin.device);
  EXPECT_TRUE(failsWith("the GPU is out of memory: the tensor float32", [&] {
    executor.evaluate({&outer, 1}, Task::none());
  }));
  EXPECT_EQ(executor.evaluate({&small, 1}, Task::none())[0].toDoubles(), std::vector<double>(1000, 2));
}

TEST(CudaTwin, ThePlanShowsWhatRunsOnTheCpu) {
  Workload work;
  work.add(work.b.argSort(work.input(DType::Float32, {9}) * 2, 0, false, 9));
  const RunPlan plan = Executor(work.program, {}, Twin().device).plan(work.results);
  ASSERT_EQ(plan.steps.size(), 2);
  EXPECT_EQ(plan.steps[0].device, "cuda");
  EXPECT_EQ(plan.steps[1].device, "cpu");
}

TEST(CudaPlugin, SaysWhatIsWrongWithIt) {
  const ScratchFolder folder;
  EXPECT_TRUE(failsWith("is missing", [&] { cuda::openGpu(folder.path("cuda.so")); }));
  EXPECT_TRUE(failsWith("cannot be loaded", [&] { cuda::openGpu(folder.write("cuda.so", "text")); }));
  EXPECT_TRUE(
      failsWith("has the version 0.0.1", [] { cuda::openGpu(installedPath("lib/tests/stale_plugin.so")); }));
}

TEST(CudaPlugin, WithoutAGpuTheCommandsRefuse) {
  const ProgramResult listed = runOpscope({"devices", "--json"});
  ASSERT_EQ(listed.status, 0);
  if (listed.out.find("\"reason\"") == std::string::npos) GTEST_SKIP() << "this machine has a GPU";
  const ProgramResult checked = runOpscope({"devices", "--check"});
  EXPECT_EQ(checked.status, 2);
  EXPECT_THAT(checked.err, HasSubstr("the check was skipped"));
  const ProgramResult ran =
      runOpscope({"run", installedPath("share/opscope/resources/sample.pbtxt"), "--device", "cuda"});
  EXPECT_EQ(ran.status, 2);
  EXPECT_EQ(ran.out, "");
  EXPECT_THAT(ran.err, HasSubstr("the device 'cuda' is not available"));
}

}  // namespace
}  // namespace opscope::test
