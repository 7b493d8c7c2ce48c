#pragma once

#include <optional>
#include <string>

#include "analysis/diff/metrics.h"

namespace opscope {

// How far an output is from A's, whole and part by part.
struct OutputError {
  struct Part {
    double error = 0;   // As a share of that part's signal.
    double weight = 1;  // One slice may stray further than the whole.
    std::string where;  // "the 6 smaller slices of axis 2"
  };
  struct Logits {
    double sameTop = 1;     // The share of rows whose largest element is at the same place.
    double divergence = 0;  // Kullback-Leibler, of B's softmax from A's, in nats for a row.
  };

  bool isLabel = false;
  double whole = 0;               // For labels, the share that changed.
  std::optional<Part> worstPart;  // Only if it is worse than the whole.
  std::optional<Logits> logits;

  // What the bound is held against.
  double worst() const { return worstPart ? worstPart->error * worstPart->weight : whole; }
};

// The tensors have one shape, and `figures` are theirs. In less than full precision, the smallest of a set of
// probabilities are lost by design, and are no part of their own.
OutputError measureOutput(const Tensor& a, const Tensor& b, const Difference& figures, bool isLabel,
                          Precision precision);

// Nothing unless the name or the shape suggests that the last axis holds the scores of classes.
std::optional<OutputError::Logits> compareAsLogits(const std::string& name, const Tensor& a, const Tensor& b);

}  // namespace opscope
