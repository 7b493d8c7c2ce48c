#include <algorithm>

#include "base/error.h"
#include "base/table_numbers.h"
#include "base/text.h"
#include "diagram/overlays/readers.h"

// Names and values as a script or a spreadsheet saves them.
namespace opscope::diagram {
namespace {

struct TableRow {
  size_t number = 0;  // In the file, from 1.
  std::vector<std::string> cells;

  std::string cell(size_t column) const { return column < cells.size() ? cells[column] : ""; }
};

// Leaves out titles and empty rows, and the empty columns at the left of a table.
std::vector<TableRow> readRows(TableRows& table) {
  std::vector<TableRow> rows;
  ptrdiff_t margin = PTRDIFF_MAX;
  const auto isFilled = [](const std::string& cell) { return !cell.empty(); };
  while (!table.atEnd()) {
    std::vector<std::string> cells = table.take();
    if (std::count_if(cells.begin(), cells.end(), isFilled) < 2) continue;
    margin = std::min(margin, std::find_if(cells.begin(), cells.end(), isFilled) - cells.begin());
    rows.push_back({table.number(), std::move(cells)});
  }
  for (TableRow& row : rows) row.cells.erase(row.cells.begin(), row.cells.begin() + margin);
  return rows;
}

bool headsNames(const std::string& title) {
  const std::string lower = lowerCase(title);
  return lower.ends_with("name") || lower == "node" || lower == "tensor" || lower == "layer";
}

struct Columns {
  size_t name = 0;
  size_t value = 1;
  bool headed = false;
};

// A column without a title holds row numbers, as pandas and R write them.
Columns columnsUnder(const std::vector<std::string>& titles, const std::vector<TableRow>& rows) {
  const size_t name = std::find_if(titles.begin(), titles.end(), headsNames) - titles.begin();
  std::vector<size_t> others;
  for (size_t column = 0; column < titles.size(); ++column) {
    if (column != name && !titles[column].empty()) others.push_back(column);
  }
  std::vector<size_t> numeric;
  for (const TableRow& row : std::span(rows).subspan(1)) {
    for (size_t i = 0; i < others.size() && others[i] < row.cells.size(); ++i) {
      if (looksLikeNumber(row.cells[others[i]])) numeric.push_back(others[i]);
    }
    if (!numeric.empty()) break;
  }
  const std::vector<size_t>& candidates = numeric.empty() ? others : numeric;
  if (candidates.size() > 1) {
    malformed("the columns {} and {} could both be the values; keep one of them",
              inQuotes(titles[candidates[0]]), inQuotes(titles[candidates[1]]));
  }
  return {name, candidates.at(0), true};
}

Columns findColumns(const std::vector<TableRow>& rows) {
  const std::vector<std::string>& first = rows.front().cells;
  const bool titlesOnly = rows.size() > 1 && std::none_of(first.begin(), first.end(), looksLikeNumber);
  Columns columns;
  size_t width = 2;
  if (titlesOnly && std::any_of(first.begin(), first.end(), headsNames)) {
    columns = columnsUnder(first, rows);
    width = first.size();
  } else if (titlesOnly) {
    columns.headed = std::any_of(rows.begin(), rows.end(),
                                 [](const TableRow& row) { return looksLikeNumber(row.cell(1)); });
  }
  for (const TableRow& row : rows) {
    if (row.cells.size() <= width) continue;
    malformed("row {} has {} columns; an overlay has {}", row.number, row.cells.size(),
              width == 2 ? "two, a name and a value" : "no more than its header");
  }
  return columns;
}

}  // namespace

OverlayFile readTable(std::string_view text) {
  TableRows table(text);
  std::vector<TableRow> rows = readRows(table);
  OverlayFile file;
  if (rows.empty()) return file;
  const Columns columns = findColumns(rows);
  if (columns.headed) {
    file.overlay.title = rows.front().cell(columns.value);
    rows.erase(rows.begin());
  }
  std::erase_if(rows, [&](const TableRow& row) { return row.cell(columns.value).empty(); });

  NumberColumn numbers(table.separator());
  for (const TableRow& row : rows) numbers.learn(row.cell(columns.value));
  bool anyNumber = false;
  for (const TableRow& row : rows) {
    const std::string cell = row.cell(columns.value);
    const auto value = withContext(fmt::format("row {}", row.number), [&] { return numbers.parse(cell); });
    file.records.push_back(
        {{row.cell(columns.name)}, {.value = value, .text = value && !cell.ends_with('%') ? "" : cell}});
    anyNumber = anyNumber || value;
  }
  if (!anyNumber) colorByText(file.records);
  return file;
}

}  // namespace opscope::diagram
