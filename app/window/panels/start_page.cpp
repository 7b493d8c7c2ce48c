#include "window/panels/start_page.h"

#include <QApplication>
#include <QDir>
#include <QLabel>
#include <QPushButton>
#include <QVBoxLayout>

#include "base/files.h"
#include "formats/formats.h"
#include "window/appearance.h"
#include "window/controls/plain_text.h"
#include "window/models/job.h"
#include "window/panels/lists.h"

namespace opscope::gui {
namespace {

constexpr int mostRecentFiles = 8;

QWidget* makeTitle() {
  auto* title = new QWidget;
  auto* logo = new QLabel;
  logo->setPixmap(QApplication::windowIcon().pixmap(56));
  auto* layout = new QGridLayout(title);
  layout->setContentsMargins({});
  layout->setHorizontalSpacing(16);
  layout->setVerticalSpacing(0);
  layout->addWidget(logo, 0, 0, 2, 1);
  layout->addWidget(plainLabel("opscope", "title"), 0, 1);
  layout->addWidget(plainLabel(QObject::tr("Draw a model, run any node, see its tensor."), "faint"), 1, 1,
                    Qt::AlignTop);
  layout->setColumnStretch(1, 1);
  return title;
}

}  // namespace

QStringList recentFiles() { return settings().value("recentFiles").toStringList(); }

void rememberFile(const QString& path) {
  if (isSample(path.toStdString())) return;
  QStringList paths = recentFiles();
  paths.removeAll(path);
  paths.prepend(path);
  settings().setValue("recentFiles", paths.mid(0, mostRecentFiles));
}

QString samplePath(Sample which) {
  constexpr std::array names{"sample.pbtxt", "sample-with-nan.pbtxt", "sample-converted.pbtxt"};
  const std::string folder =
      installedPath(which == Sample::Sound ? "share/opscope/resources/" : "share/opscope/samples/");
  return QDir::cleanPath(QString::fromStdString(folder + "/" + names.at(static_cast<size_t>(which))));
}

bool isSample(const std::string& path) {
  return std::ranges::any_of(std::array{Sample::Sound, Sample::WithNan, Sample::Converted},
                             [&](Sample which) { return samplePath(which).toStdString() == path; });
}

StartPage::StartPage(QWidget* parent)
    : QWidget(parent), recentHeading_(plainLabel(tr("Recent"), "heading")), recent_(new LazyList(2)) {
  auto* open = new QPushButton(tr("Open a model…"));
  open->setObjectName("primary");
  auto* sample = new QPushButton(tr("Try the sample"));
  sample->setObjectName("sample");
  connect(open, &QPushButton::clicked, this, &StartPage::browseRequested);
  connect(sample, &QPushButton::clicked, this, [this] { Q_EMIT openRequested(samplePath()); });
  auto* buttons = new QHBoxLayout;
  for (QPushButton* button : {open, sample}) {
    button->setAutoDefault(true);
    button->setMinimumHeight(34);
    buttons->addWidget(button);
  }
  QLabel* hint = plainLabel(
      tr("Or drop a %1 file here, or a SavedModel folder.").arg(QString::fromStdString(formatTitles("or"))),
      "faint");
  hint->setWordWrap(true);
  recent_->setObjectName("recentFiles");
  const auto openRecent = [this](const QModelIndex& index) { Q_EMIT openRequested(paths_[index.row()]); };
  connect(recent_, &QListView::clicked, this, openRecent);
  connect(recent_, &QListView::activated, this, openRecent);

  auto* column = new QWidget;
  column->setFixedWidth(420);
  auto* layout = new QVBoxLayout(column);
  layout->setSpacing(10);
  layout->addStretch(2);
  layout->addWidget(makeTitle());
  layout->addSpacing(18);
  layout->addLayout(buttons);
  layout->addWidget(hint);
  layout->addSpacing(18);
  layout->addWidget(recentHeading_);
  layout->addWidget(recent_, 100);
  layout->addStretch(3);
  (new QHBoxLayout(this))->addWidget(column);
  setFocusProxy(open);
}

void StartPage::showEvent(QShowEvent* /*event*/) {
  paths_ = recentFiles();
  const int count = static_cast<int>(paths_.size());
  recent_->setRows(count, [this](int row) {
    const QFileInfo file(paths_[row]);
    return LazyList::Row{shown(file.fileName().toStdString()), shown(file.path().toStdString())};
  });
  recentHeading_->setVisible(count > 0);
  recent_->setVisible(count > 0);
  if (count > 0) recent_->setMaximumHeight(count * recent_->sizeHintForRow(0) + 4);
}

}  // namespace opscope::gui
