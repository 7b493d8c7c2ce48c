#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

// Commands describe their options as data, so that only command_line.cpp compiles CLI11.
namespace opscope::cli {

inline constexpr int exitSuccess = 0;
inline constexpr int exitFinding = 1;  // `nan` found a culprit, or `diff` a difference.
inline constexpr int exitError = 2;

struct Option {
  std::string name;       // "--node", "-o,--output", or "MODEL" for a positional argument.
  std::string valueName;  // "NAME"; empty for a flag.
  std::string help;
  bool required = false;
  bool repeatable = false;
  std::vector<std::string> choices;
};

// What the user gave, under each option's last name: "--output", "MODEL".
class Arguments {
 public:
  explicit Arguments(std::map<std::string, std::vector<std::string>> values) : values_(std::move(values)) {}

  bool has(const std::string& name) const { return values_.contains(name); }
  std::vector<std::string> all(const std::string& name) const;
  std::string text(const std::string& name, const std::string& fallback = "") const;
  Arguments with(const std::string& name, std::vector<std::string> values) const;
  // These throw on text that is not such a number.
  int64_t integer(const std::string& name, int64_t fallback, int64_t lowest = 0,
                  int64_t highest = INT64_MAX) const;
  double number(const std::string& name, double fallback) const;

 private:
  std::map<std::string, std::vector<std::string>> values_;
};

struct Command {
  std::string name;  // Empty for what `opscope` does without a command.
  std::string help;
  std::vector<Option> options;
  std::function<int(const Arguments&)> run;  // Gives the exit status, or throws Error.
};

int64_t parseInteger(const std::string& text, const std::string& what, int64_t lowest, int64_t highest);
double parseNumber(const std::string& text, const std::string& what);

// One for each file of this folder; command_line.cpp lists them.
Command infoCommand();
Command exportCommand();
Command opsCommand();
Command runCommand();
Command nanCommand();
Command diffCommand();
Command extractCommand();
Command fixCommand();
Command editCommand();
Command reduceCommand();
Command planCommand();
Command profileCommand();
Command devicesCommand();
Command windowCommand();

}  // namespace opscope::cli
