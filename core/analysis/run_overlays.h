#pragma once

#include "analysis/profile.h"
#include "diagram/overlay.h"

// The engine's plan and timings, to paint on a diagram.
namespace opscope {

diagram::Overlay planOverlay(const ExecutionPlan& plan);
diagram::Overlay profileOverlay(const Profile& profile);

}  // namespace opscope
