#include "window/panels/op_browser.h"

#include <QComboBox>
#include <QGridLayout>
#include <QLineEdit>

#include "formats/formats.h"
#include "window/panels/icons.h"
#include "window/panels/lists.h"
#include "window/panels/property_view.h"

namespace opscope::gui {

OpBrowser::OpBrowser(QWidget* parent)
    : QDialog(parent),
      query_(new QLineEdit),
      format_(new QComboBox),
      list_(new LazyList(1)),
      properties_(new PropertyView) {
  setWindowTitle(tr("Ops"));
  resize(820, 560);
  query_->setPlaceholderText(tr("Find an op"));
  query_->addAction(icon(Icon::Find), QLineEdit::LeadingPosition);
  format_->setAccessibleName(tr("Format"));
  format_->addItem(tr("All formats"));
  for (const Format& format : graphFormats()) format_->addItem(shown(format.id));
  list_->steerFrom(query_);
  list_->setEmptyText(tr("Reading the catalogues…"));

  auto* layout = new QGridLayout(this);
  layout->addWidget(query_, 0, 0);
  layout->addWidget(format_, 0, 1);
  layout->addWidget(list_, 1, 0, 1, 2);
  layout->addWidget(properties_, 0, 2, 2, 1);
  layout->setColumnStretch(0, 2);
  layout->setColumnStretch(2, 4);

  connect(query_, &QLineEdit::textChanged, this, &OpBrowser::filter);
  connect(format_, &QComboBox::currentIndexChanged, this, &OpBrowser::filter);
  connect(list_, &LazyList::chosen, this, [this](int row) {
    properties_->setSheet(opProperties(listed_[row]->formatId, *listed_[row]->schema));
  });
  connect(&job_, &Job::failed, list_, &LazyList::setEmptyText);
  job_.start(&OpBrowser::listOps, [this](std::vector<Op> ops) {
    ops_ = std::move(ops);
    list_->setEmptyText(tr("No op matches."));
    filter();
  });
}

// The newest version of each op, in the order of the names, so that formats' counterparts stand together.
std::vector<OpBrowser::Op> OpBrowser::listOps(const Task& task) {
  std::vector<Op> ops;
  for (const Format& format : graphFormats()) {
    task.throwIfCancelled();
    const std::string id(format.id);
    const std::shared_ptr<const Catalog> catalog = Catalog::shipped(id);
    for (const OpSchema& op : catalog->ops()) {
      if (catalog->find(op.name, op.domain) != &op) continue;
      ops.push_back({id, catalog, &op,
                     shown(op.name + " " + op.category + " " + op.description).remove(u'_').toLower()});
    }
  }
  std::stable_sort(ops.begin(), ops.end(), [](const Op& a, const Op& b) { return a.words < b.words; });
  return ops;
}

void OpBrowser::showOp(const OpLink& op) {
  wanted_ = op;
  format_->setCurrentIndex(op.op.empty() ? std::max(format_->findText(shown(op.formatId)), 0) : 0);
  query_->setText(shown(op.op, 200));
  query_->selectAll();
  filter();
  show();
  raise();
  activateWindow();
}

void OpBrowser::filter() {
  const QString query = query_->text().remove(u'_').trimmed().toLower();
  const std::string format = format_->currentIndex() > 0 ? format_->currentText().toStdString() : "";
  listed_.clear();
  for (const Op& op : ops_) {
    if ((format.empty() || op.formatId == format) && op.words.contains(query)) listed_.push_back(&op);
  }
  std::stable_partition(listed_.begin(), listed_.end(),
                        [&](const Op* op) { return op->words.startsWith(query); });
  list_->setRows(std::ssize(listed_), [this](int row) {
    const OpSchema& op = *listed_[row]->schema;
    return LazyList::Row{shown(op.name), shown(listed_[row]->formatId), diagram::categoryNamed(op.category)};
  });
  const auto wanted = std::find_if(listed_.begin(), listed_.end(), [&](const Op* op) {
    return op->formatId == wanted_.formatId && op->schema->name == wanted_.op &&
           (wanted_.domain.empty() || op->schema->domain == wanted_.domain);
  });
  properties_->setSheet({});
  list_->setCurrentIndex(
      list_->model()->index(wanted == listed_.end() ? 0 : static_cast<int>(wanted - listed_.begin()), 0));
}

}  // namespace opscope::gui
