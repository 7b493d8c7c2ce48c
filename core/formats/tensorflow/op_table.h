#pragma once

#include <unordered_map>

#include "formats/protobuf/wire.h"
#include "model/model.h"

namespace opscope::tensorflow {

// One named result of an op or function. It may stand for a list of tensors.
struct OutputArgument {
  std::string name;
  DType dtype = DType::Unknown;
  std::string typeAttribute;   // Names a type, or a list with a type for each tensor.
  std::string countAttribute;  // Names the length of a list of one type.
};

// What the reader needs to know of an op.
struct OpInfo {
  const OpSchema* schema = nullptr;
  GraphId function = noId;
  Role role = Role::Operation;
  std::vector<OutputArgument> outputs;

  bool known() const { return schema != nullptr || function != noId; }
};

// The type of each tensor that an output argument of this node stands for.
std::vector<DType> outputTypes(const OutputArgument& argument, const Node& node);

// The ops of one file: its functions, then those of the catalogue. Names must outlive the table.
class OpTable {
 public:
  explicit OpTable(const Catalog& catalog) : catalog_(catalog) {}

  // `signature` is an OpDef. False if there is a function of that name already.
  bool addFunction(wire::Message signature, GraphId graph);
  const OpInfo& find(std::string_view op);
  GraphId function(std::string_view name) const;

 private:
  const Catalog& catalog_;
  std::unordered_map<std::string_view, OpInfo> ops_;
};

enum OpDefField : uint32_t { OpName = 1, OpInputs = 2, OpOutputs = 3 };

// Reads an ArgDef, which describes inputs too.
OutputArgument readArgument(wire::Message argument);

}  // namespace opscope::tensorflow
