#pragma once

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "support/onnx_graph.h"
#include "support/testing.h"
#include "support/text_graph.h"

namespace opscope::test {

class Repair : public testing::Test {
 protected:
  static nlohmann::json jsonOf(std::vector<std::string> arguments, int status = 0) {
    arguments.emplace_back("--json");
    const ProgramResult result = runOpscope(arguments);
    EXPECT_EQ(result.status, status) << result.err;
    return nlohmann::json::parse(result.out);
  }
  static std::string errorOf(const std::vector<std::string>& arguments) {
    const ProgramResult result = runOpscope(arguments);
    EXPECT_EQ(result.status, 2) << result.out;
    return result.err;
  }

  ScratchFolder folder;
  std::string out = folder.path("out.onnx");
};

}  // namespace opscope::test
