#pragma once

#include <memory>
#include <variant>
#include <vector>

#include "diagram/group_tree.h"
#include "inputs/labels.h"
#include "model/modules.h"
#include "model/tensor_tree.h"
#include "runner/model_summary.h"
#include "runner/names.h"
#include "runner/shapes.h"

namespace opscope::gui {

struct GroupRef {
  diagram::GroupId group = noId;

  auto operator<=>(const GroupRef&) const = default;
};

// Something in a model that the user can select and go to. It outlasts any layout.
using Target = std::variant<NodeRef, TensorRef, GroupRef>;

// Which of a model's graphs is on show.
struct Entry {
  GraphId root = 0;
  int32_t signature = noId;  // Index into Model::signatures.

  bool operator==(const Entry&) const = default;
};

// An open model, with all that is worked out once about it. It never changes, so threads share it.
struct Document {
  std::string path;  // What the user opened, which may be a folder; absolute and clean.
  ModelPtr model;
  Entry entry;
  DimSizes dims;
  diagram::GroupTreePtr tree;
  std::shared_ptr<const TensorTree> tensors;  // Only for weights without a graph.
  std::shared_ptr<const Inference> inference;
  std::string inferenceFailure;
  ModelSummary summary;
  int64_t unsizedNodes = 0;  // Operations whose size is not known, so that no FLOPs count for them.
  std::vector<std::string> dimensionNames;
  std::vector<std::vector<std::vector<NodeId>>> consumers;  // By graph, then value.
  // The root, each instance of a graph that it calls, then each other graph as a root of its own.
  std::vector<Scope> scopes;
  std::vector<CalledModule> modules;
  std::vector<NodeRef> order;       // The nodes that compute something, in an order of execution.
  std::vector<int32_t> stepOfItem;  // Where each is in that, or noId.
  std::vector<Labels> labels;       // Those that came with the model.

  std::string fileName() const;
  const Signature* signature() const;
  std::vector<NamedTensor> outputs() const { return modelOutputs(*model, entry.root, signature()); }
  std::vector<TensorRef> outputTensors() const;
  TensorType typeOf(const TensorRef& tensor) const;
  double flopsOf(const NodeRef& node) const;
  std::string refusalOf(const NodeRef& node) const;  // Empty if nothing is known against the node.
  // The constant or variable that a tensor only passes on, through reads and calls; else the tensor itself.
  TensorRef sourceOf(TensorRef tensor) const;
  std::string nameOf(const Target& target) const;
  std::string moduleLabelOf(const Target& target) const;  // Of a node, or a tensor's; else empty.
  // The call of a module that a group is, the outermost if they are several. Null if the file records none.
  const CalledModule* moduleOf(diagram::GroupId group) const;
  GraphId rootOf(const Target& target) const;
  int32_t stepOf(const Target& target) const;          // In `order`, of a node or a tensor's; else noId.
  diagram::ItemId itemOf(const Target& target) const;  // noId for a group.
  // The group that a target is, which for a call is the group of its graphs; else noId.
  diagram::GroupId groupOf(const Target& target) const;
  Target targetOfGroup(diagram::GroupId group) const;
  Target targetOfItem(diagram::ItemId item) const;
  // What running these computes: a node's outputs, a tensor itself, a module's results, and what leaves a
  // group.
  std::vector<TensorRef> resultsOf(const std::vector<Target>& targets) const;

  // For targets that together are a region.
  std::vector<NodeRef> nodesIn(const std::vector<Target>& targets) const;
  std::vector<TensorRef> tensorsEntering(const std::vector<Target>& targets) const;    // Without stored ones.
  std::vector<TensorRef> tensorsLeavingAll(const std::vector<Target>& targets) const;  // The latest first.
  std::vector<TensorRef> resultsFirst(const std::vector<Target>& targets) const;  // Those, then the rest.
};

using DocumentPtr = std::shared_ptr<const Document>;

Entry defaultEntry(const Model& model);
std::string graphTitle(const Model& model, GraphId graph);
std::string entryTitle(const Model& model, const Entry& entry);

DocumentPtr makeDocument(std::string path, ModelPtr model, Entry entry, DimSizes dims, const Task& task);

// Reads the file. The entry of that title and the sizes are taken where they apply.
DocumentPtr openDocument(const std::string& path, const Task& task, const std::string& entry = {},
                         const DimSizes& dims = {});

}  // namespace opscope::gui
