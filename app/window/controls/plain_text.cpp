#include "window/controls/plain_text.h"

#include <QLabel>
#include <QPainter>

namespace opscope::gui {
namespace {

class ElidedLabel : public QLabel {
 public:
  explicit ElidedLabel(Qt::TextElideMode mode) : mode_(mode) {
    setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
  }

 protected:
  void paintEvent(QPaintEvent* event) override {
    QString fitted = fontMetrics().elidedText(text(), mode_, contentsRect().width());
    if (wordWrap() || fitted == text()) return QLabel::paintEvent(event);
    // Part of a number would read as another number.
    if (mode_ == Qt::ElideRight)
      fitted = fitted.left(std::max<qsizetype>(fitted.lastIndexOf(u' '), 0)).trimmed() + " …";
    QPainter(this).drawText(contentsRect(), Qt::AlignVCenter, fitted);
  }

 private:
  Qt::TextElideMode mode_;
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
  QLabel* label = asPlain(new ElidedLabel(Qt::ElideMiddle), text, objectName);
  label->setToolTip(plainToolTip(text));
  return label;
}

QLabel* readoutLabel(const char* objectName) {
  QLabel* label = asPlain(new ElidedLabel(Qt::ElideRight), {}, objectName);
  label->setTextInteractionFlags(Qt::TextSelectableByMouse);
  return label;
}

QString plainToolTip(const QString& text) {
  return "<p style='white-space:pre'>" + text.toHtmlEscaped() + "</p>";
}

QString withoutMnemonic(const QString& text) { return QString(text).replace(u'&', "&&"); }

}  // namespace opscope::gui
