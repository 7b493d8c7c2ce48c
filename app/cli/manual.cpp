#include <fmt/core.h>

#include "base/error.h"
#include "base/text.h"
#include "cli/command_list.h"
#include "cli/output.h"
#include "formats/formats.h"

// Writes the manual page in roff, from the same definitions that the parser gets.
namespace opscope::cli {
namespace {

constexpr const char* opening = R"(.TH OPSCOPE 1 "" "opscope )" OPSCOPE_VERSION R"(" "User Commands"
.nh
.ad l
.SH NAME
opscope, opscope\-qt, opscope\-layout \- debugger for neural-network graphs
.SH SYNOPSIS
.B opscope
.RI [ MODEL " [" MODEL ]]
.br
.B opscope
.I COMMAND
.RI [ ARGUMENT ...]
.SH DESCRIPTION
.B opscope
opens {} files, draws them,
and runs any node on its own engine to show the tensor.
Without a command it opens a window; the commands need no display.
Results go to standard output, and messages and progress to standard error.
.PP
It starts
.B opscope\-qt
and
.B opscope\-layout
when it needs them. There is no need to run them yourself.
.SH OPTIONS
.TP
\fB\-h\fR, \fB\-\-help\fR
List the commands, or after a command, its options
.TP
\fB\-\-version\fR
Print the version)";

constexpr const char* closing = R"(.SH EXIT STATUS
0 for success, 1 if
.BR nan ", " diff " or " "devices \-\-check"
found something, and 2 for any error.
.SH FILES
.TP
.I $XDG_CONFIG_HOME/opscope/
The window's settings, and metadata files for your own ops. By default it is
.IR \(ti/.config/opscope/ .
.SH EXAMPLES
.nf
opscope run model.onnx \-\-input x=x.npy \-\-node conv3 \-\-save out.npz
opscope export models/ \-o pictures/ \-\-format svg
opscope diff source.pb converted.ms
.fi
.SH SEE ALSO
The full manual begins at
.I share/doc/opscope/README.md
in the installation.)";

std::string roff(std::string_view text) {
  std::string escaped = text.starts_with('.') || text.starts_with('\'') ? "\\&" : "";
  for (const char letter : text) {
    if (letter == '-' || letter == '\\') escaped += '\\';
    escaped += letter == '\\' ? 'e' : letter;
  }
  return escaped;
}

std::string usageOf(const Option& option) {
  if (isPositional(option))
    return fmt::format("\\fI{}\\fR{}", roff(option.name), option.repeatable ? "..." : "");
  std::vector<std::string> names;
  for (const std::string& name : namesOf(option)) names.push_back(fmt::format("\\fB{}\\fR", roff(name)));
  if (option.valueName.empty()) return joined(names, ", ");
  const std::string value = option.choices.empty() ? option.valueName : joined(option.choices, "|");
  return fmt::format("{} \\fI{}\\fR", joined(names, ", "), roff(value));
}

void printOptions(const Command& command) {
  for (const Option& option : command.options) {
    const bool repeats = option.repeatable && !isPositional(option);
    printLine(
        fmt::format(".TP\n{}\n{}{}", usageOf(option), roff(option.help), repeats ? "; may be repeated" : ""));
  }
}

void printCommand(const Command& command) {
  std::string heading = ".SS opscope " + command.name;
  for (const Option& option : command.options) {
    if (option.required) {
      heading += " " + usageOf(option);
    } else if (isPositional(option)) {
      heading += " [" + usageOf(option) + "]";
    }
  }
  printLine(heading);
  printLine(roff(command.help) + ".");
  printOptions(command);
}

int printManual(const Arguments& /*arguments*/) {
  const std::vector<Command> commands = allCommands();
  printLine(fmt::format(opening, formatTitles("and")));
  for (const Command& command : commands) {
    if (command.name.empty()) printOptions(command);
  }
  printLine(".SH COMMANDS");
  for (const Command& command : commands) {
    if (!command.name.empty()) printCommand(command);
  }
  printLine(closing);
  return exitSuccess;
}

}  // namespace

Command manualCommand() { return {"manual", "Print the manual page, for 'man -l -'", {}, printManual}; }

}  // namespace opscope::cli
