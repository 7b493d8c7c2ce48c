#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <string>
#include <vector>

#include "tensor/tensor.h"

namespace opscope::test {

// A file under tests/.
std::string testFile(const std::string& relative);

// A new, empty folder that is removed with this object.
class ScratchFolder {
 public:
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  std::string path(const std::string& name = "") const;
  std::string write(const std::string& name, const std::string& content) const;  // Gives the path.

 private:
  std::string folder_;
};

// As another program would, so opscope's guard on writing neither learns of these nor stops them.
std::string readFile(const std::string& path);
void overwrite(const std::string& path, std::string_view content);
void writeNpz(const std::string& path, const std::vector<std::pair<std::string, Tensor>>& tensors);

Tensor floats(const Ints& shape, const std::vector<double>& values);

// Same type and shape, and each element within atol + rtol * |expected|. NaN equals NaN. Integers and
// bools must be equal unless `atol` is at least 1.
testing::AssertionResult isClose(const Tensor& actual, const Tensor& expected, double rtol = 1e-5,
                                 double atol = 1e-6);

// `work` throws an Error whose message holds `part`.
testing::AssertionResult failsWith(const std::string& part, const std::function<void()>& work);

struct ProgramResult {
  int status = 0;
  std::string out;
  std::string err;
};

// Runs the built opscope program.
ProgramResult runOpscope(const std::vector<std::string>& arguments);

}  // namespace opscope::test
