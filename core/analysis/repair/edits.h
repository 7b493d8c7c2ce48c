#pragma once

#include "base/task.h"
#include "formats/revision/revision.h"

// Small changes to a model's main graph, and writing a changed model in its own format.
namespace opscope {

struct Edit {
  enum class Kind : uint8_t {
    FixDimension,
    SetAttribute,
    RemoveNode,
    AddOutput,
    DropOutput,
    Rename,
    StripMetadata
  };

  Kind kind = Kind::StripMetadata;
  std::string name;   // Of a dimension, a node, a tensor or a signature's key.
  std::string value;  // The size, the new name, or the attribute's value as text.
  std::string attribute;
};

// Each edit goes by the names that those before it leave. Throws for one that cannot be made, and if a node's
// shapes or types no longer fit.
Revision applyEdits(const ModelPtr& model, const std::vector<Edit>& edits, const Task& task = Task::none());

// Throws as `saveRevision` would for that path, so that the user need not wait for the refusal.
void checkRevisionPath(const Model& model, const std::string& path);
// The revision has been settled. Gives the paths of the files.
std::vector<std::string> saveRevision(const Revision& revision, const std::string& path,
                                      const Task& task = Task::none());

}  // namespace opscope
