#pragma once

#include <QAbstractListModel>
#include <QListView>
#include <QStyledItemDelegate>
#include <functional>
#include <optional>

#include "diagram/theme.h"

namespace opscope::gui {

// Draws a category's dot, a name and its faint detail (see detailRole), on one line or on two.
class LabelDelegate : public QStyledItemDelegate {
 public:
  LabelDelegate(int lines, QObject* parent) : QStyledItemDelegate(parent), lines_(lines) {}

  void paint(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const override;
  QSize sizeHint(const QStyleOptionViewItem& option, const QModelIndex& index) const override;

 private:
  int lines_;
};

// A list of any length, whose rows are made when they come into view.
class LazyList : public QListView {
  Q_OBJECT

 public:
  struct Row {
    QString text;
    QString detail;
    std::optional<diagram::Category> category;
  };

  explicit LazyList(int lines, QWidget* parent = nullptr);

  void setRows(int count, std::function<Row(int)> row);
  void setEmptyText(const QString& text);
  // Lets the arrow keys move through the list while the user types in `field`.
  void steerFrom(QWidget* field);

 Q_SIGNALS:
  void chosen(int row);  // By a click or by the keyboard.

 protected:
  void paintEvent(QPaintEvent* event) override;
  bool eventFilter(QObject* watched, QEvent* event) override;

 private:
  class Rows;

  Rows* rows_;
  QString emptyText_;
};

// Calls `chosen` once for each row that the user clicks or moves to, but not when the view only takes the
// focus.
void onUserChoice(QAbstractItemView* view, const std::function<void(const QModelIndex&)>& chosen);

}  // namespace opscope::gui
