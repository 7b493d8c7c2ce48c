#pragma once

#include <memory>
#include <string>

#include "diagram/drawing.h"

// The picture files that need Qt. The same picture gives the same bytes on one machine.
namespace opscope::paint {

// Lets a program with no window, and no display, paint text. Call it on the main thread, and keep the result
// for as long as any thread paints.
std::shared_ptr<void> startPainting();

// At twice the actual size, or as much of that as viewers accept. Throws if text would be unreadable.
std::string toPng(const diagram::Picture& picture);
// One page, with its text as text.
std::string toPdf(const diagram::Picture& picture);

}  // namespace opscope::paint
