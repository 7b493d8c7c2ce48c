#pragma once

#include "diagram/diagram.h"
#include "window/models/document.h"
#include "window/models/spatial_index.h"

namespace opscope::gui {

// One drawn thing.
struct Hit {
  enum class Kind : uint8_t { Nothing, Box, Stub, Edge, FrameTitle, FrameInside };

  Kind kind = Kind::Nothing;
  int32_t index = noId;  // Into the diagram's list of that kind.
  int32_t row = noId;    // For a box, the row that shows a weight.

  bool operator==(const Hit&) const = default;
};

enum class Heading : uint8_t { Upstream, Downstream, Before, After };

// Where a closed group's box has its plus, and an open one's frame its minus.
inline diagram::Rect signOf(const diagram::Rect& group) { return {group.right() - 22, group.y, 22, 22}; }

// A diagram with the indexes that drawing and pointing need. Built off the UI thread; it never changes.
struct Scene {
  Scene(DocumentPtr document, diagram::Diagram diagram);

  DocumentPtr document;
  diagram::Diagram diagram;
  SpatialIndex boxes;
  SpatialIndex edges;  // With their labels.
  SpatialIndex stubs;
  SpatialIndex frames;
  std::vector<std::vector<int32_t>> edgesOfBox;
  std::vector<diagram::BoxId> boxOfGroup;  // noId unless it shows closed.
  std::vector<int32_t> frameOfGroup;       // noId unless it shows framed.

  // `tolerance` is how far from an edge still counts.
  Hit hitAt(diagram::Point point, double tolerance) const;
  std::optional<Target> targetOf(const Hit& hit) const;
  Target targetOfBox(diagram::BoxId box) const;
  // Its own box, or that of the closed group around it; noId for a group that is open.
  diagram::BoxId boxOf(const Target& target) const;
  std::optional<diagram::Rect> rectOf(const Target& target) const;
  diagram::BoxId nearestBox(diagram::Point point) const;  // noId in an empty picture.
  // Along an edge, or sideways across the flow. noId if there is nothing that way.
  diagram::BoxId neighbour(diagram::BoxId box, Heading step) const;
  std::vector<diagram::BoxId> farEnds(const diagram::Stub& stub) const;
};

using ScenePtr = std::shared_ptr<const Scene>;

}  // namespace opscope::gui
