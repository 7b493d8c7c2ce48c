#pragma once

#include <list>
#include <set>

#include "base/output_file.h"
#include "formats/part_writer.h"
#include "model/node_order.h"

namespace opscope {

class Folder;

// Near the end of each file of a changed model. Only such a file is written over.
inline constexpr std::string_view revisionMark = "Written by opscope";

// A model whose main graph is being changed. Its values keep their indices, so one that nothing uses stays.
class Revision {
 public:
  // Where a writer finds all else that the file says of a node. A new node has no model.
  struct Source {
    ModelPtr model;
    NodeId node = noId;
    std::set<std::string> setAttributes;
  };

  explicit Revision(ModelPtr base);

  Graph& graph() { return model.graphs[0]; }
  const Graph& graph() const { return model.graphs[0]; }
  std::vector<bool> usedValues() const;
  // By value: the original used it, and this does not.
  std::vector<bool> orphans() const;

  ValueId addValue(ValueInfo value);       // Its name is made distinct.
  void addNode(Node node, Source source);  // Likewise.
  void addNode(Node node) { addNode(std::move(node), {}); }
  void discard(NodeId node) { sources[node].model = nullptr; }  // It goes if nothing reads it.
  void setAttribute(NodeId node, Attribute attribute);
  void setInput(NodeId node, size_t position, ValueId value);
  // Its readers take the other value. So do the outputs, which keep their names if `handsOverName`.
  void redirect(ValueId from, ValueId to, bool handsOverName);

  // Removes the nodes that no longer lead to an output, and puts the rest in an order of execution. The
  // result runs, but its `file` is still the original's.
  ModelPtr settle();

  ModelPtr original;
  Model model;
  std::vector<Source> sources;                     // By node.
  std::map<std::string, std::string> renamedKeys;  // Of signatures.
  DimSizes fixedSizes;
  bool stripsMetadata = false;
  bool changesGraph = false;

 private:
  DistinctNames valueNames_;
  DistinctNames nodeNames_;
  std::vector<bool> servedOutputs_;  // By node of the original.
};

// The files of one model, which appear together or not at all.
class ModelFiles {
 public:
  explicit ModelFiles(std::string path) : path_(std::move(path)) {}
  ModelFiles(const ModelFiles&) = delete;
  ModelFiles& operator=(const ModelFiles&) = delete;
  ~ModelFiles();

  const std::string& path() const { return path_; }
  OutputFile& add(const std::string& path);  // Makes its folders.
  // Copies a file that the model names into the folder `to`, unless it lies there.
  void carry(const Folder& from, const std::string& name, const std::string& to);
  std::vector<std::string> commit();  // Gives their paths.

 private:
  std::string path_;
  std::list<OutputFile> files_;
  std::vector<std::string> newFolders_;
};

}  // namespace opscope
