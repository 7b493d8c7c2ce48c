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

const Rule* RuleTable::find(const std::string& domain, const std::string& op) const {
  const auto found = rules_.find({domain, op});
  return found == rules_.end() ? nullptr : &found->second;
}

std::string RuleTable::refusal(const std::string& domain, const std::string& op) const {
  const auto found = refusals_.find({domain, op});
  return found == refusals_.end() ? "" : found->second;
}

}  // namespace opscope
