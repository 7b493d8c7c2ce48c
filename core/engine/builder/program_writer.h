#pragma once

#include <string>
#include <unordered_map>

#include "base/limits.h"
#include "engine/builder.h"
#include "engine/builder/known_values.h"
#include "engine/fingerprint.h"

namespace opscope {

// The state behind a Builder: appends instructions whose result types the Builder has worked out.
class ProgramWriter {
 public:
  ProgramWriter(Builder& builder, Program& program, Builder::Evaluator evaluator)
      : builder_(builder), program_(program), evaluator_(std::move(evaluator)), known_(program) {}

  bool running() const { return static_cast<bool>(evaluator_); }
  void setOrigin(StepNumber origin) { origin_ = origin; }
  const Program& program() const { return program_; }
  KnownValues& known() { return known_; }

  Value add(Primitive primitive, const Values& operands, TensorType type);
  // For results whose sizes depend on data. When running, they are computed now to learn the sizes.
  Values addDataDependent(Primitive primitive, const Values& operands, const std::vector<TensorType>& types);
  Value addConstant(const Weight& data);
  Value addScalar(DType dtype, double value);
  Value addObject(std::shared_ptr<const Object> object);
  Value addStandIn(TensorType type);  // For a value of any iteration of a loop.
  Values append(Primitive primitive, const Values& operands, std::vector<TensorType> types);

  // Notes that the model means two sizes to be equal, where the instructions do not show it.
  void expectEqual(Dim a, Dim b) {
    if (!running() && a != b) expectedEqual_.emplace_back(a, b);
  }
  const std::vector<std::pair<Dim, Dim>>& expectedEqual() const { return expectedEqual_; }

  bool isConstant(Slot slot) const { return isConstant_[slot]; }
  bool variesInLoop(Slot slot) const { return variesInLoop_[slot]; }
  const Object* object(Slot slot) const;
  std::optional<Tensor> evaluate(Value x);

  // How many more primitives the iterations of prim::Loops may come to. With none, every loop is unrolled.
  double loopAllowance = limits::primitivesInLoops;
  bool hasTracedLoops = false;

 private:
  Tensor run(Slot slot) const;

  Builder& builder_;
  Program& program_;
  Builder::Evaluator evaluator_;
  KnownValues known_;
  StepNumber origin_ = -1;
  std::vector<std::pair<Dim, Dim>> expectedEqual_;
  std::unordered_map<Slot, std::shared_ptr<const Object>> objects_;
  std::vector<bool> variesInLoop_;
  // An unrolled loop lowers its body again for each iteration. Weights, and what is derived from weights alone, are
  // added once.
  std::vector<bool> isConstant_;
  std::unordered_map<const void*, Value> weights_;
  std::unordered_map<Fingerprint, Value, Fingerprint::Hash> derivedConstants_;
};

// Checks that the shape rules share.

void requireSameType(Value a, Value b);
void requireReal(Value x);
void requireFloat(Value x);
void requireRank(Value x, int rank, std::string_view what);
// The more telling of two descriptions of one size. Throws "`what` differ" if they cannot be the same.
Dim unify(Dim a, Dim b, std::string_view what);
// min(size, cap) for a named size: a name of its own, which broadcasting knows.
Dim cappedName(Dim size, Dim cap);

}  // namespace opscope
