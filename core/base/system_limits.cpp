#include "base/system_limits.h"

#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <fstream>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "base/error.h"
#include "base/text.h"

namespace opscope {
namespace {

std::atomic<void (*)()> releaseCache = nullptr;

// The number after `key` at the start of a line.
std::optional<int64_t> readNumber(const std::string& path, const std::string& key = "") {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    if (!line.starts_with(key)) continue;
    char* end = nullptr;
    const int64_t number = std::strtoll(line.c_str() + key.size(), &end, 10);
    if (end != line.c_str() + key.size()) return number;
  }
  return std::nullopt;
}

int64_t leftByLimit(int resource, const std::string& usage) {
  rlimit limit{};
  if (getrlimit(resource, &limit) != 0 || limit.rlim_cur > INT64_MAX) return INT64_MAX;
  return static_cast<int64_t>(limit.rlim_cur) - readNumber("/proc/self/status", usage).value_or(0) * 1024;
}

// The folders of this process's control groups for one resource, and of their parents, which limit it too.
std::vector<std::string> groupFolders(const std::string& controller) {
  std::vector<std::string> folders;
  std::ifstream file("/proc/self/cgroup");
  for (std::string line; std::getline(file, line);) {
    const size_t start = line.find(':') + 1;
    const size_t end = line.find(':', start);
    const std::string controllers = line.substr(start, end - start);  // None in version 2.
    if (!controllers.empty() &&
        fmt::format(",{},", controllers).find(fmt::format(",{},", controller)) == std::string::npos)
      continue;
    for (std::string group = line.substr(end + 1);; group.resize(group.rfind('/'))) {
      folders.push_back(fmt::format("/sys/fs/cgroup/{}{}/", controllers, group));
      if (group.find('/') == std::string::npos) break;
    }
  }
  return folders;
}

// Cached files do not count as used, since they give way.
int64_t leftByGroups() {
  int64_t left = INT64_MAX;
  for (const std::string& folder : groupFolders("memory")) {
    for (const auto& [limitFile, usage] :
         {std::pair("memory.max", "anon "), std::pair("memory.limit_in_bytes", "total_rss ")}) {
      if (const std::optional<int64_t> limit = readNumber(folder + limitFile))
        left = std::min(left, *limit - readNumber(folder + "memory.stat", usage).value_or(0));
    }
  }
  return left;
}

int countCores() {
  cpu_set_t allowed;
  int64_t cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed)
                                                                      : std::thread::hardware_concurrency();
  for (const std::string& folder : groupFolders("cpu")) {
    int64_t quota = readNumber(folder + "cpu.cfs_quota_us").value_or(0);
    int64_t period = readNumber(folder + "cpu.cfs_period_us").value_or(0);
    std::ifstream(folder + "cpu.max") >> quota >> period;
    if (quota > 0 && period > 0) cores = std::min(cores, (quota + period - 1) / period);
  }
  return static_cast<int>(std::max<int64_t>(cores, 1));
}

}  // namespace

// Weak, so that the fuzzers can put a small amount in its place.
[[gnu::weak]] int64_t availableMemory() {
  // Without /proc, all that is known is how much there is.
  const int64_t total = int64_t{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE);
  const int64_t physical = readNumber("/proc/meminfo", "MemAvailable:").value_or(total / 1024) * 1024;
  return std::max<int64_t>(std::min({physical, leftByGroups(), leftByLimit(RLIMIT_AS, "VmSize:"),
                                     leftByLimit(RLIMIT_DATA, "VmData:")}),
                           0);
}

void whenMemoryIsShort(void (*release)()) { releaseCache = release; }

void requireMemory(double bytes, std::string_view what) {
  constexpr double worthAsking = 8 << 20;
  constexpr double spareBytes =
      96 << 20;  // For all that is taken without asking, and for reporting the error.
  thread_local double unchecked = 0;
  if ((unchecked += bytes) < worthAsking) return;
  unchecked = 0;
  const auto fits = [&] { return bytes + spareBytes <= static_cast<double>(availableMemory()); };
  if (fits()) return;
  if (const auto release = releaseCache.load()) release();
  if (fits()) return;
  overLimit("{} is past the limit of memory: it needs {} more, and {} is available", what,
            formatBytes(bytes + spareBytes), formatBytes(static_cast<double>(availableMemory())));
}

int usableCores() {
  static const int cores = countCores();
  return cores;
}

}  // namespace opscope
