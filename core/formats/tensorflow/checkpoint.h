#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/file_part.h"
#include "formats/protobuf/wire.h"
#include "model/model.h"

namespace opscope::tensorflow {

// The files PREFIX.index and PREFIX.data-00000-of-00002. Only the index is read until a weight is loaded.
class Checkpoint {
 public:
  // `prefix` is relative to the model's folder. Throws if the index is missing or damaged.
  Checkpoint(const Model& model, std::string prefix);

  const std::string& prefix() const { return prefix_; }
  std::vector<std::string> keys() const;
  bool contains(const std::string& key) const { return entries_.contains(key); }

  // `slice` is empty, or a restore op's "6 4 0,3:-": the whole shape, then a start and a length for each
  // axis. Throws if the checkpoint lacks the key or its data file.
  Weight tensor(const std::string& key, const std::string& slice = "");

 private:
  wire::Message entry(const std::string& key) const;
  Weight storedWhole(wire::Message entry);
  FilePart shard(int64_t index);
  void noteUse(const std::string& name) const;

  const Model& model_;
  std::string prefix_;
  std::map<std::string, std::string> entries_;
  int64_t shardCount_ = 0;
  std::map<int64_t, FilePart> shards_;
};

}  // namespace opscope::tensorflow
