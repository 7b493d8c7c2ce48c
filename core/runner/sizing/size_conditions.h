#pragma once

#include "runner/sizing/shape_trace.h"

namespace opscope {

// What a file says must hold between the sizes of its inputs, in terms of their named dimensions. A condition
// on a name that has no size yet is not broken.
class SizeConditions {
 public:
  SizeConditions(const Model& model, const RunOptions& options);

  bool concern(const std::string& name) const { return conditionsOn_.contains(name); }
  bool holdFor(const std::string& name, const DimSizes& sizes) const;
  // Throws on the first that is broken.
  void check(const DimSizes& sizes) const;

 private:
  Dim axisOf(ValueId input, int64_t axis) const;

  const Graph& graph_;
  InputTypes inputs_;  // As they are fed, or else declared.
  std::map<std::string, std::set<size_t>> conditionsOn_;
};

}  // namespace opscope
