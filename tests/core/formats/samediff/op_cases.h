#pragma once

#include <string>
#include <vector>

#include "tensor/tensor.h"

namespace opscope::test {

struct SameDiffCase {
  std::vector<std::string> ops;  // Names of one computation.
  std::vector<Tensor> inputs;
  Tensor expected;
  Ints integers;
  std::vector<double> numbers;
  Ints flags;
};

// Worked out from each op's definition.
std::vector<SameDiffCase> elementwiseCases();
std::vector<SameDiffCase> arrayCases();
std::vector<SameDiffCase> layerCases();

}  // namespace opscope::test
