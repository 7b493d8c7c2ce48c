#pragma once

#include "formats/lowering/rule_table.h"
#include "formats/samediff/arguments.h"

namespace opscope::samediff {

void addElementwiseRules(RuleTable& rules);  // And reductions.
void addArrayRules(RuleTable& rules);
void addNetworkRules(RuleTable& rules);

// The attributes that no rule needs to read.
bool hasNoEffect(const Node& node, const Attribute& attribute);

// A node with its positional arguments.
struct Op {
  Builder& b;
  const NodeView& node;
  Arguments arguments;

  Value input(int index) const { return node.input(index); }
  bool is2018() const { return node.version() == version2018; }
  // An input of sizes, axes or indices, which files of 2018 store as floats.
  Value indices(int index) const;
  // That input if the node has it, else the integer arguments.
  Dims inputOrIntegers(int index) const;
  // The type that the file gives the first output, if it gives one.
  DType resultType(DType usual) const;
};

// Gives a Value or Values.
struct OpRule {
  template <std::invocable<const Op&> Lower>
  OpRule(Lower given) : lower([given](const Op& op) { return Values{given(op)}; }) {}

  std::function<Values(const Op&)> lower;
};

// Hands a rule its node's arguments by position.
Rule positional(const OpRule& rule);

}  // namespace opscope::samediff
