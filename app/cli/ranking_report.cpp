#include "cli/ranking_report.h"

#include <nlohmann/json.hpp>

#include "analysis/diff/wording.h"
#include "base/short_names.h"
#include "cli/origins.h"
#include "model/origin.h"

namespace opscope::cli {

Json rankingAsJson(const Ranking& ranking, const Model& a, const Model& b) {
  Json list = Json::array();
  for (const RankedLayer& layer : ranking.layers) {
    list.push_back({{"a", nameInA(layer, a)},
                    {"b", nameInB(layer, b)},
                    {"tensor", qualifiedName(a, layer.tensorA)},
                    {"gain", layer.gain},
                    {"effect", layer.effect},
                    {"own_error", layer.ownError},
                    {"from_weights", layer.fromWeights ? Json(*layer.fromWeights) : Json()},
                    {"weights", layer.weights},
                    {"cure", layer.cure.empty() ? Json() : Json(layer.cure)}});
    if (layer.a) addModule(list.back(), a, *layer.a);
  }
  return list;
}

void printRanking(const Ranking& ranking, const Model& a, bool listsAll) {
  constexpr size_t mostRows = 15;
  printLine(findingOf(ranking, a).headline.text);
  if (ranking.layers.empty()) return;
  std::vector<std::string> names;
  for (const RankedLayer& layer :
       std::span(ranking.layers)
           .first(listsAll ? ranking.layers.size() : std::min(ranking.layers.size(), mostRows)))
    names.push_back(nameInA(layer, a));
  std::vector<std::vector<std::string>> rows = {
      {"layer", hasOrigins(a) ? "module" : "", "gain", "alone", "own error", "from weights", "instead"}};
  for (const std::string& name : shortNames(names, 48)) {
    const RankedLayer& layer = ranking.layers[rows.size() - 1];
    rows.push_back({name, layer.a ? moduleLabel(a, *layer.a) : "", fmt::format("{:.1f}%", 100 * layer.gain),
                    percent(layer.effect), percent(layer.ownError),
                    layer.fromWeights ? fmt::format("{:.0f}%", 100 * *layer.fromWeights) : "-", layer.cure});
  }
  printTable(rows, 2);
  if (names.size() < ranking.layers.size())
    printLine(fmt::format("  and {} more; --all lists them", ranking.layers.size() - names.size()));
}

}  // namespace opscope::cli
