#pragma once

#include <QTransform>

#include "gui/models/graph_state.h"
#include "paint/painter_surface.h"

namespace opscope::gui {

// Draws what the camera shows of the scene, in as much detail as can be made out. `hovered` is outlined.
void paintScene(QPainter& painter, paint::GlyphCache& glyphs, const GraphState& state,
                const diagram::Theme& theme, const Hit& hovered);

// Draws what lies in `area` as plain shapes, a few pixels each.
void paintOverview(QPainter& painter, const GraphState& state, const diagram::Theme& theme,
                   const diagram::Rect& area, const QTransform& toScreen);

}  // namespace opscope::gui
