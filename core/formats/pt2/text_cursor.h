#pragma once

#include <algorithm>
#include <charconv>
#include <optional>
#include <string_view>

namespace opscope::pt2 {

// Walks the small expressions that the file holds as text. Spaces between tokens are skipped.
class TextCursor {
 public:
  explicit TextCursor(std::string_view text) : rest_(text) {}

  bool atEnd() { return skipSpaces().empty(); }

  bool take(std::string_view token) {
    if (!skipSpaces().starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  // A name of letters, digits and underscores; empty if none follows.
  std::string_view word() {
    skipSpaces();
    const auto end = std::ranges::find_if(
        rest_, [](unsigned char letter) { return std::isalnum(letter) == 0 && letter != '_'; });
    return advance(end - rest_.begin());
  }

  std::optional<int64_t> integer() {
    skipSpaces();
    int64_t value = 0;
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
    if (error != std::errc()) return std::nullopt;
    advance(end - rest_.data());
    return value;
  }

  // Up to the mark, which is passed over.
  std::string_view until(char mark) {
    const std::string_view passed = advance(std::min(rest_.find(mark), rest_.size()));
    advance(std::min<size_t>(1, rest_.size()));
    return passed;
  }

 private:
  std::string_view skipSpaces() {
    advance(std::min(rest_.find_first_not_of(' '), rest_.size()));
    return rest_;
  }

  std::string_view advance(size_t count) {
    const std::string_view passed = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return passed;
  }

  std::string_view rest_;
};

}  // namespace opscope::pt2
