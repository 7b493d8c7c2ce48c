#pragma once

#include "diagram/geometry.h"
#include "diagram/options.h"
#include "diagram/text_metrics.h"
#include "model/inference.h"

// A laid-out picture as plain data. It holds no colours, so a change of theme or overlay needs no layout.
namespace opscope::diagram {

using BoxId = int32_t;  // Index into Diagram::boxes.

struct TextRun {
  std::string text;  // Printable.
  Point at;          // The start of its baseline.
  Font font;
  bool faint = false;
};

// A strip across a box. Its positions are relative to the box's top left corner.
struct Row {
  double top = 0;
  double height = 0;
  std::optional<Category> header;  // Nothing for a plain row.
  std::vector<TextRun> runs;
  std::optional<TensorRef> tensor;  // The weight that it shows, as the node's input.
};

struct Box {
  Rect rect;
  std::string title;  // Printable and whole; the header may show less.
  Category category = Category::Other;
  ItemId item = noId;     // noId for a closed group, unless that is a call.
  GroupId group = noId;   // The closed group that it stands for, which a double click opens.
  GroupId parent = noId;  // The open group that it is in.
  std::optional<NodeRef> node;
  std::optional<TensorRef> tensor;  // For an input or output.
  int64_t rootNodes = 0;            // How many of the root graph's nodes it stands for.
  std::vector<Row> rows;            // A header first. With Options::noteRow the last is empty.
  bool stacked = false;             // A repeat, drawn as a pile.
  std::string refusal;              // Why it, or something in it, cannot run.
};

// Around an open group.
struct Frame {
  Rect rect;
  GroupId group = noId;
  int32_t depth = 0;  // How many frames are around it.
  TextRun title;
  std::optional<NodeRef> node;  // Where the frame is itself a node: a call.
  int64_t rootNodes = 0;
};

struct Edge {
  BoxId from = noId;
  BoxId to = noId;
  std::optional<TensorRef>
      tensor;  // Nothing for a control edge. Between closed groups, the first of several.
  bool stubbed = false;
  Curve curve;       // From source to target; empty if stubbed.
  TextRun label;     // Empty where another edge of the tensor has it, or there is no room.
  std::string type;  // Even where there is no label: "1×8", or "3 tensors".

  bool isControl() const { return !tensor; }
};

// Stands for the ends of edges that are too long to draw: a small tag that a short curve joins to a box.
struct Stub {
  Rect rect;
  BoxId box = noId;
  bool incoming = false;
  std::vector<int32_t> edges;  // Their other ends are where it jumps to.
  Curve curve;
  TextRun label;
};

struct Diagram {
  GroupTreePtr tree;
  Options options;
  Rect bounds;                // At the origin, with a margin around the picture.
  std::vector<Frame> frames;  // Outer before inner.
  std::vector<Box> boxes;
  std::vector<Edge> edges;
  std::vector<Stub> stubs;

  std::vector<GroupState> states;  // By group.
  // By item: its own box, or that of the closed group around it. noId outside the focus, and for an open
  // call, which is its frame.
  std::vector<BoxId> boxOfItem;

  BoxId boxOf(const NodeRef& node) const;
  BoxId boxOf(const TensorRef& tensor) const;  // Of what gives it.
  std::string nameOf(BoxId box) const;         // Its node's or tensor's name, or its group's key.
  // The nodes that a box stands for, without those folded in.
  std::vector<NodeRef> nodesOf(BoxId box) const;
};

// Lays out one view. Without `inference`, edges carry only the types of the root's inputs.
Diagram buildDiagram(GroupTreePtr tree, const Inference* inference, const Options& options,
                     const Task& task = Task::none());

// Mirrors each connected part of `next` across the flow if the boxes that it shares with `earlier` have
// mostly changed sides. It does nothing unless both have the same tree and direction.
void keepSides(Diagram& next, const Diagram& earlier);

}  // namespace opscope::diagram
