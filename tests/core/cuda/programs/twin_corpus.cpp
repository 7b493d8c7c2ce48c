#include <algorithm>
#include <fstream>
#include <nlohmann/json.hpp>

#include "core/cuda/support/host_twin.h"
#include "engine/cuda/check/device_check.h"
#include "engine/cuda/cuda_device.h"
#include "engine/executor.h"
#include "formats/formats.h"
#include "runner/inputs.h"
#include "runner/names.h"
#include "runner/session.h"
#include "tensor/npy.h"

// Runs cases of the corpus on the CUDA device's host twin, and compares their tensors with the CPU's.
namespace opscope::test {
namespace {

bool runCase(const std::string& folder) {
  const nlohmann::json about = nlohmann::json::parse(std::ifstream(folder + "/case.json"));
  const ModelPtr model = openModel(folder + "/" + about.at("model").get<std::string>(), Task::none());
  const Signature* signature = model->signature(about.value("signature", ""));
  RunOptions options{.root = rootGraph(signature)};
  const auto find = [&](const std::string& name) {
    return resolveName(*model, options.root, signature, name).at(0).ref;
  };
  const nlohmann::json inputs = about.value("inputs", nlohmann::json::object());
  for (const auto& input : inputs.items()) {
    options.feeds[find(input.key())] = readNpy(folder + "/" + input.value().get<std::string>());
  }
  Session session(model, options);
  std::vector<Slot> slots;
  for (const auto& wanted : about.at("expected").items()) slots.push_back(session.lower(find(wanted.key())));

  const auto twin = std::make_shared<HostTwin>();
  Executor onTwin(session.program(), {}, cuda::makeDevice(twin));
  const std::vector<Tensor> actual = onTwin.evaluate(slots, Task::none());
  const std::vector<Tensor> expected = session.executor().evaluate(slots, Task::none());
  std::string failure = twin->brokenGuards > 0 ? "a kernel wrote outside its buffer" : "";
  for (size_t i = 0; i < slots.size() && failure.empty(); ++i)
    failure = cuda::describeDifference(actual[i], expected[i], about.value("rtol", 1e-3));

  const std::vector<RunPlan::Launch> steps = onTwin.plan(slots).steps;
  std::set<std::string> onCpu;
  for (const RunPlan::Launch& step : steps) {
    if (step.device == "cpu") onCpu.insert(step.kernel);
  }
  std::string remark;
  for (const std::string& kernel : onCpu) remark += (remark.empty() ? "; on the CPU: " : ", ") + kernel;
  fmt::print("{}  {}: {} tensors, {} groups{}  {}\n", failure.empty() ? "passed" : "FAILED", folder,
             slots.size(), steps.size(), remark, failure);
  return failure.empty();
}

}  // namespace
}  // namespace opscope::test

int main(int argc, char** argv) try {
  if (argc < 2) opscope::malformed("usage: twin_corpus CASE_FOLDER...");
  return std::count_if(argv + 1, argv + argc, opscope::test::runCase) == argc - 1 ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
