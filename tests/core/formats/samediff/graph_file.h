#pragma once

#include <algorithm>

#include "formats/flatbuffer/flat_spec.h"
#include "formats/formats.h"
#include "formats/samediff/op_names.h"
#include "runner/session.h"
#include "support/seeds.h"

// Writes small SameDiff files.
namespace opscope::samediff_files {

using Port = std::pair<int, int>;

inline FlatSpec pair(Port port) {
  return FlatSpec().scalar<int32_t>(0, port.first).scalar<int32_t>(1, port.second);
}

// Big-endian, as ND4J writes it. The tensor is float32, int32 or bool.
inline FlatSpec array(const Tensor& tensor, char order = 'c') {
  Ints layout = {tensor.rank()};
  layout.insert(layout.end(), tensor.shape().begin(), tensor.shape().end());
  layout.resize(2 * tensor.rank() + 3, 1);
  layout.push_back(order);
  std::string bytes(asText(tensor.bytes()));
  const bool isBool = tensor.dtype() == DType::Bool;
  for (auto at = bytes.begin(); !isBool && at != bytes.end(); at += 4) std::reverse(at, at + 4);
  return FlatSpec()
      .ints(0, layout, DType::Int64)
      .bytes(1, asBytes(bytes))
      .scalar<int8_t>(2, isBool                             ? 1
                         : tensor.dtype() == DType::Float32 ? 5
                                                            : 9)
      .scalar<int8_t>(3, 1);
}

inline Tensor ints(const Ints& shape, const Ints& values) {
  return Tensor::fromInts(DType::Int32, shape, values);
}

// Variables and nodes get the ids 1, 2, 3 in the order in which they are added.
class GraphFile {
 public:
  explicit GraphFile(bool is2018 = false) : is2018_(is2018) {}

  Port constant(const FlatSpec& stored) {
    variables_.push_back(
        FlatSpec().table(0, pair({++lastId_, 0})).string(1, "c").table(is2018_ ? 3 : 4, stored));
    return {lastId_, 0};
  }
  Port constant(const Tensor& tensor) { return constant(array(tensor)); }

  Port node(int type, int64_t number, const std::string& name, const std::vector<Port>& inputs,
            FlatSpec spec = {}) {
    std::vector<FlatSpec> pairs(inputs.size());
    std::transform(inputs.begin(), inputs.end(), pairs.begin(), pair);
    spec.scalar<int32_t>(0, ++lastId_).scalar<int8_t>(2, type).scalar<int64_t>(3, number).tables(6, pairs);
    if (!is2018_) spec.string(16, name).strings(15, {"n" + std::to_string(lastId_)});
    nodes_.push_back(spec);
    return {lastId_, 0};
  }
  Port custom(const std::string& name, const std::vector<Port>& inputs, const FlatSpec& spec = {}) {
    return node(is2018_ ? 11 : 21, samediff::hashOfName(name), "an alias", inputs, spec);
  }
  Port logic(int number, const std::vector<Port>& inputs) { return node(119, number, "", inputs); }
  int nextId() const { return lastId_ + 1; }

  ModelPtr open() const {
    return readModel(test::memoryFile("model", FlatSpec().tables(1, variables_).tables(2, nodes_).finish()));
  }
  Tensor run() const {
    const ModelPtr model = open();
    return Session(model, {}).run({{{}, model->graphs[0].outputs.at(0)}})[0];
  }

 private:
  bool is2018_;
  int lastId_ = 0;
  std::vector<FlatSpec> variables_;
  std::vector<FlatSpec> nodes_;
};

}  // namespace opscope::samediff_files
