#pragma once

namespace opscope::cli {

// Parses the arguments, runs the command, prints any error, and gives the exit status.
int runCommandLine(int argc, char** argv);

}  // namespace opscope::cli
