#include "window/docks.h"

#include <QApplication>
#include <QDockWidget>
#include <QMainWindow>
#include <QSettings>

#include "window/appearance.h"

namespace opscope::gui {

Docks::Docks(QMainWindow& window, QWidget* navigator, QWidget* properties, QWidget* tensors,
             QWidget* timeline)
    : QObject(&window),
      window_(window),
      navigator_(add(tr("Navigate"), Qt::LeftDockWidgetArea, navigator)),
      properties_(add(tr("Properties"), Qt::RightDockWidgetArea, properties)),
      tensors_(add(tr("Tensors"), Qt::BottomDockWidgetArea, tensors)),
      withGraph_(settings().value("docks").toByteArray()) {
  tensors_->setTitleBarWidget(timeline);
  tensors_->toggleViewAction()->setShortcut(QKeySequence("Ctrl+J"));
  connect(tensors_->toggleViewAction(), &QAction::triggered, this,
          [this](bool shows) { shows ? showTensors() : void(foldTensors()); });
}

QDockWidget* Docks::add(const QString& title, Qt::DockWidgetArea area, QWidget* content) {
  auto* dock = new QDockWidget(title);
  dock->setObjectName(QString("dock%1").arg(static_cast<int>(area)));
  dock->setFeatures(QDockWidget::DockWidgetClosable | QDockWidget::DockWidgetMovable);
  dock->setWidget(content);
  window_.addDockWidget(area, dock);
  dock->hide();
  return dock;
}

bool Docks::showsTensors() const { return !tensors_->isHidden(); }

QByteArray Docks::restingState() {
  shrink();
  if (std::exchange(propertiesAreDismissed_, false)) properties_->show();
  tensors_->hide();
  return window_.saveState();
}

void Docks::showPage(WindowPage page) {
  const WindowPage earlier = std::exchange(page_, page);
  if (page == earlier) return;
  if (earlier == WindowPage::Graphs) withGraph_ = restingState();
  shrink();
  if (page != WindowPage::Graphs || !window_.restoreState(withGraph_)) {
    navigator_->setVisible(page == WindowPage::Graphs);
    properties_->setVisible(page != WindowPage::Start);
    tensors_->hide();
    tensorsHaveGrown_ = false;
  }
  window_.setCorner(Qt::BottomLeftCorner, Qt::LeftDockWidgetArea);
  tensors_->titleBarWidget()->setMaximumHeight(page == WindowPage::Graphs ? QWIDGETSIZE_MAX : 0);
  if (page == WindowPage::Graphs) dismissProperties();
}

void Docks::showNavigator() {
  shrink();
  navigator_->show();
}

void Docks::showProperties() {
  shrink();
  propertiesAreDismissed_ = false;
  properties_->show();
}

void Docks::offerProperties() {
  if (propertiesAreDismissed_ && beforeEnlarging_.isEmpty()) showProperties();
}

void Docks::showTensors() {
  if (window_.centralWidget()->isHidden()) return;
  shrink();
  tensors_->show();
  const int roomy = window_.height() * 46 / 100;
  if (!std::exchange(tensorsHaveGrown_, true)) window_.resizeDocks({tensors_}, {roomy}, Qt::Vertical);
}

bool Docks::dismissProperties() {
  if (properties_->isHidden()) return false;
  propertiesAreDismissed_ = true;
  properties_->hide();
  return true;
}

bool Docks::foldTensors() {
  const bool wasShown = shrink() || showsTensors();
  tensors_->hide();
  return wasShown;
}

bool Docks::shrink() {
  if (beforeEnlarging_.isEmpty()) return false;
  window_.centralWidget()->show();
  window_.restoreState(std::exchange(beforeEnlarging_, {}));
  return true;
}

void Docks::toggleEnlarged() {
  if (shrink()) return;
  beforeEnlarging_ = window_.saveState();
  const bool enlargesViewer = tensors_->isAncestorOf(QApplication::focusWidget());
  for (QDockWidget* dock : all()) dock->setVisible(enlargesViewer && dock == tensors_);
  window_.centralWidget()->setVisible(!enlargesViewer);
}

void Docks::save() {
  settings().setValue("docks", page_ == WindowPage::Graphs ? restingState() : withGraph_);
}

}  // namespace opscope::gui
