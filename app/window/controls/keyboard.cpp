#include "window/controls/keyboard.h"

#include <QApplication>
#include <QDialog>
#include <QFocusEvent>
#include <QMainWindow>
#include <QMenuBar>
#include <QPainter>
#include <QPointer>
#include <QTreeWidget>
#include <QVBoxLayout>

namespace opscope::gui {
namespace {

bool showsOwnFocus(const QWidget* widget) {
  return widget->inherits("QAbstractButton") || widget->inherits("QLineEdit") ||
         widget->inherits("QComboBox") || widget->inherits("QAbstractSpinBox") || widget->inherits("QTabBar");
}

class FocusRing : public QWidget {
 public:
  explicit FocusRing(QWidget* window) : QWidget(window) {
    setObjectName("focusRing");
    setAttribute(Qt::WA_TransparentForMouseEvents);
    hide();
    qApp->installEventFilter(this);
  }

 protected:
  bool eventFilter(QObject* watched, QEvent* event) override {
    const QEvent::Type type = event->type();
    if (type == QEvent::ShortcutOverride && QApplication::activePopupWidget() != nullptr) event->accept();
    if (type == QEvent::FocusIn && watched->isWidgetType() &&
        parentWidget()->isAncestorOf(static_cast<QWidget*>(watched))) {
      const Qt::FocusReason reason = static_cast<QFocusEvent*>(event)->reason();
      auto* widget = static_cast<QWidget*>(watched);
      ringed_ = (reason == Qt::TabFocusReason || reason == Qt::BacktabFocusReason) && !showsOwnFocus(widget)
                    ? widget
                    : nullptr;
      follow();
    } else if (watched == ringed_ &&
               (type == QEvent::Resize || type == QEvent::Move || type == QEvent::Hide)) {
      follow();
    }
    return false;
  }

  void paintEvent(QPaintEvent* /*event*/) override {
    QPainter painter(this);
    painter.setPen(QPen(palette().color(QPalette::Highlight), 2));
    painter.drawRect(rect().adjusted(1, 1, -1, -1));
  }

 private:
  void follow() {
    setVisible(ringed_ && ringed_->isVisible());
    if (!ringed_) return;
    setGeometry({ringed_->mapTo(parentWidget(), QPoint()), ringed_->size()});
    raise();
  }

  QPointer<QWidget> ringed_;
};

}  // namespace

void watchKeyboard(QMainWindow& window) { new FocusRing(&window); }

void showKeys(QMainWindow& window) {
  auto* list = new QTreeWidget;
  list->setObjectName("keyList");
  list->setColumnCount(2);
  list->setHeaderHidden(true);
  list->setProperty("flat", true);
  const auto addTopic = [&](QString title) { return new QTreeWidgetItem(list, {title.remove(u'&')}); };
  for (const QAction* menu : window.menuBar()->actions()) {
    QTreeWidgetItem* topic = addTopic(menu->text());
    for (const QAction* action : menu->menu()->actions()) {
      if (!action->shortcut().isEmpty())
        new QTreeWidgetItem(
            topic, {action->text().remove(u'&'), action->shortcut().toString(QKeySequence::NativeText)});
    }
  }
  QTreeWidgetItem* moving = addTopic(QObject::tr("Moving"));
  new QTreeWidgetItem(moving, {QObject::tr("Follow edges; step along the timeline"), QObject::tr("Arrows")});
  new QTreeWidgetItem(moving, {QObject::tr("Scroll the graph"), QObject::tr("Page Up, Page Down")});
  new QTreeWidgetItem(moving,
                      {QObject::tr("Select more, or a region"), QObject::tr("Ctrl+click, Shift+drag")});
  list->expandAll();
  list->resizeColumnToContents(0);
  auto* dialog = new QDialog(&window);
  dialog->setAttribute(Qt::WA_DeleteOnClose);
  dialog->setWindowTitle(QObject::tr("Keys"));
  (new QVBoxLayout(dialog))->addWidget(list);
  dialog->resize(480, std::min(window.height() - 40, 760));
  dialog->show();
}

}  // namespace opscope::gui
