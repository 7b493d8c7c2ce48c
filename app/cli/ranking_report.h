#pragma once

#include "analysis/repair/ranking.h"
#include "cli/output.h"

namespace opscope::cli {

Json rankingAsJson(const Ranking& ranking, const Model& a, const Model& b);
void printRanking(const Ranking& ranking, const Model& a, bool listsAll);

}  // namespace opscope::cli
