#include "cli/output.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <mutex>
#include <nlohmann/json.hpp>

#include "base/text.h"

namespace opscope::cli {
namespace {

class ProgressLine {
 public:
  ~ProgressLine() { clear(); }

  void show(std::string_view stage, double fraction) {
    const std::lock_guard lock(mutex_);
    if (Clock::now() < nextUpdate_) return;
    nextUpdate_ = Clock::now() + std::chrono::milliseconds(100);
    const std::string amount = fraction < 0 ? "…" : fmt::format(" {:.0f}%", fraction * 100);
    fmt::print(stderr, "\r\x1b[K{}{}", printable(stage, 70), amount);
    shown_ = true;
  }

  void clear() {
    const std::lock_guard lock(mutex_);
    if (std::exchange(shown_, false)) std::fputs("\r\x1b[K", stderr);
  }

 private:
  using Clock = std::chrono::steady_clock;

  std::mutex mutex_;
  Clock::time_point nextUpdate_ = Clock::now() + std::chrono::milliseconds(500);
  bool shown_ = false;
};

ProgressLine& progressLine() {
  static ProgressLine line;
  return line;
}

Captured* capturing = nullptr;

size_t characterCount(const std::string& text) {
  return std::count_if(text.begin(), text.end(), [](char byte) { return (byte & 0xc0) != 0x80; });
}

}  // namespace

Option jsonOption() { return {.name = "--json", .help = "Print the result as JSON"}; }

Captured::Captured() : outer(std::exchange(capturing, this)) {}
Captured::~Captured() { capturing = outer; }

void printReport(const Arguments& arguments, const std::function<void()>& print,
                 const std::function<Json()>& toJson) {
  if (!arguments.has("--json")) return print();
  Json json = toJson();
  {
    Captured captured;
    print();
    json["text"] = captured.output;
  }
  printJson(json);
}

void printLine(const std::string& line) {
  if (capturing != nullptr) return void(capturing->output.append(line).append("\n"));
  progressLine().clear();
  std::fwrite(line.data(), 1, line.size(), stdout);
  std::fputc('\n', stdout);
}

void printJson(const Json& json) { printLine(json.dump(2, ' ', true, Json::error_handler_t::replace)); }

void printTable(const std::vector<std::vector<std::string>>& rows, size_t indent) {
  // One very long cell must not push every row's later columns off the screen.
  constexpr size_t widestColumn = 80;
  std::vector<size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i) {
      widths[i] = std::max(widths[i], std::min(characterCount(printable(row[i])), widestColumn));
    }
  }
  for (const auto& row : rows) {
    std::string line(indent, ' ');
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string cell = printable(row[i]);
      line.append(cell).append(widths[i] - std::min(widths[i], characterCount(cell)) + 2, ' ');
    }
    line.erase(line.find_last_not_of(' ') + 1);
    printLine(line);
  }
}

void printMessage(const std::string& text) {
  if (capturing != nullptr) return capturing->messages.push_back(printable(text));
  progressLine().clear();
  std::fflush(stdout);
  std::fputs(("opscope: " + printable(text) + "\n").c_str(), stderr);
}

const Task& terminalProgress() {
  static const Task task(
      [&line = progressLine()](std::string_view stage, double fraction) { line.show(stage, fraction); });
  return capturing == nullptr && isatty(STDERR_FILENO) != 0 ? task : Task::none();
}

}  // namespace opscope::cli
