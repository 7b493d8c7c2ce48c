#include "window/panels/property_view.h"

#include <QApplication>
#include <QTextTable>

#include <QRegularExpression>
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

const QRegularExpression wordEnd("(?<=[_.])|(?<=[a-z])(?=[A-Z])");

// Wide enough for the longest word, since labels break only between words.
double labelWidth(const PropertyTable::Section& section, const QFontMetrics& metrics) {
  int widest = 60;
  for (const PropertyTable::Row& row : section.rows) {
    const QString label = shown(row.label, 200);
    const bool isShortValue = row.value.size() < 14 && row.detail.empty() && !row.other;
    for (const QString& word : isShortValue ? QStringList{label} : label.split(wordEnd))
      widest = std::max(widest, metrics.horizontalAdvance(word));
  }
  return std::min(widest + (section.rows.front().other ? 24 : 10), 150);
}

QColor colorOf(Severity severity) {
  return severity == Severity::Error     ? QColor(0xd23c3c)
         : severity == Severity::Warning ? paint::toQt(currentTheme().warning)
                                         : QApplication::palette().color(QPalette::PlaceholderText);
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
    if (!properties_.title.empty()) startBlock(cursor, 3);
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

void PropertyView::writeValue(QTextCursor& cell, const PropertyTable::Row& row) {
  const QTextCharFormat format = ink(row.faint ? QPalette::PlaceholderText : QPalette::Text);
  const std::string& text = row.value;
  const size_t start = row.linksOnlyName ? text.find('\'') : std::string::npos;
  const size_t end = start == std::string::npos ? start : text.find('\'', start + 1);
  if (end == std::string::npos) return write(cell, text, format, row.link);
  write(cell, text.substr(0, start + 1), format);
  write(cell, text.substr(start + 1, end - start - 1), format, row.link);
  write(cell, text.substr(end), format);
}

void PropertyView::writeSection(QTextCursor& cursor, const PropertyTable::Section& section) {
  const bool labelled =
      std::ranges::any_of(section.rows, [](const PropertyTable::Row& row) { return !row.label.empty(); });
  const bool compares = section.rows.front().other.has_value();
  QTextTableFormat format = fullWidthTable();
  format.setTopMargin(section.title.empty() || cursor.atStart() ? 0 : 12);
  const QTextLength label(QTextLength::FixedLength, labelWidth(section, fontMetrics()));
  if (labelled)
    format.setColumnWidthConstraints(compares ? QList{label, percent(35), percent(35)}
                                              : QList{label, QTextLength()});
  const int titleRows = section.title.empty() ? 0 : 1;
  QTextTable* table = cursor.insertTable(titleRows + static_cast<int>(section.rows.size()),
                                         1 + int{labelled} + int{compares}, format);
  const auto cellAt = [&](int row, int column, const PropertyTable::Row& content) {
    QTextTableCellFormat cellFormat;
    cellFormat.setTopPadding(content.isIndented ? 1 : 3);
    cellFormat.setBottomPadding(content.isIndented ? 1 : 3);
    cellFormat.setLeftPadding(content.isIndented ? 10 : 0);
    cellFormat.setRightPadding(6);
    if (content.differs)
      cellFormat.setBackground(
          paint::toQt(diagram::mixed(currentTheme().warning, currentTheme().background, 0.75)));
    table->cellAt(row, column).setFormat(cellFormat);
    return table->cellAt(row, column).firstCursorPosition();
  };
  if (titleRows > 0) {
    table->mergeCells(0, 0, 1, table->columns());
    QTextCursor cell = cellAt(0, 0, {});
    if (section.severity) {
      QTextCharFormat dot = ink(QPalette::Text);
      dot.setForeground(colorOf(*section.severity));
      cell.insertText(std::array{"○ ", "▲ ", "● "}.at(static_cast<size_t>(*section.severity)), dot);
    }
    write(cell, section.title, ink(QPalette::Text, 1, QFont::DemiBold));
  }
  for (int i = titleRows; i < table->rows(); ++i) {
    const PropertyTable::Row& row = section.rows[i - titleRows];
    // A zero-width space lets a long name break between its words.
    cellAt(i, 0, row).insertText((row.differs ? "≠ " : "") + shown(row.label, 200).replace(wordEnd, "\u200b"),
                                 ink(QPalette::PlaceholderText));
    QTextCursor cell = cellAt(i, int{labelled}, row);
    writeValue(cell, row);
    for (const std::string& line : {row.detail, row.remark}) {
      if (line.empty()) continue;
      startBlock(cell, 1);
      write(cell, line, ink(QPalette::PlaceholderText));
    }
    if (!row.other) continue;
    cell = cellAt(i, 2, row);
    write(cell, *row.other, ink(QPalette::Text));
  }
  cursor.movePosition(QTextCursor::End);
}

}  // namespace opscope::gui
