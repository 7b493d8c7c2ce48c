#pragma once

#include "analysis/changes.h"
#include "analysis/nan/nan_hunt.h"
#include "analysis/profile.h"
#include "diagram/overlay.h"

// What runs have found, to paint on a diagram.
namespace opscope {

diagram::Overlay planOverlay(const ExecutionPlan& plan);
diagram::Overlay profileOverlay(const Profile& profile);
diagram::Overlay nanOverlay(const NanReport& report);  // The way that its culprit's values take.
diagram::Overlay changeOverlay(const Model& model, const std::vector<Change>& changes);

// The model's first view, opened as far as `subject` if that is a node.
std::string overlayPictureAsSvg(const diagram::Overlay& overlay, const ModelPtr& model,
                                const Signature* signature, const NodeRef& subject, const Task& task);

}  // namespace opscope
