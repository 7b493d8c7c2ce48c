#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/mapped_file.h"

// Text and tables as a script or a spreadsheet saves them.
namespace opscope {

// `encoding` is a name such as "UTF-16". Throws if the text is not in it.
std::string toUtf8(std::string text, const char* encoding);

// As UTF-8 without a byte order mark, with lines that end in \n. Throws if it is not text.
std::string plainText(const MappedFile& file);

std::string_view takeLine(std::string_view& text);  // Removes it from the text.
std::string_view trimmed(std::string_view text);
std::optional<double> parseDouble(std::string_view text);  // The whole text, in the C locale.

// Hands out the rows of `plainText`, parted by commas, semicolons or tabs.
class TableRows {
 public:
  explicit TableRows(std::string_view text);

  char separator() const { return separator_; }
  bool atEnd() const { return text_.empty(); }
  std::vector<std::string> take();           // Trimmed, and without the empty cells at the row's end.
  size_t number() const { return number_; }  // Of the row that was taken last, from 1.

 private:
  std::string_view text_;
  char separator_;
  size_t number_ = 0;
};

}  // namespace opscope
