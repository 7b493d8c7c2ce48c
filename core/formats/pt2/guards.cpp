#include "formats/pt2/guards.h"

#include "base/limits.h"
#include "base/text.h"
#include "formats/pt2/text_cursor.h"

namespace opscope::pt2 {
namespace {

// Python's arithmetic on sizes. A truth is 0 or 1.
class GuardParser {
 public:
  GuardParser(std::string_view text, const InputSizes& sizes) : text_(text), sizes_(sizes) {}

  GuardValue parse() {
    const Dim truth = either();
    if (failed_ || !text_.atEnd()) return {};
    return {truth.isInteger() ? std::optional(!truth.is(0)) : std::nullopt,
            comparisons_ == 1 ? mustBeZero_ : Dim::unknown()};
  }

 private:
  Dim either() {
    Dim truth = both();
    while (text_.take("or ")) {
      const Dim other = both();
      truth = truth.is(1) || other.is(0) ? truth : truth.is(0) || other.is(1) ? other : Dim::unknown();
    }
    return truth;
  }

  Dim both() {
    Dim truth = comparison();
    while (text_.take("and ")) {
      const Dim other = comparison();
      truth = truth.is(0) || other.is(1) ? truth : truth.is(1) || other.is(0) ? other : Dim::unknown();
    }
    return truth;
  }

  Dim comparison() {
    const Dim left = sum();
    for (const std::string_view sign : {"==", "!=", "<=", ">=", "<", ">"}) {
      if (!text_.take(sign)) continue;
      const Dim difference = left - sum();
      ++comparisons_;
      if (sign == "==" && depth_ == 0) mustBeZero_ = difference;
      if (!difference.isInteger()) return Dim::unknown();
      const int64_t by = difference.value();
      if (by == 0) return sign != "!=" && sign.ends_with('=') ? 1 : 0;
      return sign == "!=" || sign.starts_with(by < 0 ? '<' : '>') ? 1 : 0;
    }
    return left;
  }

  Dim sum() {
    for (Dim total = term();;) {
      if (text_.take("+")) {
        total = total + term();
      } else if (text_.take("-")) {
        total = total - term();
      } else {
        return total;
      }
    }
  }

  Dim term() {
    const auto quotient = [](Dim a, Dim b) { return b.is(0) ? Dim::unknown() : a / b; };
    for (Dim total = operand();;) {
      if (text_.take("*")) {
        total = total * operand();
      } else if (text_.take("//")) {
        total = quotient(total, operand());
      } else if (text_.take("%")) {
        const Dim divisor = operand();
        total = total - quotient(total, divisor) * divisor;
      } else {
        return total;
      }
    }
  }

  Dim operand() {
    if (const std::optional<int64_t> literal = text_.integer()) return *literal;
    if (text_.take("L[")) return sizeOfInput();
    const std::string_view function = text_.word();
    if (!expect(depth_ < limits::nestingDepth && text_.take("("))) return {};
    ++depth_;
    Dim result = either();
    while (expect(function.empty() || function == "min" || function == "max") && text_.take(",")) {
      const Dim other = either();
      const Dim excess = result - other;
      result = !excess.isInteger()                           ? Dim::unknown()
               : (excess.value() > 0) == (function == "max") ? result
                                                             : other;
    }
    --depth_;
    return expect(text_.take(")")) ? result : Dim::unknown();
  }

  // The graph calls L['past'][0] past_0.
  Dim sizeOfInput() {
    std::vector<std::string> keys;
    do {
      std::string key(text_.until(']'));
      std::erase(key, '\'');
      keys.push_back(lowerCase(key));
    } while (text_.take("["));
    if (!expect(text_.take(".size()["))) return {};
    const std::optional<int64_t> axis = text_.integer();
    return expect(axis && text_.take("]")) ? sizes_(joined(keys, "_"), *axis) : Dim::unknown();
  }

  bool expect(bool found) {
    failed_ = failed_ || !found;
    return !failed_;
  }

  TextCursor text_;
  const InputSizes& sizes_;
  int depth_ = 0;
  int comparisons_ = 0;
  Dim mustBeZero_;
  bool failed_ = false;
};

void replaceEach(std::string& text, std::string_view old, std::string_view replacement) {
  for (size_t at = text.find(old); at != std::string::npos; at = text.find(old, at + replacement.size()))
    text.replace(at, old.size(), replacement);
}

}  // namespace

GuardValue evaluateGuard(std::string_view guard, const InputSizes& sizes) {
  return GuardParser(guard, sizes).parse();
}

std::string readableGuard(std::string guard) {
  guard = printable(guard, 400);
  replaceEach(guard, "L['", "");
  replaceEach(guard, "']", "");
  replaceEach(guard, "['", ".");
  replaceEach(guard, ".size()", ".shape");
  return guard;
}

}  // namespace opscope::pt2
