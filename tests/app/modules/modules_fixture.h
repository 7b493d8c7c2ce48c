#pragma once

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "support/testing.h"
#include "support/torch_graph.h"

namespace opscope::test {

class Modules : public testing::Test {
 protected:
  using Words = std::vector<std::string>;

  void use(const OnnxGraph& graph) { model = folder.write("model.onnx", graph.bytes()); }

  ProgramResult command(const std::string& name, Words options) const {
    options.insert(options.begin(), {name, model});
    return runOpscope(options);
  }

  nlohmann::json jsonOf(const std::string& name, Words options) const {
    options.emplace_back("--json");
    const ProgramResult result = command(name, std::move(options));
    EXPECT_LT(result.status, 2) << result.err;
    return nlohmann::json::parse(result.out);
  }

  // The mean of each tensor that a name stands for, when x is 1.
  std::map<std::string, double> valuesOf(const std::string& name) const {
    std::map<std::string, double> values;
    const nlohmann::json report = jsonOf("run", {"--fill", "x=1", "--node", name});
    for (const nlohmann::json& tensor : report["tensors"]) values[tensor["name"]] = tensor["mean"];
    return values;
  }

  std::string refusalOf(const std::string& name) const {
    const ProgramResult result = command("run", {"--node", name});
    EXPECT_EQ(result.status, 2) << result.out;
    return result.err;
  }

  nlohmann::json picture(Words options = {}) const {
    options.insert(options.end(), {"-o", folder.path("picture.json")});
    const ProgramResult result = command("export", std::move(options));
    EXPECT_EQ(result.status, 0) << result.err;
    return nlohmann::json::parse(readFile(folder.path("picture.json")));
  }

  static Words column(const nlohmann::json& rows, const char* key) {
    Words cells;
    for (const nlohmann::json& row : rows) cells.push_back(row.value(key, ""));
    return cells;
  }

  ScratchFolder folder;
  std::string model = folder.write("model.onnx", layeredNet().bytes());
};

// A stem, then a Sequential of blocks that give x + act(fc(x)), with a factor of 2.
inline TorchGraph scriptedNet(int blocks) {
  TorchGraph g;
  std::string x = g.scoped("/stem", "Mul", {g.input("x", {4}), g.constant("onnx::Mul_7", {4}, {3, 3, 3, 3})});
  for (int i = 0; i < blocks; ++i) {
    const std::string path = "body." + std::to_string(i), scope = "/body/" + path;
    const std::string y =
        g.scoped(scope + "/fc", "Mul", {x, g.constant(path + ".fc.weight", {4}, {2, 2, 2, 2})});
    const std::string active = g.scoped(scope + "/act", "Relu", {y});
    x = g.scoped(scope, "Add", {x, active});
  }
  g.output(g.node("y", "Identity", {x}));
  return g;
}

}  // namespace opscope::test
