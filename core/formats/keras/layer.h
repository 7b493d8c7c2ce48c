#pragma once

#include "formats/keras/config.h"

namespace opscope::keras {

// The domain of what keras.ops puts among the layers. Some have a layer's class name.
inline constexpr const char* operationDomain = "keras.ops";

struct LayerWeight {
  std::string name;  // As the node's input: "kernel", "query/bias".
  std::string path;  // In a .keras file, below the layer's group: "query_dense/vars/1".
  bool isTrainable = true;
  std::optional<Weight> data;
  std::string absence = "the file does not hold it";
};

// A layer, an operation or a model, as the configuration lists it.
struct Layer {
  const Json* entry = nullptr;
  std::string className;
  std::string name;
  std::string domain;  // Empty for a built-in layer.
  // False for a class that the catalogue lacks, whose weights are whatever the file holds for it.
  bool isKnown = false;
  std::string group;                 // Its place in a .keras file: "/layers/dense/".
  std::vector<LayerWeight> weights;  // In the order in which Keras makes them.
  std::vector<Layer> inner;          // A model's layers, or the one that TimeDistributed applies.

  const Json& config() const { return field(*entry, "config"); }
  bool is(std::string_view builtIn) const { return domain.empty() && className == builtIn; }
  bool isFunctional() const { return config().contains("layers") && config().contains("output_layers"); }
  bool isModel() const { return is("Sequential") || isFunctional(); }
  bool isTrainable() const { return flagField(config(), "trainable", true); }
};

// With the weights that its class and options call for, still without their data. `entry` must outlast it.
Layer readLayer(const Json& entry, const Catalog& catalog);

// Names the groups of a list of layers or cells in a .keras file: "conv2d", "dense", "conv2d_1".
class GroupNames {
 public:
  std::string next(const std::string& className);

 private:
  std::map<std::string, int> counts_;
};

}  // namespace opscope::keras
