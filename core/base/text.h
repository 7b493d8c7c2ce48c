#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace opscope {

// Text from a model, safe for a terminal, XML and JSON: control characters and bytes that are not UTF-8
// become escapes such as \x1b. Past `maxCharacters` it ends in an ellipsis.
std::string printable(std::string_view text, size_t maxCharacters = SIZE_MAX);

// A name as messages show it: printable, shortened, and in single quotes.
std::string inQuotes(std::string_view name);

std::string lowerCase(std::string_view text);  // ASCII letters only.
std::string_view withoutByteOrderMark(std::string_view text);
std::string joined(std::span<const std::string> parts, std::string_view separator);

std::string formatBytes(double bytes);  // "1.5 MB"
std::string formatCount(double count);  // "25.6 M"

// The few candidates that are closest to `wanted`, closest first.
std::vector<std::string> nearestNames(std::string_view wanted, std::span<const std::string> candidates);

}  // namespace opscope
