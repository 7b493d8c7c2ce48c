#pragma once

#include "runner/sizing/demands.h"
#include "runner/sizing/size_conditions.h"

namespace opscope {

// Sizes names one at a time, and with each all that follow from it.
class SizeSolver {
 public:
  // A name that has no range is at least 1. `conditions` must outlive this.
  SizeSolver(std::vector<Demand> demands, std::map<std::string, DimensionRange> ranges,
             const SizeConditions& conditions);

  const DimSizes& sizes() const { return sizes_; }

  // These stand whether or not they meet the demands.
  void impose(const DimSizes& given);
  // Gives the name, unless it has one, the size near `wanted` that meets the demands and the conditions; with
  // none, `wanted`.
  void choose(const std::string& name, int64_t wanted);

 private:
  bool isInRange(const std::string& name, int64_t size) const;
  // Sizes what follows from `names`, and adds it to them. False if a demand cannot be met.
  bool spread(std::vector<std::string>& names);

  std::vector<Demand> demands_;
  std::map<std::string, std::vector<size_t>> demandsOn_;
  std::map<std::string, DimensionRange> ranges_;
  const SizeConditions& conditions_;
  DimSizes sizes_;
  int64_t farTriesLeft_ = 1 << 18;  // A condition can only be tried, and may ask for a long context's length.
};

}  // namespace opscope
