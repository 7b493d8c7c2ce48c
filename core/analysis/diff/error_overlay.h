#pragma once

#include "analysis/diff/comparison.h"
#include "analysis/finding.h"
#include "diagram/overlay.h"

namespace opscope {

// Each paired node's own error, as a share of its signal, to paint on that side's model.
diagram::Overlay errorOverlay(const Comparison& comparison, ModelSide side);

// That side's graph with the errors painted on it and the groups around the first divergence open.
std::string errorPictureAsSvg(const Comparison& comparison, const ModelPtr& model, const Signature* signature,
                              ModelSide side, const Task& task = Task::none());

}  // namespace opscope
