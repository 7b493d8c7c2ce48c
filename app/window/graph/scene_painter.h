#pragma once

#include "paint/painter_surface.h"
#include "window/models/graph_state.h"

namespace opscope::gui {

// Draws what the camera shows of the scene, in as much detail as can be made out. `hovered` is outlined.
void paintScene(QPainter& painter, paint::GlyphCache& glyphs, const GraphState& state,
                const diagram::Theme& theme, const Hit& hovered);

void drawMarks(diagram::Surface& surface, const Scene& scene, const Marks& marks,
               const diagram::Theme& theme);

}  // namespace opscope::gui
