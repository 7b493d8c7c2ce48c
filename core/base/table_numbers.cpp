#include "base/table_numbers.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/error.h"
#include "base/text.h"
#include "base/text_table.h"

namespace opscope {
namespace {

constexpr size_t longestNumber = 400;

// Spaces of three kinds and apostrophes part thousands too. They become underscores.
std::string inAscii(std::string cell) {
  constexpr auto spellings = std::to_array<std::pair<std::string_view, std::string_view>>({{"\u2212", "-"},
                                                                                           {"\u00a0", " "},
                                                                                           {"\u202f", " "},
                                                                                           {" %", "%"},
                                                                                           {" ", "_"},
                                                                                           {"'", "_"},
                                                                                           {"\u2019", "_"}});
  for (const auto& [from, to] : spellings) {
    for (size_t at = 0; (at = cell.find(from, at)) != std::string::npos;) cell.replace(at, from.size(), to);
  }
  if (cell.ends_with('%')) cell.pop_back();
  return cell;
}

// Nothing unless any marks between thousands stand where they belong. Lakhs are groups of two.
std::optional<double> parseWith(const std::string& cell, char mark) {
  if (cell.size() > longestNumber) return std::nullopt;
  std::string text = inAscii(cell);
  const auto partsThousands = [&](char letter) {
    return letter == '_' || letter == (mark == '.' ? ',' : '.');
  };
  const size_t wholeEnd = std::min({text.find(mark), text.find_first_of("eE"), text.size()});
  const size_t firstDigit = text.find_first_not_of("+-");
  for (size_t at = 0; at < text.size(); ++at) {
    if (!partsThousands(text[at])) continue;
    if (at > wholeEnd || at == firstDigit || text[firstDigit] == '0') return std::nullopt;
    const size_t next = std::min(text.find_first_not_of("0123456789", at + 1), text.size());
    const size_t before = at - (text.find_last_not_of("0123456789", at - 1) + 1);
    const bool fits = next - at == 4 || (next - at == 3 && next < wholeEnd);
    if (!fits || before > 3 || text.find_first_of("eE") != std::string::npos) return std::nullopt;
  }
  std::erase_if(text, partsThousands);
  std::replace(text.begin(), text.end(), ',', '.');
  return parseDouble(text);
}

}  // namespace

bool looksLikeNumber(const std::string& cell) { return parseWith(cell, '.') || parseWith(cell, ','); }

void NumberColumn::learn(const std::string& cell) {
  if (mark_ != 0) return;
  const bool withPoint = parseWith(cell, '.').has_value();
  if (withPoint != parseWith(cell, ',').has_value()) mark_ = withPoint ? '.' : ',';
}

std::optional<double> NumberColumn::parse(const std::string& cell) const {
  const std::optional<double> withPoint = parseWith(cell, '.');
  const std::optional<double> withComma = parseWith(cell, ',');
  if (mark_ != 0) {
    const std::optional<double> value = mark_ == '.' ? withPoint : withComma;
    if (!value && (withPoint || withComma))
      malformed("{} does not have the decimal mark '{}' of an earlier row", inQuotes(cell), mark_);
    return value;
  }
  if (!withPoint || !withComma || *withPoint == *withComma || std::isnan(*withPoint)) return withPoint;
  // Programs write decimal points, and semicolons are how a spreadsheet makes room for decimal commas.
  const bool hasComma = cell.find(',') != std::string::npos;
  if (hasComma == (separator_ == ';')) return hasComma ? withComma : withPoint;
  malformed("{} could be {} or {}; save the values without a mark between thousands, or with more decimals",
            inQuotes(cell), *withPoint, *withComma);
}

}  // namespace opscope
