#pragma once

#include <QAbstractItemModel>

#include "analysis/weights/figures.h"
#include "window/models/document.h"

namespace opscope::gui {

// The tree of a document without a graph, with the statistics that have been worked out so far.
class TensorTable : public QAbstractItemModel {
  Q_OBJECT

 public:
  enum Column : uint8_t { Name, Type, Size, Min, Max, Mean, Std, Zeros, Remark, ColumnCount };

  using QAbstractItemModel::QAbstractItemModel;

  const DocumentPtr& document() const { return document_; }
  void setDocument(const DocumentPtr& document);

  const TensorTree::Branch& branchAt(const QModelIndex& index) const;
  QModelIndex indexOfBranch(int32_t branch, int column = Name) const;
  bool hasFigures(ValueId value) const { return figures_[value].has_value(); }
  void setFigures(ValueId value, const WeightFigures& figures);

  QModelIndex index(int row, int column, const QModelIndex& parent) const override;
  QModelIndex parent(const QModelIndex& child) const override;
  int rowCount(const QModelIndex& parent) const override;
  int columnCount(const QModelIndex& /*parent*/) const override { return ColumnCount; }
  QVariant data(const QModelIndex& index, int role) const override;
  QVariant headerData(int section, Qt::Orientation orientation, int role) const override;

 private:
  std::string textAt(const TensorTree::Branch& branch, int column) const;
  std::string remarkOn(ValueId value) const;
  bool isAlarming(const TensorTree::Branch& branch) const;

  DocumentPtr document_;
  std::vector<std::optional<WeightFigures>> figures_;  // By value.
};

}  // namespace opscope::gui
