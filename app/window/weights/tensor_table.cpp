#include "window/weights/tensor_table.h"

#include <QApplication>
#include <QPalette>
#include <cmath>

#include "base/text.h"
#include "paint/painter_surface.h"
#include "window/appearance.h"
#include "window/controls/plain_text.h"
#include "window/models/job.h"
#include "window/models/property_table.h"

namespace opscope::gui {
namespace {

QVariant alignmentOf(int column) {
  const bool isNumber = column >= TensorTable::Size && column <= TensorTable::Zeros;
  return static_cast<int>(Qt::AlignVCenter | (isNumber ? Qt::AlignRight : Qt::AlignLeft));
}

}  // namespace

void TensorTable::setDocument(const DocumentPtr& document) {
  beginResetModel();
  document_ = document;
  figures_.assign(document ? document->tensors->branchOfValue.size() : 0, std::nullopt);
  endResetModel();
}

const TensorTree::Branch& TensorTable::branchAt(const QModelIndex& index) const {
  return document_->tensors->branches[index.isValid() ? index.internalId() : 0];
}

QModelIndex TensorTable::indexOfBranch(int32_t branch, int column) const {
  return branch <= 0 ? QModelIndex() : createIndex(document_->tensors->branches[branch].row, column, branch);
}

void TensorTable::setFigures(ValueId value, const WeightFigures& figures) {
  figures_[value] = figures;
  const int32_t branch = document_->tensors->branchOfValue[value];
  Q_EMIT dataChanged(indexOfBranch(branch), indexOfBranch(branch, Remark));
}

QModelIndex TensorTable::index(int row, int column, const QModelIndex& parent) const {
  return hasIndex(row, column, parent) ? indexOfBranch(branchAt(parent).children[row], column)
                                       : QModelIndex();
}

QModelIndex TensorTable::parent(const QModelIndex& child) const {
  return child.isValid() ? indexOfBranch(branchAt(child).parent) : QModelIndex();
}

int TensorTable::rowCount(const QModelIndex& parent) const {
  return document_ && parent.column() <= 0 ? static_cast<int>(branchAt(parent).children.size()) : 0;
}

bool TensorTable::isAlarming(const TensorTree::Branch& branch) const {
  if (!branch.isTensor()) return false;
  const std::optional<WeightFigures>& figures = figures_[branch.first];
  return figures && (!figures->failure.empty() || figures->statistics.nan + figures->statistics.inf > 0);
}

std::string TensorTable::remarkOn(ValueId value) const {
  std::vector<std::string> parts;
  if (const std::optional<WeightFigures>& figures = figures_[value]) {
    if (!figures->failure.empty()) parts.push_back(figures->failure);
    if (figures->statistics.nan > 0) parts.push_back(counted(figures->statistics.nan, "") + " NaN");
    if (figures->statistics.inf > 0) parts.push_back(counted(figures->statistics.inf, "") + " Inf");
  }
  if (const ValueId twin = document_->tensors->tiedTo[value]; twin != noId)
    parts.push_back("tied to " + document_->model->graphs[0].values[twin].name);
  return joined(parts, ", ");
}

std::string TensorTable::textAt(const TensorTree::Branch& branch, int column) const {
  if (column == Name) return std::string(branch.label);
  if (column == Size) return formatCount(branch.elements);
  if (!branch.isTensor()) return column == Type ? counted(branch.last - branch.first, "tensor") : "";
  if (column == Type) return describeType(*document_->model->graphs[0].values[branch.first].weight);
  if (column == Remark) return remarkOn(branch.first);
  const std::optional<WeightFigures>& figures = figures_[branch.first];
  if (!figures) return "…";
  const Statistics& all = figures->statistics;
  if (all.count == 0) return "";
  if (column == Zeros)
    return fmt::format("{:.3g}%", 100.0 * static_cast<double>(all.zeros) / static_cast<double>(all.count));
  const double figure = std::array{all.min, all.max, all.mean, all.std}.at(column - Min);
  return std::isnan(figure) ? "-" : fmt::format("{:.4g}", figure);
}

QVariant TensorTable::data(const QModelIndex& index, int role) const {
  if (!index.isValid()) return {};
  const TensorTree::Branch& branch = branchAt(index);
  const int column = index.column();
  if (role == Qt::DisplayRole) return (column == Remark ? "   " : "") + shown(textAt(branch, column), 300);
  if (role == Qt::TextAlignmentRole) return alignmentOf(column);
  if (role == Qt::ToolTipRole) {
    const std::string text = column == Name ? std::string(branch.path) : textAt(branch, column);
    return text.empty() ? QVariant() : plainToolTip(shown(text, 1000));
  }
  if (role != Qt::ForegroundRole) return {};
  if (isAlarming(branch)) return paint::toQt(currentTheme().warning);
  const bool isFaint = column == Remark || (column != Name && !branch.isTensor());
  return isFaint ? QApplication::palette().color(QPalette::PlaceholderText) : QVariant();
}

QVariant TensorTable::headerData(int section, Qt::Orientation /*orientation*/, int role) const {
  if (role == Qt::TextAlignmentRole) return alignmentOf(section);
  if (role != Qt::DisplayRole) return {};
  return QStringList{tr("Name"), tr("Type"), tr("Elements"), tr("Min"),
                     tr("Max"),  tr("Mean"), tr("Std"),      tr("Zeros")}
      .value(section);
}

}  // namespace opscope::gui
