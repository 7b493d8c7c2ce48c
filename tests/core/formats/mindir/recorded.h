#pragma once

#include <map>

#include "formats/formats.h"
#include "support/seeds.h"
#include "support/testing.h"
#include "tensor/npy.h"

// Files and results from MindSpore and from Lite's converter; tools/record/mindir records them.
namespace opscope::test {

struct MindirCase {
  std::map<std::string, std::string> files;
  std::vector<Tensor> inputs;
  std::vector<Tensor> outputs;

  const std::string& file() const {
    return files.at(files.contains("lite.mindir") ? "lite.mindir" : "model.mindir");
  }
};

inline const std::map<std::string, MindirCase>& mindirCases() {
  static const auto cases = [] {
    const auto list = readNpz(testFile("core/formats/mindir/recorded.npz"));
    const std::map<std::string, Tensor> entries(list.begin(), list.end());
    std::map<std::string, MindirCase> all;
    for (const auto& [key, tensor] : entries) {
      if (key.starts_with("array/")) continue;
      MindirCase& recorded = all[key.substr(0, key.find('/'))];
      const std::string part = key.substr(key.find('/') + 1);
      if (part.starts_with("file/")) {
        recorded.files[part.substr(5)] = asText(tensor.bytes());
        continue;
      }
      for (const int64_t number : tensor.toInts())
        (part == "input" ? recorded.inputs : recorded.outputs)
            .push_back(entries.at("array/" + std::to_string(number)));
    }
    return all;
  }();
  return cases;
}

inline ModelPtr mindirOf(const std::string& file) { return readModel(memoryFile("model.mindir", file)); }

}  // namespace opscope::test
