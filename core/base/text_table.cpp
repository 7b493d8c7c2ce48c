#include "base/text_table.h"

#include <iconv.h>

#include <algorithm>
#include <charconv>

#include "base/error.h"
#include "base/table_numbers.h"
#include "base/text.h"

namespace opscope {
namespace {

constexpr size_t largestFile = size_t{1} << 30;

// A quoted cell may hold separators, line ends and doubled quotes.
std::vector<std::string> takeCells(std::string_view& text, char separator) {
  std::vector<std::string> cells(1);
  bool quoted = false;
  bool blank = true;
  size_t i = 0;
  for (; i < text.size() && (quoted || text[i] != '\n'); ++i) {
    if (quoted && text.substr(i, 2) == "\"\"") {
      cells.back() += text[++i];
    } else if (text[i] == '"' && (quoted || blank)) {
      quoted = !quoted;
    } else if (text[i] == separator && !quoted) {
      cells.emplace_back();
      blank = true;
    } else {
      cells.back() += text[i];
      blank = blank && (text[i] == ' ' || text[i] == '\t');
    }
  }
  text.remove_prefix(std::min(i + 1, text.size()));
  for (std::string& cell : cells) cell = std::string(trimmed(cell));
  while (!cells.empty() && cells.back().empty()) cells.pop_back();
  return cells;
}

// Names may hold any of the separators (TFLite's hold semicolons), so take that which most often gives a
// number, or else two cells.
char separatorOf(std::string_view text) {
  constexpr int sampleRows = 50;
  char best = ',';
  int bestScore = 0;
  for (const char separator : {'\t', ';', ','}) {
    std::string_view rest = text;
    int score = 0;
    for (int row = 0; row < sampleRows && !rest.empty(); ++row) {
      const std::vector<std::string> cells = takeCells(rest, separator);
      if (cells.size() >= 2) score += std::any_of(cells.begin(), cells.end(), looksLikeNumber) ? 2 : 1;
    }
    if (score > bestScore) best = separator;
    bestScore = std::max(bestScore, score);
  }
  return best;
}

}  // namespace

std::string toUtf8(std::string text, const char* encoding) {
  std::string result(2 * text.size(), '\0');
  char* in = text.data();
  char* out = result.data();
  size_t inLeft = text.size();
  size_t outLeft = result.size();
  iconv_t converter = iconv_open("UTF-8", encoding);
  iconv(converter, &in, &inLeft, &out, &outLeft);
  iconv_close(converter);
  if (inLeft > 0) malformed("its text is not valid {}", encoding);
  result.resize(result.size() - outLeft);
  return result;
}

std::string plainText(const MappedFile& file) {
  if (file.size() > largestFile) overLimit("a text file may have at most {}", formatBytes(largestFile));
  std::string text = file.read(file.bytes());
  // Excel's "Unicode text" and PowerShell's redirection.
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) text = toUtf8(std::move(text), "UTF-16");
  if (text.find('\0') != std::string::npos) malformed("it is not a text file");
  if (text.find('\n') == std::string::npos) std::replace(text.begin(), text.end(), '\r', '\n');
  std::erase(text, '\r');
  return std::string(withoutByteOrderMark(text));
}

std::string_view takeLine(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(line.size() + 1, text.size()));
  return line;
}

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t\n"), text.size()));
  return text.substr(0, text.find_last_not_of(" \t\n") + 1);
}

std::optional<double> parseDouble(std::string_view text) {
  text = trimmed(text);
  if (text.starts_with('+')) text.remove_prefix(1);
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

TableRows::TableRows(std::string_view text) : text_(text) {
  const bool declared = text.starts_with("sep=") && text.size() > 4;
  separator_ = declared ? text[4] : separatorOf(text);
  if (declared) take();
}

std::vector<std::string> TableRows::take() {
  ++number_;
  return takeCells(text_, separator_);
}

}  // namespace opscope
