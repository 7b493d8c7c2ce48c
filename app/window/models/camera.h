#pragma once

#include "diagram/geometry.h"

namespace opscope::gui {

// Which part of a picture shows. Screen positions are in the widget's own pixels.
struct Camera {
  diagram::Point origin;  // The point of the picture at the top left corner.
  double scale = 1;
  double width = 800;
  double height = 600;

  diagram::Point toScene(diagram::Point screen) const;
  diagram::Point toScreen(diagram::Point scene) const;
  diagram::Rect visible() const { return {origin.x, origin.y, width / scale, height / scale}; }
  bool shows(const diagram::Rect& rect) const;
  double scaleToFit(const diagram::Rect& rect) const;

  void pin(diagram::Point scene, diagram::Point screen);
  void centerOn(diagram::Point scene) { pin(scene, {width / 2, height / 2}); }
  // Keeps what is at `screen` there. It zooms out as far as `bounds` needs.
  void zoomAt(diagram::Point screen, double newScale, const diagram::Rect& bounds);
  void fit(const diagram::Rect& rect);  // Never past actual size.
  // Moves as little as it takes to show `rect`, or its start if it is too large.
  void scrollTo(const diagram::Rect& rect);
  void keepInSight(const diagram::Rect& bounds);
};

}  // namespace opscope::gui
