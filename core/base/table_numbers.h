#pragma once

#include <optional>
#include <string>

namespace opscope {

// With either decimal mark.
bool looksLikeNumber(const std::string& cell);

// Reads the numbers of one column, whose decimal mark is a point or a comma.
class NumberColumn {
 public:
  explicit NumberColumn(char separator) : separator_(separator) {}

  // Give it every cell first: one such as 0,5 or 1.234,5 settles the mark for all.
  void learn(const std::string& cell);
  // Nothing for a word. Throws for a number that could be read in two ways, or that has the other mark.
  std::optional<double> parse(const std::string& cell) const;

 private:
  char separator_;
  char mark_ = 0;
};

}  // namespace opscope
