#pragma once

#include "formats/keras/layer.h"

// How a model's layers are joined, from either way in which Keras writes that.
namespace opscope::keras {

// One result of one call.
struct Port {
  size_t call = 0;
  size_t output = 0;
};

struct Argument {
  std::string keyword;  // Empty if it is given by position.
  size_t position = 0;  // The tensors of a list share it.
  std::optional<Port> tensor;
  const Json* value = nullptr;  // If it is no tensor.
};

struct Call {
  const Layer* layer = nullptr;  // Null for the input of a Sequential model that has no InputLayer.
  std::string name;              // The layer's, and for its later calls "NAME@1" and so on.
  std::vector<Argument> arguments;
  std::vector<TensorType> outputs = {{}};  // As many as are used, with what the file says of them.
};

struct Wiring {
  std::vector<Call> calls;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  // The calls that the outputs need, as Keras runs them. A layer may take a mask away from later ones.
  std::vector<size_t> order;
};

// Of a model, or of the one layer in TimeDistributed.
Wiring readWiring(const Layer& model);

// For a model that has no layers to show: one call of the model itself.
Wiring wiringAround(const Layer& model);

}  // namespace opscope::keras
