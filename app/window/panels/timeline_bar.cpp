#include "window/panels/timeline_bar.h"

#include <QAction>
#include <QComboBox>
#include <QGridLayout>
#include <QLabel>
#include <QLineEdit>
#include <QToolButton>

#include "window/controls/plain_text.h"
#include "window/panels/icons.h"
#include "window/panels/timeline_strip.h"

namespace opscope::gui {

TimelineBar::TimelineBar(GraphState& state, RunState& run, QWidget* parent)
    : QWidget(parent),
      state_(state),
      strip_(new TimelineStrip(timeline_)),
      plot_(new QComboBox),
      query_(new QLineEdit),
      readout_(readoutLabel("timelineReadout")) {
  plot_->setObjectName("timelinePlot");
  plot_->setAccessibleName(tr("What the timeline plots"));
  plot_->addItems({tr("Range"), tr("Zeros"), tr("Time"), tr("Error")});
  query_->setObjectName("timelineFilter");
  query_->setAccessibleName(tr("Filter of the timeline"));
  query_->setPlaceholderText("nan, max>1e4, conv");
  query_->setFixedWidth(150);
  auto* runAll = new QAction(tr("Run all"), this);
  runAll->setToolTip(tr("Compute every node (Ctrl+Shift+R)"));
  auto* fold = new QAction(icon(Icon::Close), tr("Fold (Ctrl+J)"), this);
  auto* grid = new QGridLayout(this);
  grid->setContentsMargins(8, 4, 4, 0);
  grid->setVerticalSpacing(0);
  grid->addWidget(plot_, 0, 0, 2, 1);
  grid->addWidget(strip_, 0, 1);
  grid->addWidget(readout_, 1, 1);
  grid->addWidget(query_, 0, 2, 2, 1);
  grid->addWidget(buttonFor(runAll), 0, 3, 2, 1);
  grid->addWidget(buttonFor(fold), 0, 4, 2, 1);
  grid->setColumnStretch(1, 1);
  setFocusProxy(strip_);

  connect(runAll, &QAction::triggered, &run, &RunState::runAll);
  connect(fold, &QAction::triggered, this, &TimelineBar::foldRequested);
  connect(plot_, &QComboBox::activated, this, &TimelineBar::pickPlot);
  connect(query_, &QLineEdit::textChanged, this, [this] {
    strip_->setCurrent(noId);  // So that Enter goes to the first.
    filter();
  });
  connect(query_, &QLineEdit::returnPressed, this, [this] { strip_->stepBy(1); });
  connect(strip_, &TimelineStrip::scrubbed, this,
          [this](int32_t step) { state_.glanceAt(state_.document()->order[step]); });
  connect(strip_, &TimelineStrip::chosen, this, [this](int32_t step) {
    strip_->setCurrent(step);
    state_.reveal(state_.document()->order[step]);
  });
  connect(&state, &GraphState::documentChanged, this, [this] {
    timeline_.setDocument(state_.document());
    strip_->setCurrent(noId);
    plot_->setCurrentIndex(static_cast<int>(Timeline::Plot::Range));
    filter();
  });
  connect(&state, &GraphState::marksChanged, this, [this] {
    timeline_.setMarks(state_.marks());
    filter();
  });
  connect(&run, &RunState::invalidated, this, [this] {
    timeline_.forgetErrors();
    if (plot() == Timeline::Plot::Error) plot_->setCurrentIndex(static_cast<int>(Timeline::Plot::Range));
    filter();
  });
  connect(&state, &GraphState::overlayChanged, this, [this] {
    if (const auto taken = state_.overlay() ? timeline_.takeOverlay(*state_.overlay()) : std::nullopt)
      plot_->setCurrentIndex(static_cast<int>(*taken));
    filter();
  });
  connect(&state, &GraphState::selectionChanged, this, [this] {
    const std::vector<Target>& selection = state_.selection();
    strip_->setCurrent(selection.empty() ? noId : state_.document()->stepOf(selection.back()));
    showReadout();
  });
}

Timeline::Plot TimelineBar::plot() const { return static_cast<Timeline::Plot>(plot_->currentIndex()); }

void TimelineBar::startFilter() {
  query_->setFocus();
  query_->selectAll();
}

void TimelineBar::pickPlot() {
  const auto isTimed = [](const Timeline::Step& step) { return !std::isnan(step.time); };
  if (plot() == Timeline::Plot::Time && std::ranges::none_of(timeline_.steps(), isTimed))
    Q_EMIT timesWanted();
  filter();
}

void TimelineBar::filter() {
  std::optional<std::vector<int32_t>> matches;
  filterNote_.clear();
  try {
    if (!query_->text().trimmed().isEmpty()) matches = timeline_.matching(query_->text().toStdString());
  } catch (const Error& error) {
    matches.emplace();
    filterNote_ = shown(error.what());
  }
  if (matches && filterNote_.isEmpty()) {
    // That nothing matches says little of nodes that have not run.
    const int64_t unrun = std::ssize(timeline_.steps()) - timeline_.countRun();
    filterNote_ = tr("%1 match").arg(matches->size()) + (unrun > 0 ? tr("; %1 have not run").arg(unrun) : "");
  }
  strip_->setMatches(std::move(matches));
  strip_->setPlot(plot());
  showReadout();
}

void TimelineBar::showReadout() {
  const std::vector<Target>& selection = state_.selection();
  const int32_t step = selection.empty() ? noId : state_.document()->stepOf(selection.back());
  QStringList parts;
  if (!filterNote_.isEmpty()) parts << filterNote_;
  if (step != noId && step < std::ssize(timeline_.steps())) parts << shown(timeline_.describe(step, plot()));
  if (parts.empty())
    parts << tr("%1 of %2 nodes have run").arg(timeline_.countRun()).arg(timeline_.steps().size());
  readout_->setText(parts.join(" · "));
}

}  // namespace opscope::gui
