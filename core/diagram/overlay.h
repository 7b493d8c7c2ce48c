#pragma once

#include "diagram/diagram.h"

namespace opscope::diagram {

// Values or colours for nodes, from any source.
struct Overlay {
  struct Entry {
    NodeRef node;
    std::optional<double> value;
    std::optional<Color> color;  // Without it, the value's place on the scale decides.
    std::string text;            // Without it, the value shows.
  };
  enum class Unit : uint8_t { Plain, Count, Bytes, Milliseconds, Share };
  enum class RollUp : uint8_t { Sum, Maximum };
  struct Stop {
    double at = 0;
    Color color;
  };

  std::string title;
  Unit unit = Unit::Plain;
  // How a closed group, or a node with several entries, gets its value. With Maximum, a highest entry that
  // has both a colour and a text gives those too.
  RollUp rollUp = RollUp::Sum;
  std::vector<Entry> entries;
  // The scale. A value takes the colour of the first threshold that it does not exceed. Without thresholds,
  // the gradient runs from the lowest box (at 0) to the highest (at 1); there is a default.
  std::vector<Stop> thresholds;
  std::vector<Stop> gradient;
  std::vector<std::string> unmatched;  // Names in the source that the model lacks.
  // Its own colours run from pale to dark, and are for `shownColor` to adapt, as the default gradient's are.
  bool adapts = false;

  std::string format(double value) const;  // "1.25 ms"
};

// What an overlay makes of one box.
struct Tint {
  std::optional<Color> color;
  std::optional<double> value;
  std::string text;
  bool adapts = false;  // For `shownColor`.
};

struct Legend {
  struct Swatch {
    Color color;
    std::string text;
    bool adapts = false;  // For `shownColor`.
  };

  std::string title;
  std::vector<Swatch> swatches;
};

struct Shading {
  std::vector<Tint> tints;  // By box.
  Legend legend;
};

Shading shade(const Diagram& diagram, const Overlay& overlay);

}  // namespace opscope::diagram
