#include <QFileDialog>

#include "analysis/extract/extract.h"
#include "analysis/weights/tensor_diagram.h"
#include "base/files.h"
#include "base/output_file.h"
#include "base/text.h"
#include "formats/formats.h"
#include "window/appearance.h"
#include "window/controls/save_dialog.h"
#include "window/graph/scene_painter.h"
#include "window/main_window.h"
#include "window/model_editor.h"
#include "window/models/export_view.h"
#include "window/panels/notices.h"
#include "window/panels/overlay_panel.h"
#include "window/panels/start_page.h"

// What the main window does that asks for a file.
namespace opscope::gui {
namespace {

QString modelFilter() {
  QStringList patterns;
  for (const Format& format : allFormats()) {
    for (const std::string_view extension : format.extensions) patterns << u'*' + shown(extension);
  }
  return QObject::tr("Models (%1 *.tfevents.* *.index.json *.zip);;All files (*)").arg(patterns.join(u' '));
}

// For a model in a bundle, the bundle.
QFileInfo placeOnDisk(const Document& document) {
  const QFileInfo opened(QString::fromStdString(document.path));
  return opened.exists() ? opened : QFileInfo(QString::fromStdString(document.model->path));
}

QString lastFolder() { return QFileInfo(recentFiles().value(0)).path(); }

QString askForModel(QWidget* parent, const QString& title) {
  return QFileDialog::getOpenFileName(parent, title, lastFolder(), modelFilter(), nullptr,
                                      QFileDialog::HideNameFilterDetails);
}

}  // namespace

void MainWindow::browse() {
  if (const QString path = askForModel(this, tr("Open a Model")); !path.isEmpty()) open(path);
}

void MainWindow::browseToCompare() {
  if (const QString path = askForModel(this, tr("Compare With")); !path.isEmpty()) compareWith(path);
}

void MainWindow::browseForFolder() {
  const QString path = QFileDialog::getExistingDirectory(
      this, tr("Open a SavedModel, Checkpoint or Log Folder"), lastFolder());
  if (!path.isEmpty()) open(path);
}

void MainWindow::browseForOverlay() {
  if (!refusesWithoutGraph()) overlays_->browse();
}

void MainWindow::browseForExport() {
  if (!state().scene()) return;
  const QFileInfo model = placeOnDisk(*state().document());
  const QString path =
      askToSave(this, {tr("Export the Graph"), model.path(), model.completeBaseName(),
                       tr("SVG (*.svg);;PNG (*.png);;PDF (*.pdf);;Graphviz (*.dot);;JSON (*.json)")});
  if (!path.isEmpty()) exportTo(path);
}

void MainWindow::exportTo(const QString& path) {
  if (!state().scene()) return;
  exportJob_.start(
      [scene = state().scene(), shading = state().shading(), marks = state().marks(), &theme = currentTheme(),
       file = path.toStdString()](const Task& task) {
        task.report("Exporting");
        const ModelPtr& model = scene->diagram.tree->model;
        hasGraph(*model)
            ? exportView({scene->diagram, theme, shading.get(),
                          [&](diagram::Surface& surface) { drawMarks(surface, *scene, marks, theme); }},
                         file, task)
            : exportView({buildTensorDiagram(model, {}, task), theme}, file, task);
        return file;
      },
      [this](const std::string& file) { activity_->showMessage(tr("Exported to ") + shown(file), 5000); });
}

void MainWindow::browseToExtract() {
  if (refusesWithoutGraph()) return;
  if (editor_->hasEdits())
    return messages_->showMessage(
        tr("A part is cut from a file, so save the edited model and open that first."));
  if (state().selection().empty()) return messages_->showMessage(tr("Select the nodes to extract first."));
  QString extension;
  try {
    extension = QString::fromStdString(partExtension(*state().document()->model));
  } catch (const Error& error) {
    return messages_->showMessage(shown(error.what()));
  }
  const std::optional<ExtractChoice> choice = askHowToExtract(this);
  if (!choice) return;
  const QFileInfo model = placeOnDisk(*state().document());
  const QString path =
      askToSave(this, {tr("Extract the Selection"), model.path(), model.completeBaseName() + "-part",
                       tr("Model (*%1)").arg(extension)});
  if (!path.isEmpty()) extractTo(path, *choice);
}

void MainWindow::extractTo(const QString& path, ExtractChoice choice) {
  exportJob_.start(
      [document = state().document(), selection = state().selection(), bench = run_->workbench(), choice,
       file = path.toStdString()](const Task& task) {
        return extractSelection(*document, selection, *bench, file, choice, task);
      },
      [this](const std::vector<std::string>& lines) { report_->showLines(lines); });
}

void MainWindow::browseForLabels() {
  const QString path = QFileDialog::getOpenFileName(this, tr("Open Labels or Tokens"), lastFolder(),
                                                    tr("Labels (*.txt *.json);;All files (*)"));
  if (!path.isEmpty()) attempt([&] { run_->chooseLabels(readLabels(path.toStdString())); });
}

void MainWindow::browseForReport() {
  if (!writeReport_)
    return messages_->showMessage(tr("A report is of Find NaN or of a comparison; do one first."));
  const QFileInfo model = placeOnDisk(*state().document());
  const QString path = askToSave(
      this, {tr("Export a Report"), model.path(), model.completeBaseName() + "-report", tr("HTML (*.html)")});
  if (!path.isEmpty()) exportReportTo(path);
}

void MainWindow::exportReportTo(const QString& path) {
  if (!writeReport_) return;
  exportJob_.start(
      [write = writeReport_, file = path.toStdString()](const Task& task) {
        if (lowerExtension(file) != ".html")
          malformed("{}: the report's name must end in .html", printable(file));
        writeFile(file, write(task));
        return file;
      },
      [this](const std::string& file) { activity_->showMessage(tr("Exported to ") + shown(file), 5000); });
}

}  // namespace opscope::gui
