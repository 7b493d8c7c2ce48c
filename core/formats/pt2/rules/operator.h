#pragma once

#include "formats/lowering/rule_table.h"

namespace opscope::pt2 {

// One node as its rule sees it. Arguments go by the names of PyTorch's declarations, and each may be a
// literal, a computed number or a tensor. One that the file leaves out has its declared default.
class Operator {
 public:
  Operator(Builder& builder, const NodeView& view) : b(builder), node(view) {}

  Builder& b;
  const NodeView& node;

  std::string_view name() const;              // Without the underscore of one that works in place.
  bool has(std::string_view argument) const;  // In the file, and not None.
  bool isTensor(std::string_view argument) const { return position(argument) != noId; }

  Value self() const;  // The first tensor, which is called "self" or "input".
  Value tensor(std::string_view argument) const;
  Value optionalTensor(std::string_view argument) const;
  Values tensors(std::string_view argument) const;  // A false Value for each None.
  // A tensor or a number, in that type.
  Value operand(std::string_view argument, DType dtype) const;
  // The type in which PyTorch combines them. Numbers and tensors of rank 0 count only if they are of a higher
  // class: bool, integer or float.
  DType commonType(std::initializer_list<std::string_view> arguments) const;

  Dim size(std::string_view argument) const;
  Dims sizes(std::string_view argument) const;
  int64_t integer(std::string_view argument) const { return size(argument).value(); }
  Ints ints(std::string_view argument) const { return toInts(sizes(argument)); }
  Ints intsFor(std::string_view argument, size_t axes) const;  // One number stands for every axis.
  double number(std::string_view argument) const;
  bool flag(std::string_view argument) const { return number(argument) != 0; }
  void ignore(std::string_view argument) const;

  // As the file declares it, which settles promotion, `dtype` arguments and autocast.
  DType resultType() const;
  Value asResult(Value x) const { return b.cast(x, resultType()); }
  // Uniform in [0, 1) or normal, with a note that PyTorch draws other numbers.
  Value random(Distribution distribution, const Dims& shape) const;

 private:
  int position(std::string_view argument) const;
  DType literalType(std::string_view argument) const;
};

// Takes rules over an Operator. Each also serves the op's form that works in place.
class AtenRules {
 public:
  using One = std::function<Value(const Operator&)>;
  using Many = std::function<Values(const Operator&)>;

  AtenRules(RuleTable& table, std::string domain) : table_(table), domain_(std::move(domain)) {}

  AtenRules in(std::string domain) const { return {table_, std::move(domain)}; }
  void add(const OpNames& ops, Value (*rule)(const Operator&)) const;
  void add(const OpNames& ops, Values (*rule)(const Operator&)) const;
  void addClosure(const OpNames& ops, const One& rule) const;

 private:
  void addMany(const OpNames& ops, const Many& rule) const;

  RuleTable& table_;
  std::string domain_;
};

// PyTorch lets axes 0 and -1 stand on a tensor of rank 0.
Value atLeastVector(Value x);

}  // namespace opscope::pt2
