#pragma once

#include "formats/keras/layer.h"
#include "formats/keras/layer_kinds.h"
#include "formats/keras/release.h"

// Keras hangs a mask on a tensor, and the file does not show where it goes from there. The reader follows it
// as the file's release of Keras would, and makes it an input of each layer that it affects.
namespace opscope::keras {

// A layer that gives its input back shares the cell, since a later one may take the mask off that very
// tensor.
using MaskCell = std::shared_ptr<ValueId>;

// What a graph passes from layer to layer.
struct Flow {
  ValueId value = noId;
  MaskCell mask = std::make_shared<ValueId>(noId);
};

// One that fails the run of whatever layer depends on it.
ValueId addUnknownMask(Graph& graph, const std::string& layerName);

// Adds the masks that the node reads to its inputs, and one that it makes to its outputs. `operands` are its
// first inputs. Gives the mask of its first result.
MaskCell routeMasks(const Layer& layer, const Release& release, const std::vector<Flow>& operands,
                    Graph& graph, Node& node);

}  // namespace opscope::keras
