#pragma once

#include <string>
#include <string_view>

#include "base/mapped_file.h"

namespace opscope {

// A path under the folder that holds bin/, for example "share/opscope/metadata/onnx.json". That folder is two
// levels above the program, or the shared library, that this code is linked into.
std::string installedPath(std::string_view relative);

// The user's opscope folder under $XDG_CONFIG_HOME or ~/.config. It need not exist.
std::string configFolder();

// The file name's last extension in lower case, with its dot; empty if it has none.
std::string lowerExtension(const std::string& path);

// Absolute, with links followed as far as they exist.
std::string resolvedPath(const std::string& path);

// Throws for the few lines that Git leaves in place of a large file.
void refuseLfsPointer(const MappedFile& file);

}  // namespace opscope
