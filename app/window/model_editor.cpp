#include "window/model_editor.h"
#include "formats/formats.h"

#include <QFileInfo>
#include <QInputDialog>
#include <QMenu>
#include <QMessageBox>

#include "window/controls/save_dialog.h"

namespace opscope::gui {

ModelEditor::ModelEditor(GraphState& state, QWidget& window)
    : QObject(&window), state_(state), window_(window) {
  connect(&state, &GraphState::documentChanged, this, [this] {
    const ModelPtr model = state_.document() ? state_.document()->model : nullptr;
    if (model == shown_) return;
    job_.cancel();
    original_ = shown_ = model;
    edits_.clear();
    isSaved_ = true;
  });
}

void ModelEditor::addActions(QMenu& menu) {
  using enum Edit::Kind;
  for (const auto& item : {std::pair(tr("&Rename…"), Rename),
                           {tr("&Add as an Output"), AddOutput},
                           {tr("&Drop This Output"), DropOutput},
                           {tr("Re&move This Node"), RemoveNode},
                           {tr("Set an A&ttribute…"), SetAttribute}}) {
    QAction* action = menu.addAction(item.first, this, [this, kind = item.second] { addForSelection(kind); });
    connect(&menu, &QMenu::aboutToShow, action,
            [this, action] { action->setEnabled(state_.selection().size() == 1); });
  }
  QAction* fix = menu.addAction(tr("&Fix the Dimensions That Are Set"), this, &ModelEditor::fixDimensions);
  connect(&menu, &QMenu::aboutToShow, fix,
          [this, fix] { fix->setEnabled(state_.document() && !state_.document()->dims.empty()); });
  menu.addAction(tr("Stri&p Metadata"), this, [this] { add({{StripMetadata}}); });
  menu.addSeparator();
  menu.addAction(tr("&Undo the Last Edit"), this,
                 [this] {
                   if (hasEdits()) apply({edits_.begin(), edits_.end() - 1});
                 })
      ->setShortcut(QKeySequence("Ctrl+Z"));
  menu.addAction(
          tr("&Save As…"), this,
          [this] {
            if (!original_) return;
            const QFileInfo file(QString::fromStdString(original_->path));
            const QString ending = file.suffix() == "meta"
                                       ? "meta"
                                       : shown(formatById(original_->formatId).extensions[0]).mid(1);
            const QString filter = original_->formatName.starts_with("TensorFlow SavedModel")
                                       ? tr("New folder (*)")
                                       : tr("Model (*.%1)").arg(ending);
            if (const QString path = askToSave(&window_, {tr("Save the Model As"), file.path(),
                                                          file.completeBaseName() + "-edited", filter});
                !path.isEmpty())
              saveAs(path);
          })
      ->setShortcut(QKeySequence("Ctrl+S"));
}

void ModelEditor::addForSelection(Edit::Kind kind) {
  if (state_.selection().size() != 1) return;
  const DocumentPtr document = state_.document();
  const std::vector<TensorRef> results = document->resultsFirst(state_.selection());
  if (results.empty()) return;
  // Every format names tensors, and a tensor's name also stands for its node.
  Edit edit{kind, qualifiedName(*document->model, results[0])};
  if (kind == Edit::Kind::Rename || kind == Edit::Kind::SetAttribute) {
    const bool renames = kind == Edit::Kind::Rename;
    bool isAccepted = false;
    const QString text =
        QInputDialog::getText(&window_, renames ? tr("Rename") : tr("Set an Attribute"),
                              renames ? tr("New name") : tr("ATTRIBUTE=VALUE, such as strides=2,2"),
                              QLineEdit::Normal, {}, &isAccepted);
    if (!isAccepted || state_.document() != document) return;
    edit.attribute = renames ? "" : text.section(u'=', 0, 0).trimmed().toStdString();
    edit.value = (renames ? text : text.section(u'=', 1)).trimmed().toStdString();
  }
  add({edit});
}

void ModelEditor::fixDimensions() {
  std::vector<Edit> more;
  for (const auto& [name, size] : state_.document()->dims)
    more.push_back({Edit::Kind::FixDimension, name, std::to_string(size)});
  add(more);
}

void ModelEditor::add(const std::vector<Edit>& more) {
  std::vector<Edit> edits = edits_;
  edits.insert(edits.end(), more.begin(), more.end());
  if (original_) apply(edits);
}

void ModelEditor::apply(const std::vector<Edit>& edits) {
  job_.start(
      [original = original_, edits, before = state_.document()](const Task& task) {
        const ModelPtr model =
            edits.empty() ? original : std::make_shared<const Model>(applyEdits(original, edits, task).model);
        return makeDocument(before->path, model, before->entry, before->dims, task);
      },
      [this, edits](const DocumentPtr& document) {
        edits_ = edits;
        isSaved_ = edits.empty();
        shown_ = document->model;
        state_.setDocument(document, {state_.options().expand, state_.options().open});
      });
}

void ModelEditor::saveAs(const QString& path) {
  job_.start([original = original_, edits = edits_, file = path.toStdString()](
                 const Task& task) { return saveRevision(applyEdits(original, edits, task), file, task); },
             [this, path](const std::vector<std::string>& /*files*/) {
               isSaved_ = true;
               Q_EMIT saved(path);
             });
}

bool ModelEditor::mayDiscard() {
  return isSaved_ || QMessageBox::question(&window_, tr("Unsaved Edits"),
                                           tr("The edits to this model have not been saved."),
                                           QMessageBox::Discard | QMessageBox::Cancel,
                                           QMessageBox::Cancel) == QMessageBox::Discard;
}

}  // namespace opscope::gui
