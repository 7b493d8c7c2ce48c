#pragma once

class QMenu;

namespace opscope::gui {

class Comparer;
class GraphState;
class OverlayPanel;
class RunLink;

// Fills a menu with an item for each action, which copies the command line that does the same.
void addCommandItems(QMenu& menu, const GraphState& state, const RunLink& link, const Comparer& comparer,
                     const OverlayPanel& overlays);

}  // namespace opscope::gui
