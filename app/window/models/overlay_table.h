#pragma once

#include <QAbstractTableModel>

#include "window/models/graph_state.h"

namespace opscope::gui {

// An overlay's entries, one node a row.
class OverlayTable : public QAbstractTableModel {
 public:
  enum Column : uint8_t { NameColumn, OpColumn, ModuleColumn, ValueColumn, Columns };

  using QAbstractTableModel::QAbstractTableModel;

  void setOverlay(DocumentPtr document, OverlayPtr overlay);
  const NodeRef& nodeAt(int row) const { return overlay_->entries[order_[row]].node; }

  int rowCount(const QModelIndex& parent) const override;
  int columnCount(const QModelIndex& parent) const override { return parent.isValid() ? 0 : Columns; }
  QVariant data(const QModelIndex& index, int role) const override;
  QVariant headerData(int section, Qt::Orientation orientation, int role) const override;
  void sort(int column, Qt::SortOrder direction) override;

 private:
  std::string textOf(int32_t entry, int column) const;

  DocumentPtr document_;
  OverlayPtr overlay_;
  std::vector<std::string> shortNames_;  // By entry.
  std::vector<int32_t> order_;
};

}  // namespace opscope::gui
