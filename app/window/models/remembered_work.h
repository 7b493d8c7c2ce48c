#pragma once

#include "inputs/input_source.h"

// What the user had set up for one model. It goes by names, so it outlasts a change to the file.
namespace opscope::gui {

struct RememberedWork {
  struct Input {
    std::string name;
    InputSource source;
  };
  struct Name {
    std::string kind;  // "node", "tensor" or "group".
    std::string name;
  };
  struct View {
    Name anchor;
    double x = 0, y = 0;  // Of the anchor's middle, in pixels from the view's.
    double scale = 1;
  };

  std::string entry;  // The title of the signature or graph.
  DimSizes dims;
  std::vector<Input> inputs;
  std::string labels;  // A file.
  std::optional<int> expand;
  std::map<std::string, bool> open;
  std::vector<Name> selection;
  std::optional<View> view;
  std::string overlay;  // A source's name, or a file.
  bool showsTensors = false;
};

// What cannot be read is left out, be it the file, a field or one item.
RememberedWork loadWork(const std::string& modelPath);
// Under $XDG_STATE_HOME/opscope/work, which keeps the latest few hundred. False if it cannot be written.
bool storeWork(const std::string& modelPath, const RememberedWork& work);

std::string workFileOf(const std::string& modelPath);

}  // namespace opscope::gui
