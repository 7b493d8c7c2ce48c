#pragma once

#include <memory>
#include <span>

#include "engine/primitives.h"

namespace opscope::cpu {

// A float32 MatMul or Conv that oneDNN has compiled for one set of shapes, none of them empty.
class DnnGemm {
 public:
  // Compiled products are cached. Null where oneDNN has nothing better than its reference loops. With
  // `packsWeights`, it reads its second operand in an order of its own choice; a Conv always does.
  static std::shared_ptr<const DnnGemm> find(const Primitive& primitive, const Ints& x, const Ints& weights,
                                             const Ints& result, bool packsWeights);

  virtual ~DnnGemm() = default;

  // The second operand in the form that `run` takes.
  virtual Tensor pack(const Tensor& weights) const = 0;
  virtual void run(const Tensor& x, const Tensor& packed, Tensor& result) const = 0;
};

}  // namespace opscope::cpu
