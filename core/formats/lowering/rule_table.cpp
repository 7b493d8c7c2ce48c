#include "formats/lowering/rule_table.h"

#include <cassert>

namespace opscope {

void RuleTable::add(const std::string& domain, const std::string& op, Rule rule) {
  [[maybe_unused]] const bool added = rules_.emplace(std::pair(domain, op), std::move(rule)).second;
  assert(added && "an op has one rule");
}

void RuleTable::refuse(const std::string& domain, const std::string& op, const std::string& reason) {
  refusals_[{domain, op}] = reason;
}

void RuleTable::defer(const std::string& prefix, const RuleTable& (*table)()) { deferred_[prefix] = table; }

const RuleTable& RuleTable::tableFor(const std::string& op) const {
  for (const auto& [prefix, table] : deferred_) {
    if (op.starts_with(prefix)) return table();
  }
  return *this;
}

const Rule* RuleTable::find(const std::string& domain, const std::string& op) const {
  const auto& rules = tableFor(op).rules_;
  const auto found = rules.find({domain, op});
  return found == rules.end() ? nullptr : &found->second;
}

std::string RuleTable::refusal(const std::string& domain, const std::string& op) const {
  const auto& refusals = tableFor(op).refusals_;
  const auto found = refusals.find({domain, op});
  return found == refusals.end() ? "" : found->second;
}

}  // namespace opscope
