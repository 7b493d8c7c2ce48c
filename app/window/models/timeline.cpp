#include "window/models/timeline.h"

#include <QRegularExpression>
#include <algorithm>

#include "base/text.h"

namespace opscope::gui {
namespace {

using Step = Timeline::Step;
using StepTest = std::function<bool(int32_t)>;

double figureNamed(const Step& step, size_t figure) {
  // Inf is left out of the range, but is larger than any bound.
  const double largest = step.hasInf ? HUGE_VAL : std::max(-step.min, step.max);
  return std::array{step.min, step.max, largest, step.mean, step.std, step.zeros, step.time, step.error}.at(
      figure);
}

StepTest comparisonIn(const QString& word, const std::vector<Step>& steps) {
  static const QRegularExpression form("^([a-z]+)([<>]=?)([^%]+)(%?)$");
  const QStringList figures = {"min", "max", "abs", "mean", "std", "zeros", "time", "error"};
  const QRegularExpressionMatch parts = form.match(word);
  const qsizetype figure = figures.indexOf(parts.captured(1));
  bool isNumber = false;
  const double bound = parts.captured(3).toDouble(&isNumber) / (parts.captured(4).isEmpty() ? 1 : 100);
  if (figure < 0 || !isNumber) malformed("write a test as max>1e4, of {}", figures.join(", ").toStdString());
  return [&steps, figure, bound, sign = parts.captured(2)](int32_t step) {
    const double value = figureNamed(steps[step], figure);
    return (sign[0] == u'<' ? value < bound : value > bound) || (sign.size() == 2 && value == bound);
  };
}

}  // namespace

int64_t Timeline::countRun() const {
  return std::ranges::count_if(steps_, [](const Step& step) { return !std::isnan(step.zeros); });
}

void Timeline::setDocument(DocumentPtr document) {
  document_ = std::move(document);
  steps_.assign(document_ ? document_->order.size() : 0, {});
}

void Timeline::setMarks(const Marks& marks) {
  for (Step& step : steps_) step = {.time = step.time, .error = step.error};
  for (const auto& [tensor, mark] : marks.all()) {
    const int32_t index = document_->stepOf(tensor);
    if (index == noId) continue;
    Step& step = steps_[index];
    const Statistics& figures = mark.summary.statistics;
    if (std::isnan(step.zeros)) {  // Of several results, the first gives these.
      step.mean = figures.mean;
      step.std = figures.std;
      step.zeros =
          static_cast<double>(figures.zeros) / static_cast<double>(std::max<int64_t>(figures.count, 1));
    }
    step.min = std::fmin(step.min, figures.min);
    step.max = std::fmax(step.max, figures.max);
    step.hasNan = step.hasNan || figures.nan > 0;
    step.hasInf = step.hasInf || figures.inf > 0;
  }
}

std::optional<Timeline::Plot> Timeline::takeOverlay(const diagram::Overlay& overlay) {
  const bool isTime = overlay.unit == diagram::Overlay::Unit::Milliseconds;
  if (!isTime && overlay.unit != diagram::Overlay::Unit::Share) return std::nullopt;
  double Step::*figure = isTime ? &Step::time : &Step::error;
  for (Step& step : steps_) step.*figure = NAN;
  for (const diagram::Overlay::Entry& entry : overlay.entries) {
    const int32_t index = document_->stepOf(entry.node);
    if (index == noId || !entry.value) continue;
    double& value = steps_[index].*figure;
    value = isTime && !std::isnan(value) ? value + *entry.value : std::fmax(value, *entry.value);
  }
  return isTime ? Plot::Time : Plot::Error;
}

void Timeline::forgetErrors() {
  for (Step& step : steps_) step.error = NAN;
}

std::vector<int32_t> Timeline::matching(const std::string& query) const {
  static const QRegularExpression spacedSign(R"(\s*([<>]=?)\s*)");
  std::vector<StepTest> tests;
  for (const QString& word :
       QString::fromStdString(lowerCase(query)).replace(spacedSign, "\\1").split(u' ', Qt::SkipEmptyParts)) {
    if (word == "nan" || word == "inf") {
      tests.emplace_back([this, flag = word == "nan" ? &Step::hasNan : &Step::hasInf](int32_t step) {
        return steps_[step].*flag;
      });
    } else if (word == "zero" || word.contains(u'<') || word.contains(u'>')) {
      tests.push_back(comparisonIn(word == "zero" ? "zeros>=1" : word, steps_));
    } else {
      tests.emplace_back([this, part = word.toStdString()](int32_t step) {
        const NodeRef& node = document_->order[step];
        return lowerCase(fmt::format("{} {} {}", document_->nameOf(node), nodeAt(*document_->model, node).op,
                                     document_->moduleLabelOf(node)))
                   .find(part) != std::string::npos;
      });
    }
  }
  std::vector<int32_t> found;
  for (int32_t step = 0; step < std::ssize(steps_) && !tests.empty(); ++step) {
    if (std::ranges::all_of(tests, [&](const StepTest& test) { return test(step); })) found.push_back(step);
  }
  return found;
}

std::string Timeline::describe(int32_t index, Plot plot) const {
  const Step& step = steps_[index];
  const double figure =
      std::array{step.zeros, step.zeros, step.time, step.error}.at(static_cast<size_t>(plot));
  std::string text = std::isnan(figure)     ? plot <= Plot::Zeros ? "not run" : "no figure"
                     : plot == Plot::Time   ? fmt::format("{:.3g} ms", figure)
                     : plot != Plot::Range  ? fmt::format("{:.3g}%", 100 * figure)
                     : std::isnan(step.min) ? "nothing finite"
                                            : fmt::format("{:.4g} to {:.4g}", step.min, step.max);
  text += step.hasNan ? ", NaN" : step.hasInf ? ", Inf" : "";
  return fmt::format("{} of {}: {}, {}", index + 1, steps_.size(),
                     printable(document_->nameOf(document_->order[index]), 60), text);
}

}  // namespace opscope::gui
