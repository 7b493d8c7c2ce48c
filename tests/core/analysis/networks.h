#pragma once

#include <map>

#include "support/onnx_graph.h"

// Generated networks, as converters would write them in each precision, with a fault if one is asked for.
namespace opscope::test {

enum class Family : uint8_t { Convolutional, Attention, Recurrent };
enum class Encoding : uint8_t { Float32, Float16, Int8, FourBits };
enum class FaultKind : uint8_t {
  ScaledWeights,
  ShiftedWeights,
  TransposedWeights,
  ZeroedConstant,
  OtherOp,
  OtherAttribute
};

struct Fault {
  FaultKind kind;
  std::string node;  // As the float32 network names it. In a recurrent one, of each step's.
};

struct NetworkSpec {
  Family family;
  uint64_t seed = 0;
  Encoding encoding = Encoding::Float32;
  bool renamed = false;
  std::optional<Fault> fault;
  std::map<std::string, double> ranges;  // For Int8: each result's largest magnitude.
};

struct Network {
  OnnxGraph graph;
  std::map<std::string, Tensor> inputs;
  std::vector<std::string> results;
  std::vector<Fault> possibleFaults;
};

Network generateNetwork(const NetworkSpec& spec);

}  // namespace opscope::test
