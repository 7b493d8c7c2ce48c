#pragma once

#include <QAbstractItemModel>

#include "window/models/document.h"

namespace opscope::gui {

// A model's groups with their nodes, then its other graphs. Rows are made when their parent is first opened.
class OutlineModel : public QAbstractItemModel {
 public:
  using QAbstractItemModel::QAbstractItemModel;

  void setDocument(DocumentPtr document);
  std::optional<Target> targetAt(const QModelIndex& index) const;
  std::optional<Entry> entryAt(const QModelIndex& index) const;
  QModelIndex indexOf(const Target& target) const;

  QModelIndex index(int row, int column, const QModelIndex& parent) const override;
  QModelIndex parent(const QModelIndex& child) const override;
  int rowCount(const QModelIndex& parent) const override;
  int columnCount(const QModelIndex& /*parent*/) const override { return 1; }
  bool hasChildren(const QModelIndex& parent) const override;
  QVariant data(const QModelIndex& index, int role) const override;

 private:
  enum class Kind : uint8_t { Group, Item, Functions, Function };
  struct Line {
    Kind kind = Kind::Group;
    int32_t id = 0;
    int32_t parent = noId;
    int32_t firstChild = noId;  // noId until they are made.
    int32_t childCount = 0;
  };

  static int32_t lineAt(const QModelIndex& index);
  QModelIndex indexOfLine(int32_t line) const;
  Line opened(int32_t line) const;
  std::vector<Line> childrenOf(const Line& line) const;
  int32_t childLine(int32_t parent, Kind kind, int32_t id) const;

  DocumentPtr document_;
  std::vector<diagram::ItemId> firstItems_;  // By group; it puts groups in order among their sibling nodes.
  mutable std::vector<Line> lines_;          // The root comes first.
};

}  // namespace opscope::gui
