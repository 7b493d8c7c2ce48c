#pragma once

#include <QWidget>
#include <map>

#include "inputs/labels.h"
#include "window/inspector/tensor_picture.h"

class QCheckBox;
class QComboBox;
class QLabel;
class QSlider;
class QStackedWidget;
class QTabBar;
class QToolButton;

namespace opscope::gui {

class HistogramView;
class Job;
class LineView;
class PictureView;
class SliceBar;
class TopList;
class ValueGrid;

// Shows weights and results alike: statistics, values, pictures, a histogram and the largest elements.
class TensorViewer : public QWidget {
  Q_OBJECT

 public:
  enum class Page : uint8_t { Values, Heatmap, Channels, Image, Line, Histogram, Top };

  explicit TensorViewer(QWidget* parent = nullptr);

  // `origin` says where the numbers came from that the user did not give.
  void showEntries(std::vector<ViewerEntry> entries, const QString& origin = {});
  void showMessage(const QString& message);
  ViewerEntry entry() const;  // The one in view.
  Page page() const;
  void setPage(Page page);
  void setFolder(const QString& folder) { folder_ = folder; }  // Where Save starts.
  void setLabels(std::vector<Labels> labels);  // The first that fit a tensor name its classes.
  void addButton(QAction* action);
  void askWhy();  // Of the element that is selected or pointed at.
  bool busy() const;

 Q_SIGNALS:
  void failed(const QString& message);  // Of saving, copying or searching.
  void whyAsked(const TensorRef& tensor, qint64 flatIndex);
  void iterationChosen(const TensorRef& tensor, qint64 iteration);
  void zeroingAsked(const TensorRef& tensor, const std::string& part);

 private:
  void buildHeader();
  void buildPages();
  void buildFooter();
  void buildMenu();
  void load();
  void showSummary(TensorSummary summary);
  void offerPages();
  void showPage();
  void pointAt(int64_t flatIndex);
  void goTo(int64_t flatIndex);
  void findNonFinite();
  void copySelection();
  void zeroChannel();
  void save();
  std::shared_ptr<const Labels> fittingLabels() const;
  Slice sliceInView() const;
  PictureStyle pictureStyle() const;
  int64_t currentElement() const;

  std::vector<ViewerEntry> entries_;
  TensorSummary summary_;
  int64_t lastFound_ = -1;
  std::optional<int64_t> picked_;  // The element last clicked in a picture.
  QString folder_;
  std::vector<std::shared_ptr<const Labels>> labels_;
  Page suggested_ = Page::Values;
  std::map<Page, Page> chosen_;  // What the user took in place of each suggestion.

  Job* loading_;
  Job* drawing_;
  Job* pointing_;
  Job* errand_;  // Searching and copying.
  Job* saving_;

  QWidget* header_ = nullptr;
  QWidget* figures_ = nullptr;
  QWidget* footer_ = nullptr;
  QComboBox* names_ = nullptr;
  QLabel* statistics_ = nullptr;
  QLabel* origin_ = nullptr;
  QLabel* message_ = nullptr;
  QLabel* pointed_ = nullptr;
  QTabBar* tabs_ = nullptr;
  QCheckBox* real_ = nullptr;
  QCheckBox* ownScales_ = nullptr;
  QSlider* iteration_ = nullptr;
  QToolButton* next_ = nullptr;
  QAction* zeroChannel_ = nullptr;
  QStackedWidget* pages_ = nullptr;
  SliceBar* sliceBar_ = nullptr;
  ValueGrid* grid_ = nullptr;
  PictureView* picture_ = nullptr;
  LineView* line_ = nullptr;
  HistogramView* histogram_ = nullptr;
  TopList* top_ = nullptr;
};

}  // namespace opscope::gui
