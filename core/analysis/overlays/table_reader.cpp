#include <algorithm>

#include "analysis/overlays/readers.h"
#include "base/error.h"
#include "base/table_numbers.h"
#include "base/text.h"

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

// The one titled column beside the names, or the one that has a number first. A column without a title holds
// row numbers, as pandas and R write them.
size_t valueColumn(const std::vector<TableRow>& rows, size_t name) {
  const std::vector<std::string>& titles = rows.front().cells;
  std::vector<size_t> titled;
  for (size_t column = 0; column < titles.size(); ++column) {
    if (column != name && !titles[column].empty()) titled.push_back(column);
  }
  std::vector<size_t> numeric;
  for (auto row = rows.begin(); row != rows.end() && numeric.empty(); ++row) {
    std::ranges::copy_if(titled, std::back_inserter(numeric),
                         [&](size_t column) { return looksLikeNumber(row->cell(column)); });
  }
  const std::vector<size_t>& candidates = numeric.empty() ? titled : numeric;
  if (candidates.size() > 1) {
    malformed("the columns {} and {} could both be the values; keep one of them",
              inQuotes(titles[candidates[0]]), inQuotes(titles[candidates[1]]));
  }
  return candidates.at(0);
}

Columns findColumns(const std::vector<TableRow>& rows) {
  const std::vector<std::string>& first = rows.front().cells;
  const bool titlesOnly = rows.size() > 1 && std::none_of(first.begin(), first.end(), looksLikeNumber);
  const size_t name = std::ranges::find_if(first, headsNames) - first.begin();
  const bool saysWhich = titlesOnly && name < first.size();
  const auto hasNumber = [](const TableRow& row) { return looksLikeNumber(row.cell(1)); };
  const Columns columns = saysWhich ? Columns{name, valueColumn(rows, name), true}
                                    : Columns{0, 1, titlesOnly && std::ranges::any_of(rows, hasNumber)};
  const size_t width = saysWhich ? first.size() : 2;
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
