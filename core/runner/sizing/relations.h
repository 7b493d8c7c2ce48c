#pragma once

#include "runner/sizing/demands.h"

namespace opscope {

// How the named dimensions of a graph's inputs follow from each other, by what the graph demands.
class Relations {
 public:
  enum class Extent : uint8_t {
    // Only where a size meets a sum, as a mask meets a cache and the new steps. These hold for any real run.
    Sums,
    All,
  };

  // A demand that the `usual` sizes do not meet is none.
  Relations(const Model& model, const RunOptions& options, Extent extent, DimSizes usual, const Task& task);

  // The graph, lowered with all that was found.
  ShapeTrace& trace() { return *trace_; }
  const std::map<std::string, Dim>& solutions() const { return solutions_; }
  const std::vector<Demand>& unsolved() const { return unsolved_; }

  // In terms of the names that follow from no other, and of those that `sizes` lacks.
  Dim resolve(Dim dim, const DimSizes& sizes = {}) const;
  InputTypes resolvedInputs(const DimSizes& sizes = {}) const;

 private:
  bool counts(const Demand& demand) const;
  bool solve(const Demand& demand);
  void addWrittenExpressions();

  InputTypes inputs_;
  Extent extent_;
  DimSizes usual_;
  std::map<std::string, size_t> order_;  // The inputs' names, numbered as they first appear.
  std::map<std::string, Dim> solutions_;
  std::vector<Demand> unsolved_;
  std::unique_ptr<ShapeTrace> trace_;
};

}  // namespace opscope
