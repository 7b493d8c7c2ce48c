#pragma once

#include <set>

#include "formats/part_writer.h"

namespace opscope {

class SeededDisguise : public Disguise {
 public:
  SeededDisguise(const Model& model, uint64_t seed);

  bool hides(const ValueInfo& value) const override;
  // Of about the old mean and spread, and of one sign if they were, so that variances stay positive and
  // activations keep their size.
  Tensor replaced(const Tensor& weights) override;
  Tensor replacedScales(const Tensor& scales) override;
  void keepName(const std::string& name) override { ports_.insert(name); }
  std::string alias(std::string_view name) override;

  // Sentences on what `part`, as it was written and read again, still tells of the model. Throws if an
  // attribute holds data that could be weights.
  std::vector<std::string> describeRemains(const Model& part) const;

 private:
  std::set<const void*> learned_;
  std::set<std::string, std::less<>> ports_;
  std::map<std::string, std::string, std::less<>> aliases_;
  uint64_t seed_;
  int64_t aliasCount_ = 0;
  int64_t replacedCount_ = 0;
};

}  // namespace opscope
