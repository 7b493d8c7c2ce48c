#include "window/panels/notices.h"

#include <QAction>
#include <QHBoxLayout>
#include <QLabel>
#include <QProgressBar>
#include <QTimer>
#include <QToolButton>

#include "window/controls/plain_text.h"
#include "window/models/job.h"
#include "window/panels/icons.h"

namespace opscope::gui {
namespace {

constexpr size_t longestLine = 300;

QToolButton* closeButton(const QString& text, QWidget* owner, const std::function<void()>& act) {
  auto* action = new QAction(icon(Icon::Close), text, owner);
  QObject::connect(action, &QAction::triggered, owner, act);
  return buttonFor(action);
}

}  // namespace

MessageBar::MessageBar(const char* styleName, QWidget* parent)
    : QFrame(parent), text_(readoutLabel("message")) {
  setObjectName(styleName);
  text_->setWordWrap(true);
  auto* layout = new QHBoxLayout(this);
  layout->setContentsMargins(14, 3, 6, 3);
  layout->addWidget(text_, 1);
  layout->addWidget(closeButton(tr("Dismiss (Esc)"), this, [this] { hide(); }));
  hide();
}

void MessageBar::addButton(const QString& text, const char* name, const std::function<void()>& act) {
  auto* button = new QToolButton;
  button->setObjectName(name);
  button->setProperty("link", true);
  button->setText(text);
  connect(button, &QToolButton::clicked, this, act);
  static_cast<QHBoxLayout*>(layout())->insertWidget(layout()->count() - 1, button);
}

void MessageBar::showHeadline(const std::string& text) {
  text_->setWordWrap(false);
  text_->setText(shown(text, longestLine));
  setToolTip(plainToolTip(text_->text()));
  show();
}

void MessageBar::showMessage(const QString& message) {
  text_->setText(message);
  show();
}

void MessageBar::showLines(const std::vector<std::string>& lines) {
  constexpr int mostLines = 6;
  QStringList all;
  text_->setWordWrap(true);
  for (const std::string& line : lines) all << shown(line, longestLine);
  setToolTip(all.size() > mostLines ? plainToolTip(all.join(u'\n')) : QString());
  if (all.size() > mostLines) all = all.first(mostLines - 1) << tr("Hover here for the rest.");
  text_->setText(all.join(u'\n'));
  setVisible(!all.empty());
}

// Lines are few here, so details follow their headline for as long as they fit.
void MessageBar::showFindings(const std::vector<Finding>& findings) {
  std::vector<std::string> lines;
  for (const Finding& finding : findings) {
    lines.push_back(finding.headline.text);
    const char* separator = finding.headline.text.ends_with(':') ? " " : ": ";
    for (const Statement& detail : finding.details) {
      if (lines.back().size() + 2 + detail.text.size() > longestLine) {
        lines.push_back(detail.text);
      } else {
        lines.back().append(detail.isConnective ? " " : separator).append(detail.text);
      }
      separator = detail.isConnective ? " " : "; ";
    }
  }
  showLines(lines);
}

ActivityBar::ActivityBar(QWidget* parent)
    : QStatusBar(parent),
      summary_(plainLabel({}, "faint")),
      activity_(new QWidget),
      stage_(plainLabel({}, "faint")),
      progress_(new QProgressBar),
      delay_(new QTimer(this)) {
  setSizeGripEnabled(false);
  setFixedHeight(fontMetrics().height() + 12);
  summary_->setIndent(8);
  summary_->setMinimumWidth(1);
  addWidget(summary_, 1);
  progress_->setTextVisible(false);
  progress_->setFixedSize(140, 4);
  auto* row = new QHBoxLayout(activity_);
  row->setContentsMargins(0, 0, 4, 0);
  row->addWidget(stage_);
  row->addWidget(progress_);
  row->addWidget(closeButton(tr("Cancel (Esc)"), this, [this] { Q_EMIT cancelRequested(); }));
  addPermanentWidget(activity_);
  activity_->hide();
  delay_->setSingleShot(true);
  delay_->setInterval(200);
  connect(delay_, &QTimer::timeout, activity_, &QWidget::show);
}

void ActivityBar::watch(Job& job) {
  jobs_.push_back(&job);
  connect(&job, &Job::busyChanged, this, [this] {
    if (busy()) return delay_->start();
    delay_->stop();
    activity_->hide();
  });
  connect(&job, &Job::progressed, this, [this](const QString& stage, double fraction) {
    stage_->setText(stage + u'…');
    progress_->setMaximum(fraction < 0 ? 0 : 100);
    progress_->setValue(static_cast<int>(fraction * 100));
  });
}

bool ActivityBar::busy() const {
  return std::any_of(jobs_.begin(), jobs_.end(), [](const Job* job) { return job->busy(); });
}

void ActivityBar::cancelAll() {
  for (Job* job : jobs_) job->cancel();
}

void ActivityBar::setSummary(const QString& text) { summary_->setText(text); }

}  // namespace opscope::gui
