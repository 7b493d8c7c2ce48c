#include "window/graph/legend_bar.h"

#include <QPainter>

#include "paint/painter_surface.h"
#include "window/appearance.h"

namespace opscope::gui {

LegendBar::LegendBar(const GraphState& state, QWidget* parent) : QWidget(parent), state_(state) {
  setObjectName("legend");
  setFixedHeight(fontMetrics().height() + 8);
  hide();
  const auto refresh = [this] {
    setVisible(state_.shading() || state_.marks().fromGeneratedInputs());
    update();
  };
  connect(&state, &GraphState::sceneChanged, this, refresh);
  connect(&state, &GraphState::marksChanged, this, refresh);
}

void LegendBar::paintEvent(QPaintEvent* /*event*/) {
  QPainter painter(this);
  QRect rest = rect().adjusted(10, 0, -6, 0);
  const auto write = [&](const QString& text, QPalette::ColorRole role, int most) {
    const QString fitted = fontMetrics().elidedText(text, Qt::ElideRight, std::min(most, rest.width()));
    painter.setPen(palette().color(role));
    painter.drawText(rest, Qt::AlignVCenter, fitted);
    rest.setLeft(rest.left() + fontMetrics().horizontalAdvance(fitted) + 10);
  };
  if (const ShadingPtr& shading = state_.shading()) {
    write(shown(shading->legend.title), QPalette::Text, width() / 4);
    for (const diagram::Legend::Swatch& swatch : shading->legend.swatches) {
      const QString text = shown(swatch.text).replace("up to ", "≤ ");
      if (fontMetrics().horizontalAdvance(text) + 14 > rest.width())
        break;  // Part of a number would mislead.
      painter.fillRect(rest.left(), height() / 2 - 5, 10, 10,
                       paint::toQt(shownColor(swatch.color, swatch.adapts, currentTheme())));
      rest.setLeft(rest.left() + 14);
      write(text, QPalette::PlaceholderText, width());
    }
  }
  if (state_.marks().fromGeneratedInputs())
    write(tr("Marks are from generated input"), QPalette::Link, width());
}

}  // namespace opscope::gui
