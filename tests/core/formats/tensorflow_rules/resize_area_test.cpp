#include <gtest/gtest.h>

#include "engine/executor.h"
#include "engine/program.h"
#include "formats/lowering/media/resize.h"
#include "support/testing.h"

namespace opscope {
namespace {

Tensor resizedByArea(const Tensor& image, int64_t height, int64_t width) {
  Program program;
  Executor executor(program, {});
  const auto evaluate = [&](Slot slot) { return executor.evaluate({&slot, 1}, Task::none())[0]; };
  Builder b(program, evaluate);
  return evaluate(resizeImageByArea(b, b.constant(image), height, width, true).slot());
}

// The expected values are TensorFlow 2.22's.
TEST(ResizeArea, RepeatsASinglePixelWhenCornersAreAligned) {
  EXPECT_TRUE(test::isClose(resizedByArea(test::floats({1, 1, 4, 1}, {1, 2, 6, 8}), 3, 2),
                            test::floats({1, 3, 2, 1}, {3, 8, 3, 8, 3, 8})));
  EXPECT_TRUE(test::isClose(resizedByArea(test::floats({1, 4, 1, 1}, {1, 2, 6, 8}), 2, 2),
                            test::floats({1, 2, 2, 1}, {3, 3, 8, 8})));
}

}  // namespace
}  // namespace opscope
