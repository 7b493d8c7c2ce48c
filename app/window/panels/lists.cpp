#include "window/panels/lists.h"

#include <QApplication>
#include <QKeyEvent>
#include <QPainter>

#include "paint/painter_surface.h"
#include "window/appearance.h"
#include "window/controls/plain_text.h"
#include "window/models/item_text.h"

namespace opscope::gui {

void LabelDelegate::paint(QPainter* painter, const QStyleOptionViewItem& option,
                          const QModelIndex& index) const {
  option.widget->style()->drawPrimitive(QStyle::PE_PanelItemViewItem, &option, painter, option.widget);
  const QFontMetrics& metrics = option.fontMetrics;
  const int height = metrics.height();
  QRect line(option.rect.x() + 6, option.rect.center().y() + 1 - lines_ * height / 2,
             option.rect.width() - 12, height);
  painter->save();
  if (const QVariant category = index.data(categoryRole); category.isValid()) {
    painter->setRenderHint(QPainter::Antialiasing);
    painter->setPen(QApplication::palette().color(QPalette::Mid));
    painter->setBrush(paint::toQt(currentTheme().header(static_cast<diagram::Category>(category.toInt()))));
    painter->drawRoundedRect(QRectF(line.x() + 0.5, line.center().y() - 3.5, 9, 9), 2.5, 2.5);
    line.setLeft(line.left() + 16);
  }
  const QString text = metrics.elidedText(index.data().toString(),
                                          lines_ == 1 ? Qt::ElideMiddle : Qt::ElideLeft, line.width());
  painter->setPen(QApplication::palette().color(QPalette::Text));
  painter->drawText(line, Qt::AlignLeft | Qt::TextSingleLine, text);
  line = lines_ == 1 ? line.adjusted(metrics.horizontalAdvance(text) + 10, 0, 0, 0)
                     : line.translated(0, height + 1);
  if (line.width() > 2 * height) {
    painter->setPen(QApplication::palette().color(QPalette::PlaceholderText));
    painter->drawText(line, (lines_ == 1 ? Qt::AlignRight : Qt::AlignLeft) | Qt::TextSingleLine,
                      metrics.elidedText(index.data(detailRole).toString(), Qt::ElideRight, line.width()));
  }
  painter->restore();
}

QSize LabelDelegate::sizeHint(const QStyleOptionViewItem& option, const QModelIndex& /*index*/) const {
  return {80, lines_ * option.fontMetrics.height() + 7 + 2 * lines_};
}

class LazyList::Rows : public QAbstractListModel {
 public:
  using QAbstractListModel::QAbstractListModel;

  void reset(int count, std::function<Row(int)> row) {
    beginResetModel();
    count_ = count;
    row_ = std::move(row);
    endResetModel();
  }

  int rowCount(const QModelIndex& parent) const override { return parent.isValid() ? 0 : count_; }

  QVariant data(const QModelIndex& index, int role) const override {
    switch (role) {
      case Qt::DisplayRole: return row_(index.row()).text;
      case detailRole: return row_(index.row()).detail;
      case Qt::ToolTipRole: return plainToolTip(row_(index.row()).text + u'\n' + row_(index.row()).detail);
      case categoryRole:
        if (const auto category = row_(index.row()).category) return static_cast<int>(*category);
        return {};
      default: return {};
    }
  }

 private:
  int count_ = 0;
  std::function<Row(int)> row_;
};

LazyList::LazyList(int lines, QWidget* parent) : QListView(parent), rows_(new Rows(this)) {
  QListView::setModel(rows_);
  setItemDelegate(new LabelDelegate(lines, this));
  setUniformItemSizes(true);
  setLayoutMode(Batched);
  setBatchSize(5000);
  setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
  setProperty("flat", true);
  onUserChoice(this, [this](const QModelIndex& index) { Q_EMIT chosen(index.row()); });
}

void LazyList::setRows(int count, std::function<Row(int)> row) { rows_->reset(count, std::move(row)); }

void LazyList::setEmptyText(const QString& text) {
  emptyText_ = text;
  viewport()->update();
}

void LazyList::steerFrom(QWidget* field) { field->installEventFilter(this); }

bool LazyList::eventFilter(QObject* watched, QEvent* event) {
  const int key = event->type() == QEvent::KeyPress ? static_cast<QKeyEvent*>(event)->key() : 0;
  const int count = rows_->rowCount({});
  if ((key != Qt::Key_Down && key != Qt::Key_Up) || count == 0 ||
      isAncestorOf(qobject_cast<QWidget*>(watched))) {
    return QListView::eventFilter(watched, event);
  }
  setCurrentIndex(
      rows_->index(std::clamp(currentIndex().row() + (key == Qt::Key_Down ? 1 : -1), 0, count - 1)));
  return true;
}

void LazyList::paintEvent(QPaintEvent* event) {
  if (rows_->rowCount({}) > 0) return QListView::paintEvent(event);
  QPainter painter(viewport());
  painter.setPen(QApplication::palette().color(QPalette::PlaceholderText));
  painter.drawText(viewport()->rect().adjusted(16, 24, -16, 0), Qt::AlignHCenter | Qt::TextWordWrap,
                   emptyText_);
}

void onUserChoice(QAbstractItemView* view, const std::function<void(const QModelIndex&)>& chosen) {
  QObject::connect(view, &QAbstractItemView::clicked, view, chosen);
  QObject::connect(view->selectionModel(), &QItemSelectionModel::selectionChanged, view,
                   [chosen](const QItemSelection& selected) {
                     if (!selected.empty() && QApplication::mouseButtons() == Qt::NoButton)
                       chosen(selected.front().topLeft());
                   });
}

}  // namespace opscope::gui
