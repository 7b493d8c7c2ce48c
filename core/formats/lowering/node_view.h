#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "engine/builder.h"
#include "formats/lowering/unread.h"
#include "model/model.h"

namespace opscope {

// What a lowering rule sees of one node. The runner implements it, and refuses a node whose rule has neither
// read nor ignored one of its inputs, or an attribute that is not at its default.
class NodeView {
 public:
  virtual ~NodeView() = default;

  virtual const Model& model() const = 0;
  virtual const Graph& graph() const = 0;
  virtual const Node& node() const = 0;
  const std::string& op() const { return node().op; }
  int version() const { return node().version; }

  // Inputs. A variable gives its current value. An input that could not be computed throws its cause, so a
  // rule that never asks for it still runs. Quantized tensors are their stored integers.

  int inputCount() const { return static_cast<int>(node().inputs.size()) - node().capturedInputs; }
  bool hasInput(int index) const;
  Value input(int index) const;          // Throws if it is left out.
  Value optionalInput(int index) const;  // A false Value if it is left out.
  Values inputs(int first = 0) const;
  // For passing on unread, to a called graph or an output: handles stay handles, and failures stay
  // dormant. Captured inputs count here.
  Value rawInput(int index) const;
  Values rawInputs(int first = 0) const;
  // The tensor that a raw value stands for, as `input` gives it.
  virtual Value read(Value raw) const = 0;

  int outputCount() const { return static_cast<int>(node().outputs.size()); }
  const ValueInfo& inputInfo(int index) const;
  const ValueInfo& outputInfo(int index) const;

  // Attributes: the file's value, else `fallback` if one is given, else the catalogue's default, else an
  // Error. Numbers and one-element lists convert where nothing is lost.

  bool has(std::string_view name) const { return node().attribute(name) != nullptr; }  // In the file.
  const AttributeValue& attribute(std::string_view name) const;
  bool flag(std::string_view name) const;
  bool flag(std::string_view name, bool fallback) const { return has(name) ? flag(name) : fallback; }
  int64_t integer(std::string_view name) const;
  int64_t integer(std::string_view name, int64_t fallback) const {
    return has(name) ? integer(name) : fallback;
  }
  double number(std::string_view name) const;
  double number(std::string_view name, double fallback) const { return has(name) ? number(name) : fallback; }
  std::string text(std::string_view name) const;
  std::string text(std::string_view name, std::string_view fallback) const;
  Ints ints(std::string_view name) const;
  Ints ints(std::string_view name, const Ints& fallback) const { return has(name) ? ints(name) : fallback; }
  std::vector<double> numbers(std::string_view name) const;
  std::vector<std::string> texts(std::string_view name) const;
  DType dtype(std::string_view name) const;
  Shape shape(std::string_view name) const;
  Weight weight(std::string_view name) const;
  GraphId subgraph(std::string_view name) const;  // Throws if the model lacks it.
  std::vector<GraphId> subgraphs(std::string_view name) const;

  // For what has no effect on this node's result. `has` and `hasInput` do not count as reading.
  void ignore(std::initializer_list<std::string_view> attributes) const;
  void ignoreInputs(std::initializer_list<int> inputs) const;
  void ignoreInputsFrom(int first) const;
  NodeReads& reads() const { return reads_; }

  // Lowers another graph on raw arguments, and gives its raw results. The outer values that it captures
  // are added to the arguments here. Its writes to variables are seen by whatever follows.
  virtual Values call(GraphId graph, const Values& arguments) const = 0;
  // For `rollLoop`. False if the work was not tried or has failed, and then its calls count for nothing.
  virtual bool tryRolling(const std::function<void()>& /*work*/) const { return false; }

  // Variables. A handle is the raw value of a ValueInfo with a variableKey.
  virtual void assign(Value handle, Value value) const = 0;
  virtual bool isVariable(Value raw) const = 0;
  virtual bool isInitialized(Value handle) const = 0;

  // For random ops that the model leaves unseeded: fixed by the run's seed and this node's place.
  virtual uint64_t seed() const = 0;
  // How often this node was lowered before in this loop, so that a random op can move on in its stream.
  virtual int64_t repetition() const = 0;
  // Tells the user something that bears on the numbers: "made-up random numbers".
  virtual void note(const std::string& text) const = 0;

 private:
  virtual Value valueOfInput(int index) const = 0;
  const AttributeValue* readAttribute(std::string_view name) const;  // Null if the file has none.

  mutable NodeReads reads_;
};

}  // namespace opscope
