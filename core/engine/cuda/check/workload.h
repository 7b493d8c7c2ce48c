#pragma once

#include "engine/builder.h"
#include "engine/program.h"

namespace opscope::cuda {

// A program on made-up inputs, which are the same on every run.
class Workload {
 public:
  Workload();
  Workload(const Workload&) = delete;
  Workload& operator=(const Workload&) = delete;

  // Uniform in [lowest, highest), rounded down for integers.
  Value input(DType dtype, const Ints& shape, double lowest, double highest);
  // Small numbers of the type.
  Value input(DType dtype, const Ints& shape);
  // Among them, at random places: NaN, infinities, zeros, ties and a denormal, or the ends of an integer's
  // range.
  Value awkwardInput(DType dtype, const Ints& shape);

  void add(Value result) { results.push_back(result.slot()); }

  Program program;
  Builder b;
  std::vector<Slot> results;

 private:
  double uniform();
  std::vector<double> draw(DType dtype, const Ints& shape, double lowest, double highest);

  uint64_t drawn_ = 0;
};

}  // namespace opscope::cuda
