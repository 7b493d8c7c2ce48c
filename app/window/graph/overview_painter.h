#pragma once

#include <QTransform>

#include "window/models/graph_state.h"

class QPainter;

namespace opscope::gui {

// Draws what lies in `area` as plain shapes, a few pixels each.
void paintOverview(QPainter& painter, const GraphState& state, const diagram::Theme& theme,
                   const diagram::Rect& area, const QTransform& toScreen);

// What the overview and the detailed picture agree on.

inline constexpr double dimming = 0.82;  // Of what a trace leaves out.

std::optional<diagram::Color> highlightColor(Emphasis emphasis, const diagram::Theme& theme);
diagram::Color healthColor(Health health);
const diagram::Tint* tintOf(const GraphState& state, diagram::BoxId box);
std::vector<int32_t> inPaintingOrder(std::vector<int32_t> ids);

}  // namespace opscope::gui
