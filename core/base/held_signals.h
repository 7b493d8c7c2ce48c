#pragma once

// Puts off Ctrl+C, SIGTERM and their like until files that are being written have been finished or removed.
// Meanwhile a write past `ulimit -f` fails, where it would end the program.
namespace opscope {

void holdSignals();
// When each hold has been released, a signal that came meanwhile takes its course.
void releaseSignals();
bool isSignalWaiting();

}  // namespace opscope
