#pragma once

#include <string>
#include <vector>

namespace opscope::cli {

// Parses the arguments, runs the command, prints any error, and gives the exit status.
int runCommandLine(int argc, char** argv);

// One command, without the program's name. Gives the exit status, or throws.
int runWords(std::vector<std::string> words);

}  // namespace opscope::cli
