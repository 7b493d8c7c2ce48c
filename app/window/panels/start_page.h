#pragma once

#include <QStringList>
#include <QWidget>

class QLabel;

namespace opscope::gui {

class LazyList;

QStringList recentFiles();  // The latest first.
void rememberFile(const QString& path);
QString samplePath();

// What the window offers while no model is open.
class StartPage : public QWidget {
  Q_OBJECT

 public:
  explicit StartPage(QWidget* parent = nullptr);

 Q_SIGNALS:
  void browseRequested();
  void openRequested(const QString& path);

 protected:
  void showEvent(QShowEvent* event) override;

 private:
  QLabel* recentHeading_;
  LazyList* recent_;
  QStringList paths_;
};

}  // namespace opscope::gui
