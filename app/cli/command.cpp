#include "cli/command.h"

#include <charconv>

#include "base/error.h"
#include "base/text.h"

namespace opscope::cli {
namespace {

template <class Number>
bool parseWhole(const std::string& text, Number& number) {
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size();
}

}  // namespace

int64_t parseInteger(const std::string& text, const std::string& what, int64_t lowest, int64_t highest) {
  int64_t number = 0;
  if (!parseWhole(text, number)) wrongUsage("{} needs a whole number, not {}", what, inQuotes(text));
  if (number < lowest) wrongUsage("{} must be at least {}, not {}", what, lowest, number);
  if (number > highest) wrongUsage("{} must be at most {}, not {}", what, highest, number);
  return number;
}

double parseNumber(const std::string& text, const std::string& what) {
  double number = 0;
  if (!parseWhole(text, number)) wrongUsage("{} needs a number such as 0.5, not {}", what, inQuotes(text));
  return number;
}

std::vector<std::string> Arguments::all(const std::string& name) const {
  return has(name) ? values_.at(name) : std::vector<std::string>();
}

Arguments Arguments::with(const std::string& name, std::vector<std::string> values) const {
  Arguments changed = *this;
  changed.values_.erase(name);
  if (!values.empty()) changed.values_[name] = std::move(values);
  return changed;
}

std::string Arguments::text(const std::string& name, const std::string& fallback) const {
  return has(name) ? values_.at(name).back() : fallback;
}

int64_t Arguments::integer(const std::string& name, int64_t fallback, int64_t lowest, int64_t highest) const {
  return has(name) ? parseInteger(text(name), name, lowest, highest) : fallback;
}

double Arguments::number(const std::string& name, double fallback) const {
  return has(name) ? parseNumber(text(name), name) : fallback;
}

}  // namespace opscope::cli
