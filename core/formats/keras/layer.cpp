#include "formats/keras/layer.h"

#include "base/error.h"
#include "base/text.h"
#include "formats/keras/layer_kinds.h"
#include "model/catalog.h"

namespace opscope::keras {
namespace {

// Adds the weights of one layer or sublayer, which a .keras file numbers from 0.
struct WeightList {
  std::vector<LayerWeight>& weights;
  std::string namePrefix;
  std::string pathPrefix;
  int count = 0;

  void add(const std::string& name, bool isPresent = true, bool isTrainable = true) {
    if (isPresent)
      weights.push_back({namePrefix + name, fmt::format("{}vars/{}", pathPrefix, count++), isTrainable});
  }
  WeightList below(const std::string& name, const std::string& path) const {
    return {weights, namePrefix + name, pathPrefix + path};
  }
};

void listRecurrent(const Json& entry, const WeightList& list) {
  const std::string kind = textField(entry, "class_name");
  const Json& config = field(entry, "config");
  if (kind == "RNN") return listRecurrent(field(config, "cell"), list.below("", "cell/"));
  if (kind == "StackedRNNCells") {
    GroupNames groups;
    int position = 0;
    for (const Json& cell : itemsOf(field(config, "cells"))) {
      const std::string group = groups.next(textField(cell, "class_name"));
      listRecurrent(cell, list.below(fmt::format("{}/", position++), "cells/" + group + "/"));
    }
    return;
  }
  WeightList cell = list.below("", kind.ends_with("Cell") ? "" : "cell/");
  cell.add("kernel");
  cell.add("recurrent_kernel");
  cell.add("bias", flagField(config, "use_bias", true));
}

void listProjections(const Json& config, const WeightList& list) {
  for (const std::string name : {"query", "key", "gate", "value", "output"}) {
    if (name == "gate" && !flagField(config, "use_gate", false)) continue;
    WeightList dense = list.below(name + "/", name + "_dense/");
    dense.add("kernel");
    dense.add("bias", flagField(config, "use_bias", true));
  }
}

void listWeights(Layer& layer) {
  const std::string& kind = layer.className;
  const Json& config = layer.config();
  const auto isSet = [&](const char* option) { return flagField(config, option, true); };
  WeightList list{layer.weights};
  if (kind == "Dense" || (kind.starts_with("Conv") && !kind.starts_with("ConvLSTM")) ||
      kind.starts_with("DepthwiseConv")) {
    list.add("kernel");
    list.add("bias", isSet("use_bias"));
  } else if (kind.starts_with("SeparableConv")) {
    list.add("depthwise_kernel");
    list.add("pointwise_kernel");
    list.add("bias", isSet("use_bias"));
  } else if (kind == "EinsumDense") {
    list.add("kernel");
    list.add("bias", !field(config, "bias_axes").is_null());
  } else if (kind == "BatchNormalization" || kind == "LayerNormalization" || kind == "GroupNormalization") {
    const bool onlyScales = flagField(config, "rms_scaling", false);
    list.add("gamma", isSet("scale") || onlyScales);
    list.add("beta", isSet("center") && !onlyScales);
    for (const char* name : {"moving_mean", "moving_variance"}) list.add(name, kind[0] == 'B', false);
  } else if (kind == "Normalization") {
    for (const char* name : {"mean", "variance", "count"})
      list.add(name, field(config, "mean").is_null(), false);
  } else if (isRecurrent(kind) && kind != "Bidirectional") {
    listRecurrent(*layer.entry, list);
  } else if (kind == "Bidirectional") {
    const Json& backward = field(config, "backward_layer");
    listRecurrent(field(config, "layer"), list.below("forward/", "forward_layer/"));
    listRecurrent(backward.is_null() ? field(config, "layer") : backward,
                  list.below("backward/", "backward_layer/"));
  } else if (hasHeads(kind)) {
    listProjections(config, list);
  } else if (kind == "Attention" || kind == "AdditiveAttention") {
    list.add("scale", flagField(config, "use_scale", kind != "Attention"));
    list.add("concat_score_weight", field(config, "score_mode") == "concat");
  } else if (kind == "STFTSpectrogram") {
    list.add("real_kernel", field(config, "mode") != "imag");
    list.add("imag_kernel", field(config, "mode") != "real");
  } else {
    list.add("embeddings", kind == "Embedding");
    list.add("alpha", kind == "PReLU");
    list.add("scale", kind == "RMSNormalization");
    list.add("gamma", kind == "LayerScale");
  }
}

std::string domainOf(const Json& entry, const Layer& layer, const Catalog& catalog) {
  if (std::string module = foreignModuleOf(entry); !module.empty()) return module;
  // An .h5 names no modules. There an operation is what cannot be trained.
  const bool isOperation = entry.contains("module")
                               ? textField(entry, "module").starts_with("keras.src.ops")
                               : !layer.config().contains("trainable") &&
                                     catalog.find(layer.className, operationDomain) != nullptr;
  return isOperation ? operationDomain : "";
}

}  // namespace

Layer readLayer(const Json& entry, const Catalog& catalog) {
  Layer layer{.entry = &entry, .className = textField(entry, "class_name"), .name = textField(entry, "name")};
  if (layer.className.empty()) malformed("its configuration has a layer without a class");
  // Some releases write these built-in classes under the names that they are exported or registered by.
  if (layer.className == "Custom>CustomScaleLayer") layer.className = "CustomScaleLayer";
  if (layer.className == "GroupQueryAttention") layer.className = "GroupedQueryAttention";
  if (layer.name.empty()) layer.name = textField(layer.config(), "name");
  if (layer.name.empty()) layer.name = lowerCase(layer.className);
  layer.domain = domainOf(entry, layer, catalog);
  layer.isKnown = catalog.find(layer.className, layer.domain) != nullptr;
  if (layer.isModel()) {
    const Json& layers = layer.config().is_array() ? layer.config() : field(layer.config(), "layers");
    for (const Json& inner : itemsOf(layers)) layer.inner.push_back(readLayer(inner, catalog));
  } else if (layer.is("TimeDistributed")) {
    layer.inner.push_back(readLayer(field(layer.config(), "layer"), catalog));
  } else if (layer.isKnown && layer.domain.empty()) {
    listWeights(layer);
  }
  return layer;
}

// A word starts at a capital that follows a small letter or comes before one: "conv2d_transpose", "p_re_lu".
std::string GroupNames::next(const std::string& className) {
  const auto isSmall = [&](size_t at) {
    return at < className.size() && className[at] >= 'a' && className[at] <= 'z';
  };
  std::string name;
  for (size_t at = 0; at < className.size(); ++at) {
    const bool isCapital = className[at] >= 'A' && className[at] <= 'Z';
    if (at > 0 && isCapital && (isSmall(at - 1) || isSmall(at + 1))) name += '_';
    name += className[at];
  }
  name = lowerCase(name);
  const int earlier = counts_[name]++;
  return earlier == 0 ? name : fmt::format("{}_{}", name, earlier);
}

}  // namespace opscope::keras
