#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/task.h"
#include "diagram/theme.h"
#include "model/origin.h"

// What there is to draw of a model, before any choice of view and any layout: its nodes with constants and
// variables folded in, the links between them, and the groups that they fall into.
namespace opscope::diagram {

using ItemId = int32_t;   // Index into GroupTree::items.
using GroupId = int32_t;  // Index into GroupTree::groups.
using ScopeId = int32_t;  // Index into GroupTree::instances.
inline constexpr GroupId rootGroup = 0;

enum class ItemKind : uint8_t {
  Node,
  Input,   // A value that no node gives.
  Output,  // An output of a graph or of the signature.
};

// What gets a box when all groups are open.
struct Item {
  ItemKind kind = ItemKind::Node;
  ScopeId scope = 0;
  int32_t id = noId;  // The node, or for an input or output the value.
  GroupId group = rootGroup;
  int32_t nodes = 0;  // How many nodes it stands for: itself and those folded in.
  // For an argument or result of a call, the link that feeds it. Edges run straight through such an item.
  int32_t feed = noId;
  std::string label;  // An output's name. For a node that is all of a module, printable: that module's.
};

struct Link {
  ItemId from = noId;
  ItemId to = noId;
  ScopeId scope = 0;     // Of the value.
  ValueId value = noId;  // noId for a control edge.
};

// One instance of a graph.
struct Instance {
  Scope scope;
  GroupId group = rootGroup;
  std::vector<ItemId> itemOfNode;   // The node's own item, or the one that it is folded into.
  std::vector<ItemId> itemOfValue;  // What gives the value; for a stored value, its first user.
  // For a value that shows as a row of its users' boxes, the constant or variable behind it, which may be
  // in a calling graph. Otherwise `value` is noId.
  struct Stored {
    ScopeId scope = 0;
    ValueId value = noId;
  };
  std::vector<Stored> stored;
  std::map<Call, ScopeId> calls;
};

enum class GroupKind : uint8_t {
  Root,
  NameScope,
  Module,  // One call of one of the author's modules.
  Line,    // The nodes that one line of a module's code makes.
  Call,    // A node with the graphs that it runs.
  Body,    // A branch, condition or loop body of such a node.
  Block,   // A stretch of the graph, found from its structure or its ops.
  Repeat,  // Its children are blocks, groups or items of one structure, or modules of one class.
  Aside,   // Plumbing, or what the signature does not need.
};

struct Group {
  GroupKind kind = GroupKind::NameScope;
  std::string key;    // Unique, and the same each time that the file is opened: "encoder/layer_3".
  std::string title;  // Printable: "layer_3". A repeat's count is not part of it.
  GroupId parent = noId;
  int32_t depth = 0;
  std::vector<GroupId> groups;          // Its children, roughly in the order of execution.
  std::vector<ItemId> items;            // Those directly in it.
  ItemId call = noId;                   // For a call, the node's own item.
  int32_t repeats = 0;                  // For a repeat, how many times.
  Category category = Category::Group;  // Of the ops that matter most in it.

  bool isNameless = false;      // Its title only says where it starts and ends.
  std::string className;        // Of a module; short and printable.
  bool followsModules = false;  // What is in it is arranged by the author's modules.

  // Of all that is in it, at any depth.
  int64_t itemCount = 0;
  int64_t nodeCount = 0;
  int64_t opCount = 0;     // What its box says: the nodes, less those folded into others.
  uint64_t structure = 0;  // Equal for groups of the same ops, wired alike.

  std::string heading() const { return repeats > 0 ? title + " ×" + std::to_string(repeats) : title; }
};

// Where one call of a module is drawn: as a group, or as one item.
struct ModulePlace {
  ModuleCall module;
  GroupId group = noId;
  ItemId item = noId;
  bool isRecorded = true;  // As against guessed from the names of weights.
};

// Build it once for a model and a root, and share it between threads and views.
struct GroupTree {
  ModelPtr model;
  GraphId root = 0;
  const Signature* signature = nullptr;
  std::vector<Instance> instances;  // The root's comes first.
  std::vector<Item> items;
  std::vector<Link> links;
  std::vector<Group> groups;  // A parent comes before its children.
  std::vector<ModulePlace> modules;

  // These give noId for what is not in the tree, such as the inside of a recursive call.
  ScopeId find(const Scope& scope) const;
  ItemId itemOf(const NodeRef& node) const;
  ItemId itemOf(const TensorRef& tensor) const;
  GroupId groupWithKey(std::string_view key) const;
  // For "layer1.relu" its first call, and for "layer1.relu@1" its second. For a list, what holds all its
  // layers. The start of its nodes' names, "/layer1/relu", will do for a path.
  ModulePlace placeOfModule(std::string_view name) const;

  const Graph& graphOf(ScopeId scope) const { return model->graphs[instances[scope].scope.graph()]; }
  const Node* nodeOf(ItemId item) const;  // Null for an input or output.
  std::optional<NodeRef> nodeRef(ItemId item) const;
  std::optional<TensorRef> tensorRef(ItemId item) const;  // For an input or output.
  std::string nameOf(ItemId item) const;                  // As users type it: "call/inner".
  std::string titleOf(ItemId item) const;  // Printable: its op, or an input's or output's name.
  Category categoryOf(ItemId item) const;
  // The elements of an item's weights, without those in `counted`, to which it adds them.
  double parametersOf(ItemId item, std::set<const ValueInfo*>& counted) const;

  std::vector<GroupId> pathTo(GroupId group) const;      // From below the root down to `group`.
  bool isInside(GroupId group, GroupId ancestor) const;  // A group is inside itself.
  std::vector<ItemId> itemsIn(GroupId group) const;      // At any depth.
  std::vector<GroupId> twinsOf(GroupId group) const;     // The other groups of the same structure.
};

using GroupTreePtr = std::shared_ptr<const GroupTree>;

// With a signature, which must be one of the model's, `root` is its graph.
GroupTreePtr buildGroupTree(ModelPtr model, GraphId root, const Signature* signature,
                            const Task& task = Task::none());

}  // namespace opscope::diagram
