#pragma once

#include "diagram/overlay.h"

// Overlays from the model itself and from files. Those that need a run are in analysis/run_overlays.h.
namespace opscope::diagram {

// A tensor that several nodes share counts for the first, so that groups add up.
Overlay parametersOverlay(const GroupTree& tree);
Overlay flopsOverlay(const GroupTree& tree, const Inference& inference);

// What a file says, before it meets a model.
struct OverlayFile {
  // TFLite's operators have no names, so its tools go by their place in a subgraph.
  struct Operator {
    NodeId index = noId;
    GraphId subgraph = noId;  // Without it, the record's `graph` says which.
    std::string op;           // Where the file tells them, the operator must have this type,
    std::string outputs;      // and these names must start with that of its first output.
  };

  struct Record {
    // As the file has it, then what else it may stand for, likeliest first.
    std::vector<std::string> names;
    Overlay::Entry entry;  // Without its node.
    std::string graph;     // A graph or signature in which to look first.
    std::optional<Operator> tflite;
  };

  Overlay overlay;  // Without entries.
  std::vector<Record> records;
  // A runtime's profile times a branch or loop together with the nodes inside it.
  bool callsIncludeBodies = false;
};

// Reads, by content: Model Explorer's node data, ONNX Runtime's profile, TFLite's benchmark profile, a
// listing of groups, or two columns of names and values. Errors name the path.
OverlayFile readOverlayFile(const std::string& path);

// A name is a node's, or that of a tensor, which stands for its node. Throws if no name matches.
Overlay matchOverlay(const OverlayFile& file, const GroupTree& tree);

// "3 of the overlay's names match nothing: 'a', 'b', 'c'"; empty if all match.
std::string describeUnmatched(const Overlay& overlay);

// The title of an overlay that colours the fusion groups of more than one node.
std::string groupsTitle(size_t groups);

// A colour for the `index`th of several things that have no order.
Color distinctColor(size_t index);

}  // namespace opscope::diagram
