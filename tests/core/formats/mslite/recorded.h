#pragma once

#include <map>

#include "formats/formats.h"
#include "formats/lowering/runtime_notes.h"
#include "support/seeds.h"
#include "support/testing.h"
#include "tensor/npy.h"

// Files and results from the makers' converter and runtime; tools/record/mslite records them.
namespace opscope::test {

struct RecordedCase {
  std::string file;
  double tolerance = 0;
  RuntimeNote note = RuntimeNote::None;
  std::map<std::string, Tensor> inputs;
  std::map<std::string, Tensor> outputs;
  std::map<std::string, std::string> dump;  // The result of each node, as files by name.
  std::string source;                       // What it was converted from.
};

inline const std::map<std::string, RecordedCase>& recordedCases() {
  static const auto cases = [] {
    std::map<std::string, RecordedCase> all;
    for (const std::string group : {"onnx", "tensorflow", "written", "rare", "kernels", "networks"}) {
      for (const auto& [key, tensor] : readNpz(testFile("core/formats/mslite/recorded/" + group + ".npz"))) {
        RecordedCase& recorded = all[key.substr(0, key.find('/'))];
        const std::string part = key.substr(key.find('/') + 1);
        if (part == "model") recorded.file = asText(tensor.bytes());
        if (part == "source") recorded.source = asText(tensor.bytes());
        if (part == "tolerance") recorded.tolerance = tensor.at(0);
        if (part == "departure") recorded.note = RuntimeNote::Departure;
        if (part == "doubt") recorded.note = RuntimeNote::Doubt;
        if (part.starts_with("input/")) recorded.inputs[part.substr(6)] = tensor;
        if (part.starts_with("output/")) recorded.outputs[part.substr(7)] = tensor;
        if (part.starts_with("dump/")) recorded.dump[part.substr(5)] = asText(tensor.bytes());
      }
    }
    return all;
  }();
  return cases;
}

}  // namespace opscope::test
