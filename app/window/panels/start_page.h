#pragma once

#include <QStringList>
#include <QWidget>

class QLabel;

namespace opscope::gui {

class LazyList;

QStringList recentFiles();  // The latest first.
void rememberFile(const QString& path);

enum class Sample : uint8_t { Sound, WithNan, Converted };
QString samplePath(Sample which = Sample::Sound);
bool isSample(const std::string& path);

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
