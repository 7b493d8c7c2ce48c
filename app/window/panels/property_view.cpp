#include "window/panels/property_view.h"

#include <QApplication>
#include <QTextTable>

#include "paint/painter_surface.h"
#include "window/appearance.h"
#include "window/models/job.h"

namespace opscope::gui {
namespace {

QTextCharFormat ink(QPalette::ColorRole role, double size = 1, QFont::Weight weight = QFont::Normal) {
  QTextCharFormat format;
  format.setForeground(QApplication::palette().color(role));
  format.setFontPointSize(QApplication::font().pointSizeF() * size);
  format.setFontWeight(weight);
  return format;
}

void startBlock(QTextCursor& cursor, double spaceAbove) {
  QTextBlockFormat format;
  format.setTopMargin(spaceAbove);
  cursor.insertBlock(format);
}

QTextLength percent(double share) { return QTextLength(QTextLength::PercentageLength, share); }

// Attributes often have long names and short values.
double labelShare(const PropertyTable::Section& section) {
  size_t label = 0, value = 0;
  for (const PropertyTable::Row& row : section.rows) {
    label = std::max(label, row.label.size());
    value = std::max({value, row.value.size(), row.detail.size(), row.remark.size()});
  }
  constexpr size_t longestShort = 13;
  return label > longestShort && label > value ? 58 : 32;
}

QTextTableFormat fullWidthTable() {
  QTextTableFormat format;
  format.setBorder(0);
  format.setCellSpacing(0);
  format.setWidth(percent(100));
  return format;
}

}  // namespace

PropertyView::PropertyView(QWidget* parent) : QTextBrowser(parent) {
  setProperty("flat", true);
  setOpenLinks(false);
  setWordWrapMode(QTextOption::WrapAtWordBoundaryOrAnywhere);
  setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
  setContextMenuPolicy(Qt::NoContextMenu);
  document()->setDocumentMargin(10);
  document()->setUndoRedoEnabled(false);
  // Queued, and by value: what follows the link may well replace this text.
  connect(this, &QTextBrowser::anchorClicked, this, [this](const QUrl& url) {
    QMetaObject::invokeMethod(
        this, [this, link = links_.at(url.fragment().toInt())] { Q_EMIT followed(link); },
        Qt::QueuedConnection);
  });
}

void PropertyView::setSheet(PropertyTable properties) {
  properties_ = std::move(properties);
  typeset();
}

void PropertyView::changeEvent(QEvent* event) {
  QTextBrowser::changeEvent(event);
  if (event->type() == QEvent::StyleChange) typeset();
}

void PropertyView::typeset() {
  clear();
  links_.clear();
  QTextCursor cursor(document());
  cursor.beginEditBlock();
  write(cursor, properties_.title, ink(QPalette::Text, 1.4, QFont::DemiBold), properties_.titleLink);
  if (!properties_.name.empty()) {
    startBlock(cursor, 3);
    write(cursor, properties_.name, ink(QPalette::Text));
  }
  if (!properties_.description.empty()) {
    startBlock(cursor, 6);
    write(cursor, properties_.description, ink(QPalette::PlaceholderText));
  }
  if (properties_.warning) writeWarning(cursor, *properties_.warning);
  for (const PropertyTable::Section& section : properties_.sections) writeSection(cursor, section);
  cursor.endEditBlock();
  moveCursor(QTextCursor::Start);
}

void PropertyView::write(QTextCursor& cursor, const std::string& text, QTextCharFormat format,
                         const SheetLink& link) {
  if (!std::holds_alternative<std::monostate>(link)) {
    format.setAnchor(true);
    format.setAnchorHref(u'#' + QString::number(links_.size()));
    format.setForeground(QApplication::palette().color(QPalette::Link));
    links_.push_back(link);
  }
  cursor.insertText(shown(text, 2000), format);
}

void PropertyView::writeWarning(QTextCursor& cursor, const PropertyTable::Row& warning) {
  QTextTableFormat format = fullWidthTable();
  format.setTopMargin(10);
  format.setCellPadding(8);
  format.setBackground(paint::toQt(diagram::mixed(currentTheme().warning, currentTheme().background, 0.86)));
  cursor.insertTable(1, 1, format);
  write(cursor, warning.label, ink(QPalette::Text));
  if (!warning.value.empty()) {
    startBlock(cursor, 4);
    write(cursor, warning.value, ink(QPalette::Text, 1, QFont::DemiBold), warning.link);
  }
  cursor.movePosition(QTextCursor::End);
}

void PropertyView::writeSection(QTextCursor& cursor, const PropertyTable::Section& section) {
  const bool labelled = std::any_of(section.rows.begin(), section.rows.end(),
                                    [](const PropertyTable::Row& row) { return !row.label.empty(); });
  QTextTableFormat format = fullWidthTable();
  format.setTopMargin(12);
  if (labelled)
    format.setColumnWidthConstraints({percent(labelShare(section)), percent(100 - labelShare(section))});
  QTextTableCellFormat cellFormat;
  cellFormat.setTopPadding(3);
  cellFormat.setBottomPadding(3);
  cellFormat.setRightPadding(6);
  QTextTable* table = cursor.insertTable(1 + std::ssize(section.rows), labelled ? 2 : 1, format);
  table->mergeCells(0, 0, 1, table->columns());
  const auto cellAt = [&](int row, int column) {
    table->cellAt(row, column).setFormat(cellFormat);
    return table->cellAt(row, column).firstCursorPosition();
  };
  QTextCursor cell = cellAt(0, 0);
  write(cell, section.title, ink(QPalette::Text, 1, QFont::DemiBold));
  for (int i = 1; i < table->rows(); ++i) {
    const PropertyTable::Row& row = section.rows[i - 1];
    cell = cellAt(i, 0);
    // A zero-width space lets a long name break between its words.
    cell.insertText(shown(row.label, 200).replace(u'_', "_\u200b"), ink(QPalette::PlaceholderText));
    cell = cellAt(i, table->columns() - 1);
    write(cell, row.value, ink(row.faint ? QPalette::PlaceholderText : QPalette::Text), row.link);
    for (const std::string& line : {row.detail, row.remark}) {
      if (line.empty()) continue;
      startBlock(cell, 1);
      write(cell, line, ink(QPalette::PlaceholderText));
    }
  }
  cursor.movePosition(QTextCursor::End);
}

}  // namespace opscope::gui
