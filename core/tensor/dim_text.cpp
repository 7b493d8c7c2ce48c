#include <algorithm>
#include <cctype>
#include <charconv>

#include "base/error.h"
#include "base/text.h"
#include "tensor/dim.h"

// Dimensions as text, both ways.
namespace opscope {
namespace {

bool isNameCharacter(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c == '.';
}

// Sums, products and powers as SymPy prints them. What is not understood gives unknown.
class ExpressionReader {
 public:
  explicit ExpressionReader(std::string_view text) : rest_(text) {}

  Dim whole() {
    const Dim result = sum();
    return rest_.find_first_not_of(' ') == std::string_view::npos ? result : Dim::unknown();
  }

 private:
  void skipSpaces() { rest_.remove_prefix(std::min(rest_.find_first_not_of(' '), rest_.size())); }

  bool take(std::string_view token) {
    skipSpaces();
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  Dim sum() {
    Dim result = take("-") ? term() * -1 : term();
    while (!result.isUnknown()) {
      // Without a space after it, a dash joins the words of a name.
      const int sign = take("+") ? 1 : take("- ") ? -1 : 0;
      if (sign == 0) break;
      result = result + term() * sign;
    }
    return result;
  }

  Dim term() {
    Dim result = power();
    while (!result.isUnknown() && take("*")) {
      const Dim next = power();
      result = next.isUnknown() ? next : result * next;
    }
    return result;
  }

  Dim power() {
    const Dim base = operand();
    if (!take("**")) return base;
    const Dim exponent = operand();
    if (!exponent.isInteger() || exponent.value() < 1 || exponent.value() > 16) return {};
    return product(Dims(exponent.value(), base));
  }

  Dim operand() {
    if (take("(")) {
      const Dim inner = sum();
      return take(")") ? inner : Dim::unknown();
    }
    const std::string_view word(rest_.begin(), std::find_if_not(rest_.begin(), rest_.end(), isNameCharacter));
    rest_.remove_prefix(word.size());
    if (word.empty()) return {};
    if (std::isdigit(static_cast<unsigned char>(word[0])) == 0) return Dim::named(word);
    int64_t number = 0;
    const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), number);
    return error == std::errc() && end == word.data() + word.size() ? Dim(number) : Dim::unknown();
  }

  std::string_view rest_;
};

// As a part of an expression, a name such as "h//2" needs brackets, and "min(h, 2)" does not.
std::string asOperand(const std::string& name) {
  const auto odd = std::find_if_not(name.begin(), name.end(), isNameCharacter);
  const bool isCall = odd != name.end() && *odd == '(' && name.find(')') == name.size() - 1;
  return odd == name.end() || isCall ? printable(name, 80) : "(" + printable(name, 80) + ")";
}

}  // namespace

Dim Dim::parse(std::string_view text) {
  constexpr size_t longestExpression = 256;  // Which bounds the nesting too.
  try {
    const Dim read = text.size() <= longestExpression ? ExpressionReader(text).whole() : unknown();
    if (!read.names().empty() && !read.isNegative()) return read;
  } catch (const Error&) {
    return named(text);
  }
  return named(text);
}

std::string Dim::toString() const {
  if (isUnknown()) return "?";
  if (isInteger()) return std::to_string(constant_);
  if (const std::string only = name(); !only.empty()) return printable(only, 80);
  std::string text;
  for (const Term& term : terms()) {
    text += term.factor < 0 ? (text.empty() ? "-" : " - ") : (text.empty() ? "" : " + ");
    std::vector<std::string> parts;
    if ((term.factor != 1 && term.factor != -1) || term.names.empty())
      parts.push_back(std::to_string(term.factor).substr(term.factor < 0 ? 1 : 0));
    for (const std::string& part : term.names) parts.push_back(asOperand(part));
    text += joined(parts, "*");
  }
  return text;
}

std::string toString(const Dims& dims) {
  std::vector<std::string> parts;
  parts.reserve(dims.size());
  for (const Dim dim : dims) parts.push_back(dim.toString());
  return "[" + joined(parts, ", ") + "]";
}

std::string toString(const Ints& sizes) { return toString(toDims(sizes)); }

}  // namespace opscope
