#include "window/models/marks.h"

#include <fmt/core.h>

#include <cmath>

namespace opscope::gui {
namespace {

// Indices, masks and sizes are often zero or large, and that is no fault.
Health healthOf(const Statistics& statistics, bool isSignal) {
  constexpr double largestFloat16 = 65504;
  if (statistics.nan > 0 || statistics.inf > 0) return Health::NotFinite;
  if (!isSignal) return Health::Fine;
  if (std::max(-statistics.min, statistics.max) > largestFloat16) return Health::Exploding;
  return statistics.count > 1 && statistics.zeros == statistics.count ? Health::Dead : Health::Fine;
}

}  // namespace

void Marks::add(const Document& document, const std::vector<TensorMark>& marks, bool fromGeneratedInputs) {
  fromGeneratedInputs_ = fromGeneratedInputs;
  for (const TensorMark& mark : marks) {
    const bool isSignal = isFloat(document.typeOf(mark.tensor).dtype) ||
                          !valueAt(*document.model, mark.tensor).quantization.empty();
    marks_[mark.tensor] = {mark, healthOf(mark.statistics, isSignal)};
  }
}

const Marks::Mark* Marks::find(const TensorRef& tensor) const {
  const auto found = marks_.find(tensor);
  return found == marks_.end() ? nullptr : &found->second;
}

std::vector<const Marks::Mark*> Marks::byBox(const Scene& scene) const {
  const diagram::GroupTree& tree = *scene.diagram.tree;
  std::vector<const Mark*> shown(scene.diagram.boxes.size());
  std::vector<diagram::ItemId> shownItem(shown.size(), noId);
  for (const auto& [tensor, mark] : marks_) {
    const diagram::ItemId item = tree.itemOf(tensor);
    if (item == noId || scene.diagram.boxOfItem[item] == noId) continue;
    const bool isOwnResult = tree.items[item].kind != diagram::ItemKind::Node ||
                             tree.items[item].id == valueAt(*tree.model, tensor).producer;
    if (!isOwnResult) continue;
    const diagram::BoxId box = scene.diagram.boxOfItem[item];
    if (shown[box] == nullptr ||
        std::pair(mark.health, item) > std::pair(shown[box]->health, shownItem[box])) {
      shown[box] = &mark;
      shownItem[box] = item;
    }
  }
  return shown;
}

std::string describe(const Marks::Mark& mark) {
  const Statistics& statistics = mark.summary.statistics;
  if (statistics.count == 0) return "no elements";
  if (statistics.zeros == statistics.count) return "all zero";
  std::string text =
      std::isnan(statistics.mean)
          ? "nothing finite"
          : fmt::format("{:.4g} to {:.4g}, mean {:.4g}", statistics.min, statistics.max, statistics.mean);
  if (statistics.nan > 0) text += fmt::format(", {} NaN", statistics.nan);
  if (statistics.inf > 0) text += fmt::format(", {} Inf", statistics.inf);
  if (mark.summary.deadShare > 0)
    text += fmt::format(", {:.0f}% of the channels zero", 100 * mark.summary.deadShare);
  if (mark.summary.saturatedShare >= 0.01)
    text += fmt::format(", {:.0f}% at the end of its range", 100 * mark.summary.saturatedShare);
  return text;
}

}  // namespace opscope::gui
