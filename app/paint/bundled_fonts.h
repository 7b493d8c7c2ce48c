#pragma once

namespace opscope::paint {

// The wheel cannot depend on the system's fonts, so it has its own. Call this once the application exists.
void addBundledFonts();

}  // namespace opscope::paint
