#pragma once

#include <QFrame>
#include <QStatusBar>

#include <functional>
#include "analysis/finding.h"

class QLabel;
class QProgressBar;
class QTimer;

// How the window tells of failures and of work in progress, without a dialog in the way.
namespace opscope::gui {

class Job;

class MessageBar : public QFrame {
  Q_OBJECT

 public:
  // `styleName` is "messageBar" for failures, "reportBar" for findings and "changeBar" for a changed file.
  explicit MessageBar(const char* styleName, QWidget* parent = nullptr);

  void addButton(const QString& text, const char* name, const std::function<void()>& act);
  void showHeadline(const std::string& text);  // On one line, whatever its length.
  void showMessage(const QString& message);
  void showLines(const std::vector<std::string>& lines);  // With none, the bar hides.
  void showFindings(const std::vector<Finding>& findings);

 private:
  QLabel* text_;
};

// Shows the progress of jobs once they have proved slow, with a button to cancel.
class ActivityBar : public QStatusBar {
  Q_OBJECT

 public:
  explicit ActivityBar(QWidget* parent = nullptr);

  void watch(Job& job);
  bool busy() const;
  void cancelAll();
  void setSummary(const QString& text);

 Q_SIGNALS:
  void cancelRequested();

 private:
  std::vector<Job*> jobs_;
  QLabel* summary_;
  QWidget* activity_;
  QLabel* stage_;
  QProgressBar* progress_;
  QTimer* delay_;
};

}  // namespace opscope::gui
