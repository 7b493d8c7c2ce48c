#include "formats/lowering/rule_table.h"

#include <cassert>

namespace opscope {

OpNames::OpNames(const char* name) : names(1, name) {}
OpNames::OpNames(std::string name) : names{std::move(name)} {}
OpNames::OpNames(std::initializer_list<const char*> names) : names(names.begin(), names.end()) {}

void RuleTable::add(const std::string& domain, const OpNames& ops, const Rule& rule) {
  for (const std::string& op : ops.names) {
    [[maybe_unused]] const bool added = rules_.emplace(std::pair(domain, op), rule).second;
    assert(added && "an op has one rule");
  }
}

void RuleTable::refuse(const std::string& domain, const OpNames& ops, const std::string& reason) {
  for (const std::string& op : ops.names) refusals_[{domain, op}] = reason;
}

void RuleTable::adaptAll(Rule (*adaptor)(const Rule&)) {
  for (auto& [op, rule] : rules_) rule = adaptor(rule);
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
