#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/parallel.h"
#include "base/system_limits.h"
#include "base/text.h"
#include "cli/output.h"
#include "engine/cuda/check/device_check.h"
#include "engine/cuda/cuda_device.h"
#include "engine/cuda/gpu.h"

namespace opscope::cli {
namespace {

struct DeviceInfo {
  std::string name;
  bool available = false;
  std::string text;  // What it is, or what is missing.
  int64_t freeBytes = 0;
};

Json toJson(const DeviceInfo& device) {
  if (!device.available) return {{"name", device.name}, {"available", false}, {"reason", device.text}};
  return {{"name", device.name},
          {"available", true},
          {"description", device.text},
          {"free_bytes", device.freeBytes}};
}

Json toJson(const cuda::CheckResult& check) {
  Json json = {{"name", check.name}, {"tensors", check.tensors}, {"passed", check.failure.empty()}};
  if (!check.failure.empty()) json["failure"] = check.failure;
  return json;
}

template <class Item>
Json toJson(const std::vector<Item>& items) {
  Json list = Json::array();
  for (const Item& item : items) list.push_back(toJson(item));
  return list;
}

void print(const std::vector<DeviceInfo>& devices, const std::vector<cuda::CheckResult>& checks) {
  for (const DeviceInfo& device : devices) {
    const std::string text =
        device.available ? device.text + ", " + formatBytes(static_cast<double>(device.freeBytes)) + " free"
                         : "not available: " + device.text;
    printLine(fmt::format("{:<5} {}", device.name, printable(text)));
  }
  std::vector<std::vector<std::string>> rows;
  rows.reserve(checks.size());
  for (const cuda::CheckResult& check : checks) {
    rows.push_back({check.failure.empty() ? "passed" : "FAILED", check.name,
                    fmt::format("{} tensors", check.tensors), check.failure});
  }
  printTable(rows, 2);
}

int listDevices(const Arguments& arguments) {
  std::vector<DeviceInfo> devices = {
      {"cpu", true, fmt::format("{} threads", ThreadCount::current()), availableMemory()}};
  std::shared_ptr<cuda::Gpu> gpu;
  try {
    gpu = cuda::openGpu();
    devices.push_back({"cuda", true, gpu->description(), gpu->availableBytes()});
  } catch (const Error& error) {
    // A script that asks for the check must not take its absence for a pass.
    if (arguments.has("--check"))
      throw inContext("the check was skipped, since 'cuda' is not available", error);
    devices.push_back({"cuda", false, error.what()});
  }
  std::vector<cuda::CheckResult> checks;
  if (arguments.has("--check")) checks = cuda::checkDevice(cuda::makeDevice(gpu));
  if (arguments.has("--json")) {
    printJson({{"devices", toJson(devices)}, {"checks", toJson(checks)}});
  } else {
    print(devices, checks);
  }
  const auto passed = [](const cuda::CheckResult& check) { return check.failure.empty(); };
  return std::all_of(checks.begin(), checks.end(), passed) ? exitSuccess : exitFinding;
}

}  // namespace

Command devicesCommand() {
  return {"devices",
          "List the devices that can run models",
          {{.name = "--check", .help = "Test every GPU kernel against the CPU"}, jsonOption()},
          listDevices};
}

}  // namespace opscope::cli
