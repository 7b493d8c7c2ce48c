#pragma once

#include <string>
#include <vector>

#include "base/task.h"
#include "model/model.h"

// Compares two models of one format without running them.
namespace opscope {

struct StructureOptions {
  bool nodes = true;  // Added and removed nodes and graphs, ops and edges.
  bool attributes = true;
  bool shapes = true;
  bool weights = true;
};

struct StructureChange {
  enum class Kind : uint8_t { Removed, Added, Op, Input, Attribute, Shape, Weight };

  // Where it is in one model. Without a node it is about the graph itself; without a graph, that model has no
  // such place.
  struct Place {
    GraphId graph = noId;
    NodeId node = noId;
  };

  Kind kind;
  Place a;
  Place b;
  std::string subject;  // An attribute's or a tensor's name, "input 1", or empty for the whole node or graph.
  std::string before;
  std::string after;
  std::string remark;  // "3 of 144 values differ, by at most 0.5"
};

struct StructureDiff {
  struct Renaming {
    StructureChange::Place a;
    StructureChange::Place b;
  };

  int64_t matchedNodes = 0;
  std::vector<Renaming> renamings;  // These are no changes.
  std::vector<StructureChange> changes;
};

std::string_view kindName(StructureChange::Kind kind);  // "removed"

std::string detailOf(const StructureChange& change);  // "strides: [1, 1] -> [2, 2]"

// Throws for models of different formats, and for weights that cannot be read.
StructureDiff compareStructure(const Model& a, const Model& b, const StructureOptions& options = {},
                               const Task& task = Task::none());

}  // namespace opscope
