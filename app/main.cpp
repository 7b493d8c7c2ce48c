#include "cli/command_line.h"

int main(int argc, char** argv) { return opscope::cli::runCommandLine(argc, argv); }
