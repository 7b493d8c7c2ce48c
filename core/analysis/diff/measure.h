#pragma once

#include "analysis/diff/judge.h"
#include "analysis/sources/engine_source.h"

namespace opscope {

// The second stage: runs the models and takes the figures of each pair.
class Measurer {
 public:
  Measurer(EngineSource& a, TensorSource& b, const Pairing& pairing, const Policy& policy, const Task& task);

  // One pass over both models, with A run on B's values as well as on its own.
  void measurePairs();
  // Puts the own error of each of these pairs into a run of A, and sees what becomes of the probes.
  void tryOut(const std::vector<size_t>& pairs, const std::vector<Assessment>& assessments);

  Measurements result;
  std::vector<std::string> notes;

 private:
  void plan();
  void chooseProbes();
  Rounded roundedBefore(size_t index) const;
  OwnError measureOwn(size_t index, const OrderedTensor& ofA, const Tensor& ofB,
                      const Difference* known) const;
  bool isComputedAlike(size_t index) const;
  void measurePair(size_t index, EngineSource::Replay& replay, const OrderedTensor& ofB);
  void handOn(size_t index, EngineSource::Replay& replay, const OrderedTensor& ofB);
  OrderedTensor takeFromB(const TensorReader& reader, size_t pair) const;

  EngineSource& a_;
  TensorSource& b_;
  const Pairing& pairing_;
  const Policy& policy_;
  const Task& task_;
  std::vector<std::optional<size_t>> leader_;  // By tensor of A: the pair whose values stand in for it.
  std::vector<size_t> partnerOfB_;  // The earliest tensor of A that each is paired with, or SIZE_MAX.
  std::map<size_t, std::string> outputNames_;  // By pair.
  std::vector<bool> disagrees_;                // By pair.
};

// A's values, moved as far as B's are from what A makes of B's inputs. All three lie alike.
Tensor withOwnError(const Tensor& ofA, const Tensor& onInputsOfB, const Tensor& ofB, bool isLabel);

}  // namespace opscope
