#pragma once

#include "runner/session.h"

// Why one element has its value: the elements of its node's inputs that made it.
namespace opscope {

struct ValueOrigin {
  struct Source {
    TensorRef tensor;
    Ints index;
    int64_t flatIndex = 0;
    double value = 0;
    bool isStored = false;     // A weight, or computed from weights alone.
    bool isReachable = false;  // False in another iteration than the session's.
  };
  struct Term {
    std::vector<Source> sources;
    std::optional<double> product;  // For a term of a sum of products, its value.
  };

  Ints index;
  double value = 0;
  std::optional<NodeRef> node;  // Nothing for what is stored or fed.
  std::vector<Term> terms;      // NaN and Inf first, then those that weigh most.
  int64_t termCount = 0;        // Of the node's sum or window, of which `terms` has the first few.
  bool isRough = false;         // Each is only the most suspect of a region that holds the true ones.

  // Where to go on: the first source that is not finite, or depends on an input, or else the first.
  std::optional<Source> mainSource() const;
};

ValueOrigin explainValue(Session& session, const TensorRef& tensor, int64_t flatIndex, const Task& task);

}  // namespace opscope
