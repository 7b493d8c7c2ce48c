#pragma once

#include "diagram/digraph.h"
#include "diagram/group_tree.h"
#include "diagram/groups/op_kinds.h"

namespace opscope::diagram {

// What a tree's items compute, whatever groups they are in.
class DataFlow {
 public:
  enum class Purpose : uint8_t {
    Data,
    Shapes,  // It depends on the sizes of tensors, and not on their elements.
    Mask,    // It is made from the model's inputs, only to mask attention.
  };
  // A softmax between two products that have no weights.
  struct Attention {
    ItemId scores = noId;
    ItemId softmax = noId;
    ItemId result = noId;
  };

  explicit DataFlow(const GroupTree& tree);

  OpKind kindOf(ItemId item) const { return facts_[item].kind; }
  Purpose purposeOf(ItemId item) const { return facts_[item].purpose; }
  int32_t positionOf(ItemId item) const { return positions_[item]; }    // In an order of execution.
  bool hasMatrix(ItemId item) const { return facts_[item].hasMatrix; }  // Among its weights.
  bool isLight(ItemId item) const { return isSimple(kindOf(item)) && !hasMatrix(item); }
  bool isCheck(ItemId item) const { return kindOf(item) == OpKind::Idle && readersOf(item).empty(); }
  // Whether the inputs' elements flow through it, other than as a mask.
  bool carriesData(ItemId item) const;

  // Each item is listed once. Control edges, and those that close a loop, are left out.
  std::span<const ItemId> inputsOf(ItemId item) const { return dag_.graph.predecessors(item); }
  std::span<const ItemId> readersOf(ItemId item) const { return dag_.graph.successors(item); }
  std::vector<ItemId> sourcesOf(ItemId item) const;  // The inputs that carry data.
  std::vector<ItemId> usersOf(ItemId item) const;    // The readers that are not checks.

  const std::vector<Attention>& attentions() const { return attentions_; }
  const Attention* attentionAt(ItemId softmax) const;

 private:
  // What a value is made from. Each takes in those before it.
  enum class Basis : uint8_t { Constants, Sizes, Inputs, Layers };
  struct Facts {
    OpKind kind = OpKind::Other;
    Basis basis = Basis::Constants;
    Purpose purpose = Purpose::Data;
    bool hasMatrix = false;
  };

  Basis basisOf(const GroupTree& tree, ItemId item) const;
  ItemId productNear(ItemId softmax, bool before) const;
  bool readsAsMask(const GroupTree& tree, ItemId reader, ItemId item) const;
  Purpose findPurpose(const GroupTree& tree, ItemId item) const;

  Dag dag_;
  std::vector<int32_t> positions_;
  std::vector<Facts> facts_;
  std::vector<Attention> attentions_;  // In the order of their softmaxes' ids.
};

// The constant or variable that is a node's input at `position`, or null.
const ValueInfo* storedInput(const GroupTree& tree, ItemId item, size_t position);

}  // namespace opscope::diagram
