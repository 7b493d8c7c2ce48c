#pragma once

#include <map>
#include <nlohmann/json.hpp>

#include "support/testing.h"

// Writes safetensors files as the format's description lays them out.
namespace opscope::test {

using TensorsByName = std::map<std::string, Tensor>;

inline std::string withLength(const std::string& header) {
  const uint64_t length = header.size();
  return std::string(reinterpret_cast<const char*>(&length), sizeof length) + header;
}

inline std::string safetensorsOf(const TensorsByName& tensors) {
  const std::map<DType, std::string> types = {{DType::Float64, "F64"},
                                              {DType::Float32, "F32"},
                                              {DType::Float16, "F16"},
                                              {DType::BFloat16, "BF16"},
                                              {DType::Int64, "I64"}};
  nlohmann::json header = nlohmann::json::object();
  std::string data;
  for (const auto& [name, tensor] : tensors) {
    header[name] = {{"dtype", types.at(tensor.dtype())},
                    {"shape", tensor.shape()},
                    {"data_offsets", {data.size(), data.size() + tensor.byteSize()}}};
    data += asText(tensor.bytes());
  }
  return withLength(header.dump()) + data;
}

}  // namespace opscope::test
