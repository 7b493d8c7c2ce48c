#pragma once

#include <nlohmann/json.hpp>

#include "support/testing.h"

namespace opscope::test {

// What a command prints with --json. It must end with that status.
inline nlohmann::json jsonOf(std::vector<std::string> arguments, int status = 0) {
  arguments.emplace_back("--json");
  const ProgramResult result = runOpscope(arguments);
  EXPECT_EQ(result.status, status) << result.err;
  return nlohmann::json::parse(result.out);
}

}  // namespace opscope::test
