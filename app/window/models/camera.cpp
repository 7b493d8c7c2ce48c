#include "window/models/camera.h"

namespace opscope::gui {

using diagram::Point;
using diagram::Rect;

namespace {

constexpr double largestScale = 4;
constexpr double margin = 16;  // On the screen.

double scrolledTo(double viewStart, double viewLength, double start, double end) {
  return std::min(std::max(viewStart, end - viewLength), start);
}

}  // namespace

Point Camera::toScene(Point screen) const {
  return {origin.x + screen.x / scale, origin.y + screen.y / scale};
}

Point Camera::toScreen(Point scene) const {
  return {(scene.x - origin.x) * scale, (scene.y - origin.y) * scale};
}

bool Camera::shows(const Rect& rect) const {
  return visible().contains(rect.corner()) && visible().contains({rect.right(), rect.bottom()});
}

double Camera::scaleToFit(const Rect& rect) const {
  const auto fitting = [](double room, double size) {
    return std::max(room - 2 * margin, 1.0) / std::max(size, 1.0);
  };
  return std::min(fitting(width, rect.width), fitting(height, rect.height));
}

void Camera::pin(Point scene, Point screen) {
  origin = {scene.x - screen.x / scale, scene.y - screen.y / scale};
}

void Camera::zoomAt(Point screen, double newScale, const Rect& bounds) {
  const Point scene = toScene(screen);
  scale = std::clamp(newScale, std::min({scaleToFit(bounds) * 0.8, 0.25, scale}), largestScale);
  pin(scene, screen);
}

void Camera::fit(const Rect& rect) {
  scale = std::min(scaleToFit(rect), 1.0);
  centerOn(rect.center());
}

void Camera::scrollTo(const Rect& rect) {
  const Rect wanted = rect.grown(3 * margin / scale);
  origin = {scrolledTo(origin.x, width / scale, wanted.x, wanted.right()),
            scrolledTo(origin.y, height / scale, wanted.y, wanted.bottom())};
}

void Camera::keepInSight(const Rect& bounds) {
  const Rect view = visible();
  const double keptX = std::min({6 * margin / scale, bounds.width, view.width}) / 2;
  const double keptY = std::min({10 * margin / scale, bounds.height, view.height}) / 2;
  origin = {std::clamp(origin.x, bounds.x + keptX - view.width, bounds.right() - keptX),
            std::clamp(origin.y, bounds.y + keptY - view.height, bounds.bottom() - keptY)};
}

}  // namespace opscope::gui
