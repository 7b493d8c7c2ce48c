#include "window/controls/plain_text.h"

#include <QLabel>
#include <utility>

namespace opscope::gui {
namespace {

class ElidedLabel : public QLabel {
 public:
  explicit ElidedLabel(QString whole) : whole_(std::move(whole)) {
    setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
    setToolTip(plainToolTip(whole_));
  }

 protected:
  void resizeEvent(QResizeEvent* /*event*/) override {
    setText(fontMetrics().elidedText(whole_, Qt::ElideMiddle, width()));
  }

 private:
  QString whole_;
};

QLabel* asPlain(QLabel* label, const QString& text, const char* objectName) {
  label->setTextFormat(Qt::PlainText);
  label->setText(text);
  label->setObjectName(objectName);
  return label;
}

}  // namespace

QLabel* plainLabel(const QString& text, const char* objectName) {
  return asPlain(new QLabel, text, objectName);
}

QLabel* elidedLabel(const QString& text, const char* objectName) {
  return asPlain(new ElidedLabel(text), text, objectName);
}

QString plainToolTip(const QString& text) {
  return "<p style='white-space:pre'>" + text.toHtmlEscaped() + "</p>";
}

QString withoutMnemonic(const QString& text) { return QString(text).replace(u'&', "&&"); }

}  // namespace opscope::gui
