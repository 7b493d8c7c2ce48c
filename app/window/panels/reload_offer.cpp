#include "window/panels/reload_offer.h"

#include <QBoxLayout>
#include <QFileInfo>
#include <QPushButton>

namespace opscope::gui {

ReloadOffer::ReloadOffer(const GraphState& state, const std::function<void()>& reload)
    : MessageBar("changeBar") {
  auto* button = new QPushButton(tr("Reload (F5)"));
  button->setObjectName("reloadButton");
  connect(button, &QPushButton::clicked, this, reload);
  static_cast<QBoxLayout*>(layout())->insertWidget(1, button);
  connect(&state, &GraphState::documentChanged, this, [this, &state] { watch(state.document()); });
  connect(&watcher_, &QFileSystemWatcher::fileChanged, this, [this](const QString& path) {
    showMessage(tr("%1 has been changed or removed. You are looking at the model as it was before.")
                    .arg(shown(QFileInfo(path).fileName().toStdString())));
    stopWatching();  // A log that keeps growing must not bring a dismissed offer back.
  });
}

void ReloadOffer::watch(const DocumentPtr& document) {
  const ModelPtr model = document ? document->model : nullptr;
  if (model && model == watched_.lock()) return;
  watched_ = model;
  hide();
  stopWatching();
  if (!model) return;
  // They differ for a checkpoint, whose graph is in a file beside it.
  for (const std::string& path : {model->path, model->file->path()})
    watcher_.addPath(QString::fromStdString(path));
}

void ReloadOffer::stopWatching() {
  for (const QString& path : watcher_.files()) watcher_.removePath(path);
}

}  // namespace opscope::gui
