#include "base/system_memory.h"

#include <sys/resource.h>

#include <algorithm>
#include <fstream>
#include <optional>
#include <string>

namespace opscope {
namespace {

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

// A group's parents limit it too. Cached files do not count as used, since they give way.
int64_t leftByGroup(const std::string& root, std::string group, const std::string& limitFile,
                    const std::string& usageKey) {
  int64_t left = INT64_MAX;
  for (;; group.resize(group.rfind('/'))) {
    const std::string folder = root + group + "/";
    if (const std::optional<int64_t> limit = readNumber(folder + limitFile)) {
      left = std::min(left, *limit - readNumber(folder + "memory.stat", usageKey).value_or(0));
    }
    if (group.find('/') == std::string::npos) return left;
  }
}

int64_t leftByGroups() {
  int64_t left = INT64_MAX;
  std::ifstream file("/proc/self/cgroup");
  for (std::string line; std::getline(file, line);) {
    const std::string group = line.substr(line.find(':', line.find(':') + 1) + 1);
    if (line.starts_with("0::")) {
      left = std::min(left, leftByGroup("/sys/fs/cgroup", group, "memory.max", "anon "));
    } else if (line.find(":memory:") != std::string::npos) {
      left =
          std::min(left, leftByGroup("/sys/fs/cgroup/memory", group, "memory.limit_in_bytes", "total_rss "));
    }
  }
  return left;
}

}  // namespace

int64_t availableMemory() {
  const int64_t physical = readNumber("/proc/meminfo", "MemAvailable:").value_or(INT64_MAX / 1024) * 1024;
  return std::max<int64_t>(std::min({physical, leftByGroups(), leftByLimit(RLIMIT_AS, "VmSize:"),
                                     leftByLimit(RLIMIT_DATA, "VmData:")}),
                           0);
}

}  // namespace opscope
