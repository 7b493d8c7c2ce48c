#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <set>

#include "formats/formats.h"
#include "formats/lowering/rule_table.h"
#include "model/catalog.h"

// What the formats' tests of their rules share.
namespace opscope::test {

// Names each test of a suite after its case, so that --gtest_filter can pick it.
inline std::string nameOfCase(const testing::TestParamInfo<std::string>& info) {
  std::string name = info.param;
  std::ranges::replace_if(
      name, [](unsigned char letter) { return std::isalnum(letter) == 0; }, '_');
  return name;
}

template <class Map>
std::vector<std::string> keysOf(const Map& cases) {
  std::vector<std::string> keys;
  keys.reserve(cases.size());
  for (const auto& entry : cases) keys.push_back(entry.first);
  return keys;
}

// The ops that a format's cases use.
class OpCoverage {
 public:
  void add(const std::string& domain, const std::string& op) { ops_.emplace(domain, op); }
  void add(const Model& model) {
    for (const Graph& graph : model.graphs) {
      for (const Node& node : graph.nodes) add(node.domain, node.op);
    }
  }

  std::set<std::string> rulesWithoutCase(const std::string& formatId) const {
    std::set<std::string> missing;
    for (const OpSchema& op : Catalog::shipped(formatId)->ops()) {
      if (formatById(formatId).rules().find(op.domain, op.name) != nullptr &&
          !ops_.contains({op.domain, op.name}))
        missing.insert(op.domain.empty() ? op.name : op.domain + "." + op.name);
    }
    return missing;
  }

 private:
  std::set<std::pair<std::string, std::string>> ops_;
};

}  // namespace opscope::test
