#include "inputs/table_input.h"

#include <algorithm>
#include <functional>
#include <iterator>
#include <sstream>
#include <utility>

#include "base/error.h"
#include "base/table_numbers.h"
#include "base/text.h"
#include "base/text_table.h"

namespace opscope {
namespace {

using Cells = std::vector<std::string>;

// Calls `visit` on each row that is not empty or a comment. np.savetxt parts the numbers by spaces.
void forEachRow(std::string_view text, const std::function<void(const Cells&)>& visit) {
  for (TableRows rows(text); !rows.atEnd();) {
    Cells cells = rows.take();
    if (cells.empty() || cells[0].starts_with('#')) continue;
    if (cells.size() == 1) {
      std::istringstream words(cells[0]);
      cells.assign(std::istream_iterator<std::string>(words), {});
    }
    withContext(fmt::format("row {}", rows.number()), [&] { visit(cells); });
  }
}

bool countsFromZero(const Cells& cells) {
  for (size_t i = 0; i < cells.size(); ++i) {
    if (cells[i] != std::to_string(i)) return false;
  }
  return true;
}

}  // namespace

NumberTable readNumberTable(const MappedFile& file) {
  const std::string text = plainText(file);
  NumberColumn reader(TableRows(text).separator());
  Cells first;
  forEachRow(text, [&](const Cells& cells) {
    if (first.empty()) first = cells;
    for (const std::string& cell : cells) reader.learn(cell);
  });
  if (first.empty()) malformed("it holds no numbers");
  // A column without a title holds the rows' names, as pandas and R write them.
  NumberTable table{.hadRowNames = first[0].empty()};
  table.hadTitles = table.hadRowNames || std::none_of(first.begin(), first.end(), looksLikeNumber);
  table.mayStartWithTitles = countsFromZero(first);
  std::vector<double> numbers;
  int64_t rows = 0;
  bool isTitles = table.hadTitles;
  size_t width = 0;
  forEachRow(text, [&](const Cells& cells) {
    if (std::exchange(isTitles, false)) return;
    if (rows++ == 0)
      width = table.hadTitles && cells.size() > 1 ? std::max(first.size(), cells.size()) : cells.size();
    if (cells.size() != width)
      malformed("it has {} values, but the table has {} columns", cells.size(), width);
    for (size_t i = table.hadRowNames ? 1 : 0; i < width; ++i) {
      const std::optional<double> number = cells[i].ends_with('%') ? std::nullopt : reader.parse(cells[i]);
      if (!number) malformed("column {} holds {}, not a plain number", i + 1, inQuotes(cells[i]));
      numbers.push_back(*number);
    }
  });
  if (numbers.empty()) malformed("it holds no numbers");
  table.numbers = Tensor::of({rows, std::ssize(numbers) / rows}, numbers);
  return table;
}

}  // namespace opscope
