#pragma once

#include "diagram/theme.h"
#include "tensor/dim.h"

// What the pictures of a tensor share, in the window and in a report.
namespace opscope {

// An axis of -1 is absent.
struct PlaneAxes {
  int rows = -1;
  int columns = -1;
  int channels = -1;
};

// The plane that most likely is the picture, for channels first or last.
PlaneAxes likelyPlane(const Ints& shape);

inline constexpr diagram::Color nanColour = diagram::rgb(0xff00d4);
inline constexpr diagram::Color infinityColour = diagram::rgb(0x00e05a);

// Colours for a range of values. With both signs in it, zero is pale, and the two sides differ in hue.
struct ColourScale {
  double lowest = 0;
  double highest = 1;

  diagram::Color colour(double value) const;
};

}  // namespace opscope
