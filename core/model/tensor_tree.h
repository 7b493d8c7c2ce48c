#pragma once

#include <string_view>
#include <vector>

#include "model/model.h"

// A file of weights without a graph is a Model whose one graph has values and no nodes. Their dotted names
// make a tree.
namespace opscope {

// The order of such values: part by part, with numbers as numbers.
bool namePrecedes(std::string_view a, std::string_view b);

// It points into the graph's names.
struct TensorTree {
  struct Branch {
    std::string_view path;   // "model.layers.3", or a tensor's whole name.
    std::string_view label;  // Its end: what it adds to its parent's. Levels with one child are joined.
    int32_t parent = noId;
    int32_t row = 0;  // Among its parent's children.
    std::vector<int32_t> children;
    ValueId first = 0;  // It holds the values from `first` to before `last`.
    ValueId last = 0;
    double elements = 0;  // Tied tensors count once.
    double bytes = 0;
    size_t structure = 0;  // Equal for branches with the same names and types in them.

    bool isTensor() const { return parent != noId && children.empty(); }
  };

  // Numbered branches in a row that have one structure, as a model's layers do.
  struct Run {
    int32_t branch = 0;  // The first.
    int32_t count = 1;
    std::string label;  // "0 to 29"
  };

  explicit TensorTree(const Graph& graph);

  std::vector<Run> childrenOf(int32_t branch, bool foldsRepeats) const;

  std::vector<Branch> branches;  // The root first, and each before what it holds.
  std::vector<int32_t> branchOfValue;
  std::vector<ValueId> tiedTo;  // By value: the first that has the same data, or noId if that is itself.
};

// "float32[3, 4]"; "?" for a tensor of which nothing is known.
std::string describeType(const Weight& weight);

}  // namespace opscope
