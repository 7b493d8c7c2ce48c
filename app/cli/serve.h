#pragma once

#include "cli/command.h"
#include "model/model.h"

// Many commands in one process, for the Python module.
namespace opscope::cli {

Command serveCommand();

// The model that `serve` was given is opened once, and keeps its prepared weights.
ModelPtr heldOrOpened(const std::string& path);
bool isHeld(const Model& model);

}  // namespace opscope::cli
