#pragma once

#include <fmt/core.h>

#include "analysis/nan/nan_hunt.h"

// The parts of `nan`'s words that serve graphs and bare weights alike.
namespace opscope {

std::string amountOf(const NanOrigin& origin);  // "3 NaN in 256 elements"

template <class Item, class Describe>
void appendList(std::vector<Finding>& findings, const std::string& title, const std::vector<Item>& items,
                Describe describeItem, size_t mostListed = 10) {
  if (items.empty()) return;
  std::vector<Statement>& details = findings.emplace_back(Finding{{title}}).details;
  for (size_t i = 0; i < std::min(items.size(), mostListed); ++i) details.push_back(describeItem(items[i]));
  if (items.size() > mostListed) details.push_back({fmt::format("and {} more", items.size() - mostListed)});
}

void appendNearLimit(std::vector<Finding>& findings, const NanReport& report, const Model& model);

}  // namespace opscope
