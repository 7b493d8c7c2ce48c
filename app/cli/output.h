#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "base/task.h"
#include "cli/command.h"

// Results go to standard output; messages and progress go to standard error.
namespace opscope::cli {

using Json = nlohmann::ordered_json;

Option jsonOption();

void printLine(const std::string& line);
void printJson(const Json& json);
// Cells are made printable and aligned in columns, with `indent` spaces before each row.
void printTable(const std::vector<std::vector<std::string>>& rows, size_t indent = 0);
// "opscope: TEXT", made printable.
void printMessage(const std::string& text);

// Prints a report, or else its JSON with that report under "text".
void printReport(const Arguments& arguments, const std::function<void()>& print,
                 const std::function<Json()>& toJson);

// While one lives, it gets all that is printed.
struct Captured {
  Captured();
  Captured(const Captured&) = delete;
  Captured& operator=(const Captured&) = delete;
  ~Captured();

  std::string output;
  std::vector<std::string> messages;
  Captured* outer;
};

// Shows a task's progress on one line, on a terminal only and once the work has proved slow.
const Task& terminalProgress();

}  // namespace opscope::cli
