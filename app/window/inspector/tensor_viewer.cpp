#include "window/inspector/tensor_viewer.h"

#include <QBoxLayout>
#include <QCheckBox>
#include <QClipboard>
#include <QComboBox>
#include <QFileInfo>
#include <QGuiApplication>
#include <QLabel>
#include <QPushButton>
#include <QStackedWidget>
#include <QTabBar>
#include <QTreeWidget>

#include "inputs/class_axis.h"
#include "tensor/element_text.h"
#include "tensor/flat_index.h"
#include "window/controls/plain_text.h"
#include "window/controls/save_dialog.h"
#include "window/inspector/plots.h"
#include "window/inspector/slice_bar.h"
#include "window/inspector/tensor_files.h"
#include "window/inspector/value_grid.h"
#include "window/models/job.h"

namespace opscope::gui {
namespace {

QLabel* readout(const char* name) {
  QLabel* label = plainLabel({}, name);
  label->setTextInteractionFlags(Qt::TextSelectableByMouse);
  // Long text must not force the window wider.
  label->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
  return label;
}

QHBoxLayout* rowIn(QWidget* widget) {
  auto* row = new QHBoxLayout(widget);
  row->setContentsMargins({});
  return row;
}

PictureKind pictureOn(TensorViewer::Page page) {
  if (page == TensorViewer::Page::Image) return PictureKind::Image;
  return page == TensorViewer::Page::Channels ? PictureKind::ChannelSheet : PictureKind::Heatmap;
}

}  // namespace

TensorViewer::TensorViewer(QWidget* parent)
    : QWidget(parent),
      loading_(new Job(this)),
      drawing_(new Job(this)),
      pointing_(new Job(this)),
      errand_(new Job(this)),
      saving_(new Job(this)) {
  setObjectName("tensorViewer");
  buildHeader();
  buildPages();
  buildFooter();
  origin_ = readout("tensorOrigin");
  origin_->setWordWrap(true);
  origin_->setForegroundRole(QPalette::Link);
  auto* column = new QVBoxLayout(this);
  column->setContentsMargins({});
  column->setSpacing(4);
  for (QWidget* part : std::initializer_list<QWidget*>{header_, statistics_, origin_})
    column->addWidget(part);
  column->addWidget(pages_, 1);
  column->addWidget(footer_);
  for (const Job* job : {loading_, drawing_, &grid_->job()}) {
    connect(job, &Job::failed, this, [this](const QString& text) {
      message_->setText(text);
      pages_->setCurrentWidget(message_);
    });
  }
  for (const Job* job : {pointing_, errand_, saving_})
    connect(job, &Job::failed, this, &TensorViewer::failed);
  showMessage({});
}

void TensorViewer::buildHeader() {
  names_ = new QComboBox;
  names_->setObjectName("tensorNames");
  names_->setAccessibleName("Tensor");
  names_->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
  names_->setMinimumContentsLength(12);
  connect(names_, &QComboBox::activated, this, &TensorViewer::load);
  tabs_ = new QTabBar;
  tabs_->setObjectName("tensorPages");
  tabs_->setDrawBase(false);
  tabs_->setDocumentMode(true);
  for (const char* title : {"Values", "Heatmap", "Channels", "Image", "Histogram", "Top"})
    tabs_->addTab(title);
  connect(tabs_, &QTabBar::currentChanged, this, &TensorViewer::showPage);
  statistics_ = readout("tensorStatistics");
  QHBoxLayout* row = rowIn(header_ = new QWidget);
  row->addWidget(names_, 1);
  row->addWidget(tabs_);
}

void TensorViewer::buildPages() {
  message_ = readout("tensorMessage");
  message_->setAlignment(Qt::AlignCenter);
  message_->setWordWrap(true);
  grid_ = new ValueGrid;
  picture_ = new PictureView;
  histogram_ = new HistogramView;
  top_ = new QTreeWidget;
  top_->setObjectName("topList");
  top_->setHeaderLabels({"Rank", "Index", "Value", "Label"});
  top_->setRootIsDecorated(false);
  top_->setFrameShape(QFrame::NoFrame);
  top_->setColumnWidth(1, 220);
  pages_ = new QStackedWidget;
  for (QWidget* page : std::initializer_list<QWidget*>{message_, grid_, picture_, histogram_, top_})
    pages_->addWidget(page);
  connect(grid_, &ValueGrid::elementPointed, this, &TensorViewer::pointAt);
  connect(grid_, &ValueGrid::copyRequested, this, &TensorViewer::copySelection);
  connect(picture_, &PictureView::elementPointed, this, &TensorViewer::pointAt);
  connect(picture_, &PictureView::elementActivated, this, &TensorViewer::goTo);
  connect(top_, &QTreeWidget::itemActivated, this, [this](QTreeWidgetItem* item) {
    goTo(summary_.largest[top_->indexOfTopLevelItem(item)].flatIndex);
  });
}

void TensorViewer::buildFooter() {
  sliceBar_ = new SliceBar;
  connect(sliceBar_, &SliceBar::changed, this, &TensorViewer::showPage);
  pointed_ = readout("pointedElement");
  connect(histogram_, &HistogramView::binPointed, pointed_, &QLabel::setText);
  real_ = new QCheckBox("Real values");
  real_->setObjectName("realValues");
  connect(real_, &QCheckBox::toggled, this, &TensorViewer::load);
  QHBoxLayout* row = rowIn(footer_ = new QWidget);
  row->addWidget(sliceBar_);
  row->addWidget(pointed_, 1);
  row->addWidget(real_);
  const auto addButton = [&](const QString& title, const char* name, void (TensorViewer::*action)()) {
    auto* button = new QPushButton(title);
    button->setObjectName(name);
    connect(button, &QPushButton::clicked, this, action);
    row->addWidget(button);
    return button;
  };
  next_ = addButton("Next NaN or Inf", "nextNonFinite", &TensorViewer::findNonFinite);
  addButton("Copy", "copyCells", &TensorViewer::copySelection)->setToolTip("Copy the selected cells");
  addButton("Save…", "saveTensor", &TensorViewer::save);
}

bool TensorViewer::busy() const {
  const QList<Job*> jobs = findChildren<Job*>();
  return std::any_of(jobs.begin(), jobs.end(), [](const Job* job) { return job->busy(); });
}

TensorViewer::Page TensorViewer::page() const { return static_cast<Page>(tabs_->currentIndex()); }
void TensorViewer::setPage(Page page) { tabs_->setCurrentIndex(static_cast<int>(page)); }

void TensorViewer::showMessage(const QString& message) {
  showEntries({});
  message_->setText(message);
}

void TensorViewer::showEntries(std::vector<ViewerEntry> entries, const QString& origin) {
  entries_ = std::move(entries);
  names_->clear();
  for (const ViewerEntry& entry : entries_) names_->addItem(shown(entry.name, 200));
  origin_->setText(origin);
  origin_->setVisible(!origin.isEmpty());
  header_->setVisible(!entries_.empty());
  load();
}

void TensorViewer::load() {
  // The last tensor's numbers must never stand under the next one's name.
  for (Job* job : {loading_, drawing_, pointing_, errand_}) job->cancel();
  summary_ = {};
  grid_->setSlice({}, {}, {});
  statistics_->clear();
  pointed_->clear();
  message_->clear();
  pages_->setCurrentWidget(message_);
  const ViewerEntry entry = entries_.empty() ? ViewerEntry() : entries_[names_->currentIndex()];
  const bool hasData = !std::holds_alternative<std::monostate>(entry.data);
  footer_->setVisible(hasData);
  footer_->setEnabled(false);
  if (!hasData) return message_->setText(shown(entry.message));
  real_->setVisible(!entry.quantization.empty());
  real_->setToolTip("Stored values stand for " + shown(entry.quantization.toString()));
  loading_->start(
      [entry, real = real_->isChecked()](const Task& task) { return summarize(entry, real, task); },
      [this](TensorSummary summary) { showSummary(std::move(summary)); });
}

void TensorViewer::showSummary(TensorSummary summary) {
  summary_ = std::move(summary);
  lastFound_ = -1;
  const std::string& remark = entries_[names_->currentIndex()].message;
  statistics_->setText(shown(describe(summary_) + (remark.empty() ? "" : "     " + remark)));
  next_->setVisible(summary_.statistics.nan + summary_.statistics.inf > 0);
  footer_->setEnabled(true);
  if (sliceBar_->slice().shape != summary_.tensor.shape())
    sliceBar_->setSlice(Slice::initial(summary_.tensor.shape()));
  histogram_->setHistogram(summary_.histogram);
  fillTopList();
  picture_->setPicture({});
  showPage();
}

void TensorViewer::fillTopList() {
  top_->clear();
  const std::optional<size_t> axis = axisOfLabels(summary_.tensor.shape(), labels_.size());
  top_->setColumnHidden(3, !axis);
  for (const TensorSummary::Element& element : summary_.largest) {
    const Ints index = unflatten(summary_.tensor.shape(), element.flatIndex);
    top_->addTopLevelItem(
        new QTreeWidgetItem({QString::number(top_->topLevelItemCount() + 1), shown(toString(index)),
                             shown(element.text), axis ? shown(labels_[index[*axis]], 200) : QString()}));
  }
}

void TensorViewer::showPage() {
  if (!summary_.tensor.valid()) return;
  const Slice slice = sliceBar_->slice();
  grid_->setSlice(summary_.tensor, slice, {summary_.statistics.min, summary_.statistics.max});
  sliceBar_->setVisible(page() < Page::Histogram && summary_.tensor.size() > 1);
  drawing_->cancel();
  switch (page()) {
    case Page::Values: return pages_->setCurrentWidget(grid_);
    case Page::Histogram: return pages_->setCurrentWidget(histogram_);
    case Page::Top: return pages_->setCurrentWidget(top_);
    default: pages_->setCurrentWidget(picture_);
  }
  drawing_->start([summary = summary_, slice, kind = pictureOn(page())](
                      const Task& task) { return drawPicture(summary, slice, kind, task); },
                  [this](TensorPicture picture) { picture_->setPicture(std::move(picture)); });
}

void TensorViewer::pointAt(int64_t flatIndex) {
  if (flatIndex < 0 || flatIndex >= summary_.tensor.size()) {
    pointing_->cancel();
    return pointed_->clear();
  }
  pointing_->start(
      [tensor = summary_.tensor, flatIndex](const Task&) {
        return toString(unflatten(tensor.shape(), flatIndex)) + " = " +
               formatElement(tensor.read(flatIndex), 0);
      },
      [this](const std::string& text) { pointed_->setText(shown(text)); });
}

void TensorViewer::goTo(int64_t flatIndex) {
  Slice slice = sliceBar_->slice();
  slice.position = unflatten(slice.shape, flatIndex);
  sliceBar_->setSlice(slice);
  setPage(Page::Values);
  showPage();
  const auto along = [&](int axis) { return axis < 0 ? 0 : slice.position[axis]; };
  grid_->setCurrent(along(slice.rowAxis), along(slice.columnAxis));
}

void TensorViewer::findNonFinite() {
  errand_->start([tensor = summary_.tensor,
                  start = lastFound_ + 1](const Task& task) { return tensor.nonFinite(start, task); },
                 [this](std::optional<int64_t> found) {
                   if (!found) return;
                   lastFound_ = *found;
                   goTo(*found);
                 });
}

void TensorViewer::copySelection() {
  if (summary_.tensor.size() == 0) return;
  errand_->start(
      [tensor = summary_.tensor, slice = sliceBar_->slice(), cells = grid_->selection()](const Task& task) {
        std::string text = cellsAsText(tensor, slice, cells, '\t', task);
        text.pop_back();
        return QString::fromStdString(text);
      },
      [](const QString& text) { QGuiApplication::clipboard()->setText(text); });
}

void TensorViewer::save() {
  // A run may bring another tensor while the dialog is open.
  const TensorSummary summary = summary_;
  const Slice slice = sliceBar_->slice();
  const PictureKind kind = pictureOn(page());
  const QString path =
      askToSave(this, {"Save the Tensor", folder_, shown(entries_[names_->currentIndex()].name, 200),
                       "The whole tensor (*.npy);;The slice in view (*.csv);;The picture (*.png)"});
  if (path.isEmpty()) return;
  folder_ = QFileInfo(path).path();
  saving_->start(
      [path, summary, slice, kind](const Task& task) {
        saveTensor(path.toStdString(), summary, slice, kind, task);
        return "Saved " + shown(path.toStdString());
      },
      [this](const QString& report) { pointed_->setText(report); });
}

}  // namespace opscope::gui
