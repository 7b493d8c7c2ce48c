#pragma once

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "support/json_output.h"
#include "support/onnx_graph.h"
#include "support/testing.h"
#include "support/text_graph.h"

namespace opscope::test {

class Repair : public testing::Test {
 protected:
  static std::string errorOf(const std::vector<std::string>& arguments) {
    const ProgramResult result = runOpscope(arguments);
    EXPECT_EQ(result.status, 2) << result.out;
    return result.err;
  }

  ScratchFolder folder;
  std::string out = folder.path("out.onnx");
};

}  // namespace opscope::test
