#pragma once

#include <cstdint>
#include <string>

namespace opscope {

enum class Fusion : uint8_t { None, MatMul, All };

struct ExecutionOptions {
  std::string device = "cpu";
  int threads = 0;  // 0 is one for each core.
  Fusion fusion = Fusion::All;
  // Computed tensors are kept for later requests within the device's budget, and up to this many bytes.
  int64_t cacheBytes = 0;
  // Weights are kept as well, decoded and packed. A process that runs once is quicker and smaller without.
  bool keepsWeights = true;

  bool operator==(const ExecutionOptions&) const = default;
};

}  // namespace opscope
