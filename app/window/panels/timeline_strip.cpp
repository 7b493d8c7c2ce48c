#include "window/panels/timeline_strip.h"

#include <QHelpEvent>
#include <QPainter>
#include <QToolTip>
#include <algorithm>

#include "analysis/tensor_pictures.h"
#include "paint/painter_surface.h"
#include "window/controls/plain_text.h"
#include "window/models/job.h"

namespace opscope::gui {
namespace {

using Plot = Timeline::Plot;

// The ends of a step's bar. Ranges and errors span many powers of ten, so they go by their logarithm.
std::pair<double, double> barOf(const Timeline::Step& step, Plot plot) {
  static constexpr double tallest = 1e8;  // Or a mask's -3e38 would flatten all the rest.
  const auto level = [](double value) {
    return std::copysign(std::log10(1 + std::min(std::abs(value), tallest)), value);
  };
  constexpr double faintestError = 1e-7;
  switch (plot) {
    case Plot::Range: return {level(step.min), level(step.max)};
    case Plot::Zeros: return {0, step.zeros};
    case Plot::Time: return {0, step.time};
    default: return {0, level(std::min(step.error, 10.0) / faintestError)};
  }
}

}  // namespace

TimelineStrip::TimelineStrip(const Timeline& timeline, QWidget* parent)
    : QWidget(parent), timeline_(timeline) {
  setObjectName("timeline");
  setAccessibleName(tr("Timeline"));
  setFocusPolicy(Qt::StrongFocus);
  setFixedHeight(34);
  setMinimumWidth(120);
}

void TimelineStrip::setPlot(Plot plot) {
  plot_ = plot;
  drawn_ = {};
  update();
}

void TimelineStrip::setMatches(std::optional<std::vector<int32_t>> matches) {
  matches_ = std::move(matches);
  setPlot(plot_);
}

void TimelineStrip::setCurrent(int32_t step) {
  current_ = step;
  update();
}

void TimelineStrip::stepBy(int steps) {
  const auto count = static_cast<int32_t>(matches_ ? matches_->size() : timeline_.steps().size());
  if (count == 0) return;
  int32_t from = current_;
  if (matches_) {
    from = static_cast<int32_t>(std::ranges::lower_bound(*matches_, current_) - matches_->begin());
    if (steps > 0 && (from == count || (*matches_)[from] != current_)) --from;
  }
  const int32_t to = std::clamp(from + steps, 0, count - 1);
  Q_EMIT chosen(matches_ ? (*matches_)[to] : to);
}

int32_t TimelineStrip::stepAt(double x) const {
  const auto count = static_cast<double>(timeline_.steps().size());
  return count == 0 ? noId : static_cast<int32_t>(std::clamp(x / width() * count, 0.0, count - 1));
}

void TimelineStrip::drawPlot() {
  drawn_ = QPixmap(size() * devicePixelRatio());
  drawn_.setDevicePixelRatio(devicePixelRatio());
  drawn_.fill(palette().color(QPalette::Base));
  QPainter painter(&drawn_);
  const std::vector<Timeline::Step>& steps = timeline_.steps();
  double lowest = 0, highest = plot_ == Plot::Zeros ? 1 : 1e-30;
  for (const Timeline::Step& step : steps) {
    lowest = std::fmin(lowest, barOf(step, plot_).first);
    highest = std::fmax(highest, barOf(step, plot_).second);
  }
  constexpr double matchHeight = 4;
  const double tall = height() - matchHeight - 2;
  const int64_t count = std::ssize(steps), bars = std::min<int64_t>(count, drawn_.width());
  const double pitch = width() / static_cast<double>(std::max<int64_t>(bars, 1));
  const auto barAt = [&](int64_t bar, double top, double bottom) {
    return QRectF(pitch * static_cast<double>(bar), top, pitch > 3 ? pitch - 1 : pitch,
                  std::max(bottom - top, 1.0));
  };
  const auto heightOf = [&](double value) { return 1 + tall * (highest - value) / (highest - lowest); };
  for (int64_t bar = 0; bar < bars; ++bar) {
    double low = NAN, high = NAN;
    bool hasNan = false, hasInf = false;
    for (int64_t i = (bar * count + bars - 1) / bars; i < ((bar + 1) * count + bars - 1) / bars; ++i) {
      low = std::fmin(low, barOf(steps[i], plot_).first);
      high = std::fmax(high, barOf(steps[i], plot_).second);
      hasNan = hasNan || steps[i].hasNan;
      hasInf = hasInf || steps[i].hasInf;
    }
    if (plot_ == Plot::Range && (hasNan || hasInf)) {
      painter.fillRect(barAt(bar, 1, 1 + tall), paint::toQt(hasNan ? nanColour : infinityColour));
    } else {
      std::isnan(high) ? painter.fillRect(barAt(bar, heightOf(0) - 1, 0), palette().mid())
                       : painter.fillRect(barAt(bar, heightOf(high), heightOf(low)), palette().highlight());
    }
  }
  for (const int32_t match : matches_.value_or(std::vector<int32_t>())) {
    const QRectF tick = barAt(match * bars / count, height() - matchHeight, height());
    painter.fillRect(tick.adjusted(0, 0, std::max(2 - tick.width(), 0.0), 0), QColor(0xe8602c));
  }
}

void TimelineStrip::paintEvent(QPaintEvent* /*event*/) {
  if (drawn_.isNull()) drawPlot();
  QPainter painter(this);
  painter.drawPixmap(0, 0, drawn_);
  if (current_ == noId) return;
  const double x = (current_ + 0.5) * width() / static_cast<double>(timeline_.steps().size());
  painter.fillRect(QRectF(x - 1, 0, 2, height()), palette().text());
}

bool TimelineStrip::event(QEvent* event) {
  if (event->type() == QEvent::Resize || event->type() == QEvent::PaletteChange ||
      event->type() == QEvent::StyleChange)
    drawn_ = {};
  if (event->type() != QEvent::ToolTip || timeline_.steps().empty()) return QWidget::event(event);
  const auto* help = static_cast<QHelpEvent*>(event);
  QToolTip::showText(help->globalPos(),
                     plainToolTip(shown(timeline_.describe(stepAt(help->pos().x()), plot_))), this);
  return true;
}

void TimelineStrip::mouseMoveEvent(QMouseEvent* event) {
  if (const int32_t step = stepAt(event->position().x()); step != noId && step != current_)
    Q_EMIT scrubbed(step);
}

void TimelineStrip::mouseReleaseEvent(QMouseEvent* event) {
  if (const int32_t step = stepAt(event->position().x()); step != noId) Q_EMIT chosen(step);
}

void TimelineStrip::keyPressEvent(QKeyEvent* event) {
  const int all = static_cast<int>(timeline_.steps().size());
  switch (event->key()) {
    case Qt::Key_Left: return stepBy(-1);
    case Qt::Key_Right: return stepBy(1);
    case Qt::Key_Home: return stepBy(-all);
    case Qt::Key_End: return stepBy(all);
    default: QWidget::keyPressEvent(event);
  }
}

}  // namespace opscope::gui
