#pragma once

#include <QWidget>

#include "window/inspector/tensor_summary.h"

class QCheckBox;
class QComboBox;
class QLabel;
class QPushButton;
class QStackedWidget;
class QTabBar;
class QTreeWidget;

namespace opscope::gui {

class HistogramView;
class Job;
class PictureView;
class SliceBar;
class ValueGrid;

// Shows weights and results alike: statistics, values, pictures, a histogram and the largest elements.
class TensorViewer : public QWidget {
  Q_OBJECT

 public:
  enum class Page : uint8_t { Values, Heatmap, Channels, Image, Histogram, Top };

  explicit TensorViewer(QWidget* parent = nullptr);

  // `origin` says where the numbers came from that the user did not give.
  void showEntries(std::vector<ViewerEntry> entries, const QString& origin = {});
  void showMessage(const QString& message);
  void setPage(Page page);
  // Where Save starts.
  void setFolder(const QString& folder) { folder_ = folder; }
  // The names of the classes, for tensors that have an axis of as many.
  void setLabels(std::vector<std::string> labels) { labels_ = std::move(labels); }
  bool busy() const;

 Q_SIGNALS:
  void failed(const QString& message);  // Of saving, copying or searching.

 private:
  void buildHeader();
  void buildPages();
  void buildFooter();
  void load();
  void showSummary(TensorSummary summary);
  void showPage();
  void fillTopList();
  void pointAt(int64_t flatIndex);
  void goTo(int64_t flatIndex);
  void findNonFinite();
  void copySelection();
  void save();
  Page page() const;

  std::vector<ViewerEntry> entries_;
  TensorSummary summary_;
  int64_t lastFound_ = -1;
  QString folder_;
  std::vector<std::string> labels_;

  Job* loading_;
  Job* drawing_;
  Job* pointing_;
  Job* errand_;  // Searching and copying.
  Job* saving_;
  QWidget* header_ = nullptr;
  QWidget* footer_ = nullptr;
  QComboBox* names_ = nullptr;
  QLabel* statistics_ = nullptr;
  QLabel* origin_ = nullptr;
  QLabel* message_ = nullptr;
  QLabel* pointed_ = nullptr;
  QTabBar* tabs_ = nullptr;
  QCheckBox* real_ = nullptr;
  QPushButton* next_ = nullptr;
  QStackedWidget* pages_ = nullptr;
  SliceBar* sliceBar_ = nullptr;
  ValueGrid* grid_ = nullptr;
  PictureView* picture_ = nullptr;
  HistogramView* histogram_ = nullptr;
  QTreeWidget* top_ = nullptr;
};

}  // namespace opscope::gui
