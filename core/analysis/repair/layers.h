#pragma once

#include "analysis/diff/paired_models.h"

// The stretches between paired tensors in which B is coarser than A.
namespace opscope {

struct Layer {
  const Match* match = nullptr;  // Of its result.
  std::vector<size_t> starts;    // A's tensors that it is computed from.
  std::optional<NodeRef> a;      // Its product if it has one, else its last node.
  std::optional<NodeRef> b;
  std::vector<NodeRef> nodesA;
  std::vector<NodeRef> nodesB;
  bool roundsWeights = false;
  bool roundsInside = false;
};

struct Layers {
  explicit Layers(const PairedModels& models);

  std::map<size_t, const Match*> matches;  // By A's tensor; only those that can be trusted.
  std::vector<Layer> all;                  // In A's order.
};

// The largest stored tensor that the nodes read, directly or through a dequantizer or the like. May be null.
const ValueInfo* largestWeightOf(const Model& model, const std::vector<NodeRef>& nodes);

// If B's weights have one scale: the share of their squared error that one for each channel would leave.
std::optional<double> leftByChannelScales(const Layer& layer, const Model& a, const Model& b);

}  // namespace opscope
