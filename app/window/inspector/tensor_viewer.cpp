#include "window/inspector/tensor_viewer.h"

#include <QBoxLayout>
#include <QCheckBox>
#include <QClipboard>
#include <QComboBox>
#include <QFileInfo>
#include <QGuiApplication>
#include <QLabel>
#include <QMenu>
#include <QSlider>
#include <QStackedWidget>
#include <QTabBar>
#include <QToolButton>

#include "base/text.h"
#include "tensor/element_text.h"
#include "tensor/flat_index.h"
#include "window/controls/plain_text.h"
#include "window/controls/save_dialog.h"
#include "window/inspector/line_view.h"
#include "window/inspector/plots.h"
#include "window/inspector/slice_bar.h"
#include "window/inspector/tensor_files.h"
#include "window/inspector/top_list.h"
#include "window/inspector/value_grid.h"
#include "window/models/job.h"
#include "window/panels/icons.h"

namespace opscope::gui {
namespace {

QHBoxLayout* rowIn(QWidget* widget) {
  auto* row = new QHBoxLayout(widget);
  row->setContentsMargins({});
  widget->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);  // Two viewers may stand side by side.
  return row;
}

PictureKind pictureOn(TensorViewer::Page page) {
  if (page == TensorViewer::Page::Image) return PictureKind::Image;
  return page == TensorViewer::Page::Channels ? PictureKind::ChannelSheet : PictureKind::Heatmap;
}

TensorViewer::Page tellingPage(const Slice& slice, const TensorLook& look, bool hasLabels) {
  using enum TensorViewer::Page;
  constexpr int64_t fewEnoughToRead = 48;
  if (hasLabels) return Top;
  if (product(slice.shape) <= fewEnoughToRead && look.kind != TensorLook::Kind::Filters) return Values;
  if (slice.rowAxis < 0) return Line;
  if (look.kind == TensorLook::Kind::Plain || slice.channelAxis < 0) return Heatmap;
  const int64_t channels = slice.size(slice.channelAxis);
  return look.kind == TensorLook::Kind::FeatureMap && (channels == 1 || channels == 3) ? Image : Channels;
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
  buildMenu();
  setMinimumWidth(260);
  origin_ = readoutLabel("tensorOrigin");
  origin_->setForegroundRole(QPalette::Link);
  auto* column = new QVBoxLayout(this);
  column->setContentsMargins(8, 2, 6, 4);
  column->setSpacing(2);
  for (QWidget* part : std::initializer_list<QWidget*>{header_, figures_, origin_}) column->addWidget(part);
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
  names_->setMinimumContentsLength(6);
  connect(names_, &QComboBox::activated, this, &TensorViewer::load);
  tabs_ = new QTabBar;
  tabs_->setObjectName("tensorPages");
  tabs_->setDrawBase(false);
  tabs_->setDocumentMode(true);
  for (const char* title : {"Values", "Heatmap", "Channels", "Image", "Line", "Histogram", "Top"})
    tabs_->addTab(title);
  tabs_->setExpanding(false);
  connect(tabs_, &QTabBar::currentChanged, this, [this] {
    chosen_[suggested_] = page();
    showPage();
  });
  statistics_ = readoutLabel("tensorStatistics");
  QHBoxLayout* row = rowIn(header_ = new QWidget);
  row->addWidget(names_, 1);
  row->addWidget(tabs_);
  rowIn(figures_ = new QWidget)->addWidget(statistics_, 1);
  figures_->layout()->setSpacing(0);
  setFocusProxy(tabs_);
}

void TensorViewer::buildPages() {
  message_ = readoutLabel("tensorMessage");
  message_->setAlignment(Qt::AlignCenter);
  message_->setWordWrap(true);
  grid_ = new ValueGrid;
  picture_ = new PictureView;
  histogram_ = new HistogramView;
  line_ = new LineView;
  top_ = new TopList;
  pages_ = new QStackedWidget;
  for (QWidget* page : std::initializer_list<QWidget*>{message_, grid_, picture_, line_, histogram_, top_})
    pages_->addWidget(page);
  connect(grid_, &ValueGrid::elementPointed, this, &TensorViewer::pointAt);
  connect(grid_, &ValueGrid::copyRequested, this, &TensorViewer::copySelection);
  connect(picture_, &PictureView::elementPointed, this, &TensorViewer::pointAt);
  connect(picture_, &PictureView::elementActivated, this, &TensorViewer::goTo);
  connect(picture_, &PictureView::elementPicked, this, [this](int64_t element) {
    picked_ = element;
    Slice slice = sliceBar_->slice();
    slice.position = unflatten(slice.shape, element);
    sliceBar_->setSlice(slice);
  });
  connect(line_, &LineView::elementPointed, this, &TensorViewer::pointAt);
  connect(line_, &LineView::elementActivated, this, &TensorViewer::goTo);
  connect(top_, &TopList::elementActivated, this, &TensorViewer::goTo);
}

void TensorViewer::buildFooter() {
  sliceBar_ = new SliceBar;
  connect(sliceBar_, &SliceBar::changed, this, &TensorViewer::showPage);
  pointed_ = readoutLabel("pointedElement");
  connect(histogram_, &HistogramView::binPointed, pointed_, &QLabel::setText);
  real_ = new QCheckBox("Real values");
  real_->setObjectName("realValues");
  connect(real_, &QCheckBox::toggled, this, &TensorViewer::load);
  ownScales_ = new QCheckBox("Own scales");
  ownScales_->setObjectName("ownScales");
  ownScales_->setToolTip("Colour each channel by its own range");
  ownScales_->setChecked(true);
  connect(ownScales_, &QCheckBox::toggled, this, &TensorViewer::showPage);
  iteration_ = new QSlider(Qt::Horizontal);
  iteration_->setObjectName("iteration");
  iteration_->setAccessibleName("Iteration");
  iteration_->setToolTip("Iteration");
  iteration_->setFixedWidth(130);
  connect(iteration_, &QSlider::valueChanged, this,
          [this](int iteration) { Q_EMIT iterationChosen(entry().tensor.value(), iteration); });
  auto* next = new QAction("Next NaN or Inf", this);
  connect(next, &QAction::triggered, this, &TensorViewer::findNonFinite);
  next_ = buttonFor(next);
  next_->setObjectName("nextNonFinite");
  QHBoxLayout* row = rowIn(footer_ = new QWidget);
  for (QWidget* part :
       std::initializer_list<QWidget*>{iteration_, sliceBar_, pointed_, ownScales_, real_, next_})
    row->addWidget(part, part == pointed_ ? 1 : 0);
}

void TensorViewer::buildMenu() {
  auto* menu = new QMenu(this);
  const auto add = [&](const QString& title, const char* name, void (TensorViewer::*act)()) {
    QAction* action = menu->addAction(title, this, act);
    action->setObjectName(name);
    return action;
  };
  add("&Copy the Selected Cells", "copyCells", &TensorViewer::copySelection);
  add("&Save…", "saveTensor", &TensorViewer::save);
  zeroChannel_ = add("&Zero This Channel", "zeroChannel", &TensorViewer::zeroChannel);
  QToolButton* more = buttonFor(new QAction("More", this));
  connect(more, &QToolButton::clicked, menu,
          [menu, more] { menu->popup(more->mapToGlobal(more->rect().bottomLeft())); });
  figures_->layout()->addWidget(more);
  pages_->setContextMenuPolicy(Qt::ActionsContextMenu);
  pages_->addActions(menu->actions());
}

void TensorViewer::addButton(QAction* action) {
  auto* row = static_cast<QHBoxLayout*>(figures_->layout());
  row->insertWidget(row->count() - 1, buttonFor(action));
  pages_->addAction(action);
}

void TensorViewer::setLabels(std::vector<Labels> labels) {
  labels_.clear();
  for (Labels& some : labels) labels_.push_back(std::make_shared<const Labels>(std::move(some)));
  if (summary_.tensor.valid()) showSummary(summary_);
}

std::shared_ptr<const Labels> TensorViewer::fittingLabels() const {
  const auto fit = std::ranges::find_if(
      labels_, [&](const auto& labels) { return labels->axisIn(summary_.tensor.shape()).has_value(); });
  return fit != labels_.end() ? *fit : nullptr;
}

ViewerEntry TensorViewer::entry() const {
  return entries_.empty() ? ViewerEntry() : entries_[names_->currentIndex()];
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
  origin_->setToolTip(plainToolTip(QString(origin).replace("; ", ";\n")));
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
  picked_.reset();
  const ViewerEntry entry = this->entry();
  const bool hasData = !std::holds_alternative<std::monostate>(entry.data);
  footer_->setVisible(hasData);
  figures_->setVisible(hasData);
  sliceBar_->setEnabled(false);
  iteration_->setVisible(entry.tensor && entry.iterations > 1);
  if (!iteration_->isSliderDown()) {
    const QSignalBlocker quiet(iteration_);
    iteration_->setRange(1, static_cast<int>(entry.iterations));
    iteration_->setValue(static_cast<int>(entry.iteration > 0 ? entry.iteration : entry.iterations));
  }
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
  const ViewerEntry now = entry();
  statistics_->setText(shown((now.message.empty() ? "" : now.message + "    ") + describe(summary_)));
  statistics_->setToolTip(plainToolTip(statistics_->text()));
  next_->setVisible(summary_.statistics.nan + summary_.statistics.inf > 0);
  sliceBar_->setEnabled(true);
  if (sliceBar_->slice().shape != summary_.tensor.shape() || sliceBar_->slice().names != now.look.axes) {
    Slice slice = Slice::initial(summary_.tensor.shape(), now.look);
    // Of a language model's scores, those for the next token are the last.
    if (now.isOutput && fittingLabels() && slice.shape.size() == 3 && slice.shape[1] > 0)
      slice.position[1] = slice.shape[1] - 1;
    if (summary_.firstNonFinite) slice.position = unflatten(slice.shape, *summary_.firstNonFinite);
    sliceBar_->setSlice(slice);
  }
  histogram_->setHistogram(summary_.histogram);
  picture_->setPicture({});
  line_->setPlot({});
  top_->setElements({}, {});
  offerPages();
  now.element ? goTo(*now.element) : showPage();
}

void TensorViewer::offerPages() {
  const Slice& slice = sliceBar_->slice();
  const TensorLook look = entry().look;
  const int64_t channels = slice.size(slice.channelAxis);
  const std::shared_ptr<const Labels> labels = fittingLabels();
  // An inner size may be the number of classes by chance.
  const bool areScores = labels && entry().isOutput && labels->axisIn(slice.shape) == slice.shape.size() - 1;
  suggested_ = isReal(summary_.tensor.dtype()) ? tellingPage(slice, look, areScores) : Page::Values;
  const QSignalBlocker quiet(tabs_);
  tabs_->setTabVisible(static_cast<int>(Page::Heatmap), slice.rowAxis >= 0);
  tabs_->setTabVisible(static_cast<int>(Page::Channels), channels > 1);
  tabs_->setTabVisible(static_cast<int>(Page::Image),
                       slice.rowAxis >= 0 && look.kind != TensorLook::Kind::Attention &&
                           (channels == 3 || channels == 4 || suggested_ == Page::Image));
  tabs_->setTabVisible(static_cast<int>(Page::Line), slice.channelAxis < 0 && summary_.tensor.size() > 1);
  // Last, because Qt lays the tabs out only if the last change of visibility was one.
  constexpr std::array sheetTitles{"Channels", "Channels", "Heads", "Filters"};
  tabs_->setTabText(static_cast<int>(Page::Channels), sheetTitles.at(static_cast<size_t>(look.kind)));
  const Page wanted = chosen_.contains(suggested_) ? chosen_.at(suggested_) : suggested_;
  tabs_->setCurrentIndex(
      static_cast<int>(tabs_->isTabVisible(static_cast<int>(wanted)) ? wanted : suggested_));
  zeroChannel_->setEnabled(entry().tensor.has_value() && slice.columnAxis >= 0);
}

// A line and a list of classes run along one axis, so all the others have a position.
Slice TensorViewer::sliceInView() const {
  Slice slice = sliceBar_->slice();
  const std::shared_ptr<const Labels> labels = page() == Page::Top ? fittingLabels() : nullptr;
  if (labels) slice.columnAxis = static_cast<int>(labels->axisIn(slice.shape).value());
  if (labels || page() == Page::Line) slice.rowAxis = -1;
  return slice;
}

PictureStyle TensorViewer::pictureStyle() const {
  return {pictureOn(page()), ownScales_->isChecked(),
          std::max(pages_->width() - 100.0, 100.0) / std::max(pages_->height(), 100)};
}

void TensorViewer::showPage() {
  if (!summary_.tensor.valid()) return;
  const Slice slice = sliceInView();
  grid_->setSlice(summary_.tensor, sliceBar_->slice(), {summary_.statistics.min, summary_.statistics.max});
  const bool runsAlongOneAxis = page() == Page::Line || (page() == Page::Top && fittingLabels());
  sliceBar_->showOnlyPositions(runsAlongOneAxis ? std::optional(slice.columnAxis) : std::nullopt);
  sliceBar_->setVisible((page() < Page::Histogram || runsAlongOneAxis) && summary_.tensor.size() > 1);
  ownScales_->setVisible(page() == Page::Channels);
  drawing_->cancel();
  const std::array<QWidget*, 7> widgets{grid_, picture_, picture_, picture_, line_, histogram_, top_};
  pages_->setCurrentWidget(widgets.at(static_cast<size_t>(page())));
  if (page() == Page::Line) {
    drawing_->start(
        [tensor = summary_.tensor, slice](const Task& task) { return plotLine(tensor, slice, task); },
        [this](LinePlot plot) { line_->setPlot(std::move(plot)); });
  } else if (page() == Page::Top) {
    drawing_->start([summary = summary_, slice, labels = fittingLabels()](
                        const Task& task) { return topElementsOf(summary, slice, labels.get(), task); },
                    [this](TopElements top) { top_->setElements(std::move(top), summary_.tensor.shape()); });
  } else if (pages_->currentWidget() == picture_) {
    drawing_->start([summary = summary_, slice, style = pictureStyle()](
                        const Task& task) { return drawPicture(summary, slice, style, task); },
                    [this](TensorPicture picture) { picture_->setPicture(std::move(picture)); });
  }
}

// With none selected, the first NaN or else the largest.
int64_t TensorViewer::currentElement() const {
  if (page() == Page::Values) return grid_->currentElement();
  const int64_t largest = summary_.largest.empty() ? 0 : summary_.largest[0].flatIndex;
  return (page() == Page::Top ? top_->currentElement() : picked_)
      .value_or(summary_.firstNonFinite.value_or(largest));
}

void TensorViewer::askWhy() {
  if (!summary_.tensor.valid() || summary_.tensor.size() == 0) return;
  if (!entry().tensor)
    return Q_EMIT failed("Only the result of a run can be traced. Select its node and press Ctrl+R.");
  Q_EMIT whyAsked(entry().tensor.value(), currentElement());
}

void TensorViewer::zeroChannel() {
  const Slice& slice = sliceBar_->slice();
  if (!summary_.tensor.valid() || summary_.tensor.size() == 0) return;
  const int axis = slice.channelAxis >= 0 ? slice.channelAxis : slice.columnAxis;
  std::vector<std::string> part(axis, ":");
  part.push_back(std::to_string(axis == slice.channelAxis ? slice.position[axis]
                                                          : unflatten(slice.shape, currentElement())[axis]));
  Q_EMIT zeroingAsked(entry().tensor.value(), joined(part, ", "));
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
  {
    const QSignalBlocker quiet(tabs_);  // It is not a choice of page.
    setPage(Page::Values);
  }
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
  const PictureStyle style = pictureStyle();
  if (!summary.tensor.valid()) return;
  const QString path =
      askToSave(this, {"Save the Tensor", folder_, shown(entries_[names_->currentIndex()].name, 200),
                       "The whole tensor (*.npy);;The slice in view (*.csv);;The picture (*.png)"});
  if (path.isEmpty()) return;
  folder_ = QFileInfo(path).path();
  saving_->start(
      [path, summary, slice, style](const Task& task) {
        saveTensor(path.toStdString(), summary, slice, style, task);
        return "Saved " + shown(path.toStdString());
      },
      [this](const QString& report) { pointed_->setText(report); });
}

}  // namespace opscope::gui
