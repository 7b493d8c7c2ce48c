#pragma once

#include <cstdint>
#include <string>

namespace opscope {

enum class Fusion : uint8_t { None, MatMul, All };

struct ExecutionOptions {
  std::string device = "cpu";
  int threads = 0;  // 0 is one for each core.
  Fusion fusion = Fusion::All;
  // Computed tensors are kept for later requests up to this many bytes.
  int64_t cacheBytes = 0;

  bool operator==(const ExecutionOptions&) const = default;
};

}  // namespace opscope
