#include "inputs/typed_numbers.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "base/error.h"
#include "base/limits.h"
#include "base/text.h"
#include "base/text_table.h"
#include "tensor/convert.h"

namespace opscope {
namespace {

constexpr std::string_view listMarks = "[], \t\n\r";

std::optional<double> typedNumber(std::string_view word) {
  const std::string lower = lowerCase(word.substr(word.starts_with('+') ? 1 : 0));
  return lower == "true" ? 1 : lower == "false" ? 0 : parseDouble(lower);
}

class ListReader {
 public:
  explicit ListReader(std::string_view text) : rest_(trimmed(text)) {}

  // The shape, and the words in row-major order.
  std::pair<Ints, std::vector<std::string_view>> read() {
    const bool hasBrackets = rest_.starts_with('[');
    Ints shape = hasBrackets ? item(0) : items(0);
    if (!rest_.empty()) refuse();
    if (!hasBrackets && words_.size() == 1) shape.clear();
    return {std::move(shape), std::move(words_)};
  }

 private:
  [[noreturn]] void refuse() const {
    malformed("the numbers are not a list such as 1,2,3 or [[1,2],[3,4]]{}",
              rest_.empty() ? "" : ", from " + inQuotes(rest_) + " on");
  }

  bool take(char mark) {
    const bool found = rest_.starts_with(mark);
    rest_.remove_prefix(found ? 1 : 0);
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\n\r"), rest_.size()));
    return found;
  }

  Ints items(int depth) {
    Ints inner;
    int64_t count = 0;
    for (; !rest_.empty() && !rest_.starts_with(']'); ++count) {
      Ints next = item(depth);
      if (count > 0 && next != inner) malformed("the rows of numbers differ in length");
      inner = std::move(next);
      take(',');
    }
    inner.insert(inner.begin(), count);
    return inner;
  }

  Ints item(int depth) {
    if (depth > limits::tensorRank) refuse();
    if (take('[')) {
      Ints shape = items(depth + 1);
      if (!take(']')) refuse();
      return shape;
    }
    const std::string_view word = rest_.substr(0, rest_.find_first_of(listMarks));
    if (!typedNumber(word)) refuse();
    words_.push_back(word);
    rest_.remove_prefix(word.size());
    take(' ');
    return {};
  }

  std::string_view rest_;
  std::vector<std::string_view> words_;
};

Ints shapeOfList(int64_t count, const TensorType& type) {
  Ints shape;
  int64_t* open = nullptr;
  shape.reserve(type.shape->size());
  for (const Dim dim : *type.shape) {
    shape.push_back(dim.isInteger() ? dim.value() : 1);
    if (!dim.isInteger()) open = &shape.back();
  }
  if (const int64_t others = product(shape); open != nullptr && others > 0) *open = count / others;
  if (product(shape) != count) {
    malformed("{} cannot be filled with {} number{}", type.toString(), count,
              count == 1 ? "; --fill feeds one value throughout" : "s");
  }
  return shape;
}

}  // namespace

bool looksLikeTypedNumbers(std::string_view text) {
  text = trimmed(text);
  return text.starts_with('[') || typedNumber(text.substr(0, text.find_first_of(listMarks)));
}

Tensor typedTensor(std::string_view text, const TensorType& type, bool quantized) {
  auto [shape, words] = ListReader(text).read();
  if (shape.size() <= 1 && type.shape) {
    shape = shapeOfList(std::ssize(words), type);
  } else if (type.shape && shape.size() < type.shape->size()) {
    shape.insert(shape.begin(), type.shape->size() - shape.size(), 1);
  }
  std::vector<double> numbers;
  Ints integers;
  numbers.reserve(words.size());
  for (const std::string_view word : words) {
    numbers.push_back(typedNumber(word).value_or(0));
    int64_t integer = 0;
    const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), integer);
    if (error == std::errc() && end == word.data() + word.size()) integers.push_back(integer);
  }
  // Doubles would round an integer above 2^53. A quantized input takes any number as a real value.
  const bool isWhole = integers.size() == numbers.size() && isInteger(type.dtype) && !quantized;
  Tensor exact = isWhole ? Tensor::of(shape, integers) : Tensor::of(shape, numbers);
  if (!isWhole && isInteger(type.dtype) && !quantized &&
      std::ranges::any_of(numbers, [](double number) { return std::abs(number) >= 0x1p53; }))
    unsupported("it holds numbers too large to be read exactly; give them as a .npy file");
  if (quantized || !isReal(type.dtype)) return exact;
  // What does not fit stays as it is, for the session to refuse.
  const Tensor converted = convert(exact, type.dtype);
  const auto isKept = [&](double a, double b) {
    return isFloat(type.dtype) ? std::isfinite(a) == std::isfinite(b) : a == b;
  };
  return std::ranges::equal(numbers, converted.toDoubles(), isKept) ? converted : exact;
}

}  // namespace opscope
