#include "window/models/overlay_table.h"

#include <cmath>
#include <limits>
#include <numeric>

#include "base/short_names.h"
#include "model/tensor_tree.h"
#include "window/controls/plain_text.h"

namespace opscope::gui {

void OverlayTable::setOverlay(DocumentPtr document, OverlayPtr overlay) {
  beginResetModel();
  document_ = std::move(document);
  overlay_ = std::move(overlay);
  order_.resize(overlay_ ? overlay_->entries.size() : 0);
  std::iota(order_.begin(), order_.end(), 0);
  shortNames_.clear();
  for (const int32_t entry : order_) shortNames_.push_back(textOf(entry, NameColumn));
  shortNames_ = shortNames(shortNames_, 24);
  endResetModel();
}

int OverlayTable::rowCount(const QModelIndex& parent) const {
  return parent.isValid() ? 0 : std::ssize(order_);
}

std::string OverlayTable::textOf(int32_t entry, int column) const {
  const diagram::Overlay::Entry& row = overlay_->entries[entry];
  if (column == NameColumn) return document_->nameOf(row.node);
  if (column == OpColumn) return opscope::nodeAt(*document_->model, row.node).op;
  if (column == ModuleColumn) return document_->moduleLabelOf(row.node);
  return row.text.empty() && row.value ? overlay_->format(*row.value) : row.text;
}

QVariant OverlayTable::data(const QModelIndex& index, int role) const {
  if (role == Qt::DisplayRole && index.column() == NameColumn) return shown(shortNames_[order_[index.row()]]);
  if (role == Qt::DisplayRole) return shown(textOf(order_[index.row()], index.column()), 300);
  if (role == Qt::ToolTipRole) return plainToolTip(shown(textOf(order_[index.row()], index.column()), 300));
  return role == Qt::TextAlignmentRole ? headerData(index.column(), Qt::Horizontal, role) : QVariant();
}

QVariant OverlayTable::headerData(int section, Qt::Orientation orientation, int role) const {
  if (orientation != Qt::Horizontal) return {};
  if (role == Qt::TextAlignmentRole) {
    return static_cast<int>(Qt::AlignVCenter | (section == ValueColumn ? Qt::AlignRight : Qt::AlignLeft));
  }
  return role == Qt::DisplayRole ? QStringList{tr("Node"), tr("Op"), tr("Module"), tr("Value")}.value(section)
                                 : QVariant();
}

void OverlayTable::sort(int column, Qt::SortOrder direction) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  std::vector<std::pair<double, std::string>> keys(order_.size());
  for (int32_t entry = 0; entry < std::ssize(keys); ++entry) {
    const std::optional<double>& value = overlay_->entries[entry].value;
    if (column == ValueColumn && value) {
      keys[entry].first = std::isnan(*value) ? infinity : *value;
    } else {
      keys[entry] = {-infinity, textOf(entry, column)};
    }
  }
  const auto precedes = [&](int32_t a, int32_t b) {
    return keys[a].first != keys[b].first ? keys[a].first < keys[b].first
                                          : namePrecedes(keys[a].second, keys[b].second);
  };
  beginResetModel();
  std::stable_sort(order_.begin(), order_.end(), [&](int32_t a, int32_t b) {
    return direction == Qt::AscendingOrder ? precedes(a, b) : precedes(b, a);
  });
  endResetModel();
}

}  // namespace opscope::gui
