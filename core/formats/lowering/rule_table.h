#pragma once

#include <functional>
#include <map>
#include <string>

#include "formats/lowering/node_view.h"

namespace opscope {

// Turns one op of one format into primitives, and returns its outputs in order. It may return fewer than
// the node has, or a false Value, for outputs that it cannot give: only asking for those fails. It throws
// `unsupported` for what it does not implement. It never guesses, and never names a device.
using Rule = std::function<Values(Builder&, const NodeView&)>;

class RuleTable {
 public:
  void add(const std::string& op, Rule rule) { add("", op, std::move(rule)); }
  void add(const std::string& domain, const std::string& op, Rule rule);
  // Gives the reason why an op has no rule: "it computes a gradient".
  void refuse(const std::string& op, const std::string& reason) { refuse("", op, reason); }
  void refuse(const std::string& domain, const std::string& op, const std::string& reason);
  // Leaves the ops whose names start with `prefix` to a table that is built only if a model has one.
  void defer(const std::string& prefix, const RuleTable& (*table)());

  const Rule* find(const std::string& domain, const std::string& op) const;
  std::string refusal(const std::string& domain, const std::string& op) const;  // Empty if none was given.

 private:
  const RuleTable& tableFor(const std::string& op) const;

  std::map<std::string, const RuleTable& (*)()> deferred_;
  std::map<std::pair<std::string, std::string>, Rule> rules_;
  std::map<std::pair<std::string, std::string>, std::string> refusals_;
};

}  // namespace opscope
