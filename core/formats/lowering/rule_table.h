#pragma once

#include <concepts>
#include <functional>
#include <map>
#include <string>

#include "formats/lowering/node_view.h"

namespace opscope {

// Turns one op of one format into primitives, and returns its outputs in order, or its only one as a Value.
// It may return fewer than the node has, or a false Value, for outputs that it cannot give: only asking for
// those fails. It throws `unsupported` for what it does not implement. It never guesses, and never names a
// device.
class Rule {
 public:
  template <std::invocable<Builder&, const NodeView&> Lower>
  Rule(Lower lower) {
    if constexpr (std::is_empty_v<Lower>) {
      *this = Rule(+lower);  // As plain functions, hundreds of lambdas share two instantiations.
    } else {
      lower_ = [lower = std::move(lower)](Builder& b, const NodeView& node) {
        return Values{lower(b, node)};
      };
    }
  }

  Values operator()(Builder& b, const NodeView& node) const { return lower_(b, node); }

 private:
  std::function<Values(Builder&, const NodeView&)> lower_;
};

// "Relu", or {"Add", "AddV2"}.
struct OpNames {
  OpNames(const char* name);
  OpNames(std::string name);
  OpNames(std::initializer_list<const char*> names);

  std::vector<std::string> names;
};

class RuleTable {
 public:
  explicit RuleTable(AttributeTest hasNoEffect = nullptr) : hasNoEffect_(hasNoEffect) {}

  void add(const OpNames& ops, const Rule& rule) { add("", ops, rule); }
  void add(const std::string& domain, const OpNames& ops, const Rule& rule);
  // Gives the reason why an op has no rule: "it computes a gradient".
  void refuse(const OpNames& ops, const std::string& reason) { refuse("", ops, reason); }
  void refuse(const std::string& domain, const OpNames& ops, const std::string& reason);
  // Puts an adaptor around every rule that has been added.
  void adaptAll(Rule (*adaptor)(const Rule&));
  // Leaves the ops whose names start with `prefix` to a table that is built only if a model has one.
  void defer(const std::string& prefix, const RuleTable& (*table)());

  const Rule* find(const std::string& domain, const std::string& op) const;
  std::string refusal(const std::string& domain, const std::string& op) const;  // Empty if none was given.
  // Tells the attributes that no rule of the format needs to read. May be null.
  AttributeTest hasNoEffect() const { return hasNoEffect_; }

 private:
  const RuleTable& tableFor(const std::string& op) const;

  AttributeTest hasNoEffect_;
  std::map<std::string, const RuleTable& (*)()> deferred_;
  std::map<std::pair<std::string, std::string>, Rule> rules_;
  std::map<std::pair<std::string, std::string>, std::string> refusals_;
};

}  // namespace opscope
