#include "formats/gguf/decoder_graph.h"

#include <cmath>

#include "base/text.h"
#include "model/origin.h"
#include "tensor/block_codec.h"

namespace opscope::gguf {
namespace {

// Results are named as llama.cpp names them. Where it gives several one name, the last has it. A node with
// weights is named after them, as llama-quantize's options name them.
class DecoderBuilder {
 public:
  DecoderBuilder(const Architecture& model, const StoredTensors& tensors) : model_(model) {
    for (const auto& [name, weight] : tensors.all) {
      const auto bits = static_cast<uint8_t>(weight.codec() != nullptr ? weight.codec()->bits : 0);
      stored_[name] = graph_.addValue(
          {.name = name, .declared = weight.type(), .weight = weight, .stateName = name, .storedBits = bits});
    }
    isUsed_.resize(graph_.values.size());
  }

  Graph build() {
    graph_.inputs = {
        graph_.addValue({.name = "tokens", .declared = {DType::Int64, Dims{Dim::named("sequence")}}})};
    const int64_t vocabulary = rowsOf("token_embd.weight");
    const ValueId table = weight("token_embd.weight", {vocabulary, model_.width});
    ValueId x = add("GetRows", "embd", {graph_.inputs[0], table}, {}, "token_embd");
    if (model_.isGemma())
      x = add("Scale", "inp_scaled", {x}, {{"factor", std::sqrt(static_cast<double>(model_.width))}});
    for (int64_t layer = 0; layer < model_.layers; ++layer) {
      enter(layer);
      x = feedForward(attend(x, layer));
    }
    enter(std::nullopt);
    x = norm("output_norm", "result_norm", x, model_.width);
    const ValueId head =
        stored_.contains("output.weight") ? weight("output.weight", {vocabulary, model_.width}) : table;
    const bool isCapped = model_.logitCap > 0;
    x = add("MulMat", isCapped ? "result_uncapped" : "result_output",
            withOptional({x, head}, "output.bias", vocabulary), {}, "output");
    graph_.outputs = {isCapped ? add("SoftCap", "result_output", {x}, {{"cap", model_.logitCap}}) : x};
    for (const auto& [name, value] : stored_) {
      if (!isUsed_[value])
        unsupported("the tensor {} has no place in the graph of {}", inQuotes(name), model_.name);
    }
    return std::move(graph_);
  }

 private:
  ValueId attend(ValueId stream, int64_t layer) {
    const ValueId x = norm("attn_norm", "attn_norm", stream, model_.width);
    const bool hasWindow = model_.hasWindow(layer);
    const Rotation& rotation = hasWindow ? model_.windowRotation : model_.rotation;
    const ValueId query = rotatedHeads("attn_q", "Qcur", x, model_.heads, rotation);
    const ValueId key = rotatedHeads("attn_k", "Kcur", x, model_.keyHeads, rotation);
    const ValueId value = heads("attn_v", "Vcur", x, model_.keyHeads);
    std::vector<Attribute> attributes = {{"scale", model_.attentionScale}};
    if (hasWindow) attributes.emplace_back("window", model_.window);
    const ValueId weights = add("AttentionWeights", "kq_soft_max", {query, key}, attributes);
    const ValueId mixed = add("AttentionMix", "kqv_out", {weights, value});
    const ValueId out =
        product("attn_output", "attn_out", mixed, {model_.width, model_.heads * model_.headSize});
    if (!model_.isGemma()) return add("Add", "ffn_inp", {out, stream});
    return add("Add", "sa_out", {norm("post_attention_norm", "attn_post_norm", out, model_.width), stream});
  }

  ValueId feedForward(ValueId stream) {
    const ValueId x = norm("ffn_norm", "ffn_norm", stream, model_.width);
    const int64_t inner = rowsOf(prefix_ + "ffn_gate.weight");
    const auto widen = [&](const std::string& stem) {
      return product(stem, stored_.contains(prefix_ + stem + ".bias") ? stem + "_b" : stem, x,
                     {inner, model_.width});
    };
    const ValueId gate = widen("ffn_gate"), up = widen("ffn_up");
    const ValueId gated =
        model_.isGemma() ? add("GeGlu", "ffn_geglu", {gate, up}) : add("SwiGlu", "ffn_swiglu", {gate, up});
    ValueId out = product("ffn_down", "ffn_out", gated, {model_.width, inner});
    if (model_.isGemma()) out = norm("post_ffw_norm", "ffn_post_norm", out, model_.width);
    return add("Add", "l_out", {out, stream});
  }

  ValueId heads(const std::string& stem, const std::string& result, ValueId x, int64_t count) {
    return product(stem, result, x, {count * model_.headSize, model_.width}, {{"heads", count}});
  }

  ValueId rotatedHeads(const std::string& stem, const std::string& result, ValueId x, int64_t count,
                       const Rotation& rotation) {
    x = heads(stem, result + "_projected", x, count);
    if (model_.normalizesHeads()) x = norm(stem + "_norm", result + "_normed", x, model_.headSize);
    std::vector<Attribute> attributes = {{"base", rotation.base}, {"interleaved", model_.isLlama()}};
    if (rotation.stretch != 1) attributes.emplace_back("stretch", rotation.stretch);
    if (rotation.yarnContext > 0) attributes.emplace_back("yarn_context", rotation.yarnContext);
    std::vector<ValueId> inputs = {x};
    if (model_.isLlama()) inputs = withOptional(inputs, "rope_freqs.weight", model_.headSize / 2);
    return add("Rope", result, inputs, attributes);
  }

  ValueId norm(const std::string& stem, const std::string& result, ValueId x, int64_t size) {
    return add("RmsNorm", result, {x, weight(prefix_ + stem + ".weight", {size})},
               {{"epsilon", model_.epsilon}}, stem);
  }

  ValueId product(const std::string& stem, const std::string& result, ValueId x, const Ints& shape,
                  std::vector<Attribute> attributes = {}) {
    const ValueId matrix = weight(prefix_ + stem + ".weight", shape);
    return add("MulMat", result, withOptional({x, matrix}, prefix_ + stem + ".bias", shape[0]),
               std::move(attributes), stem);
  }

  ValueId add(const std::string& op, const std::string& result, std::vector<ValueId> inputs,
              std::vector<Attribute> attributes = {}, const std::string& stem = "") {
    const std::string name = result + suffix_;
    const ValueId output = graph_.addValue({.name = name});
    graph_.addNode({.name = stem.empty() ? name : prefix_ + stem,
                    .op = op,
                    .inputs = std::move(inputs),
                    .outputs = {output},
                    .attributes = std::move(attributes),
                    .origin = origin_});
    return output;
  }

  void enter(std::optional<int64_t> layer) {
    prefix_ = layer ? fmt::format("blk.{}.", *layer) : "";
    suffix_ = layer ? fmt::format("-{}", *layer) : "";
    Origin origin;
    if (layer) origin.modules = {{fmt::format("blk.{}", *layer), "Layer"}};
    origin_ = std::make_shared<Origin>(std::move(origin));
  }

  ValueId find(const std::string& name) const {
    const auto found = stored_.find(name);
    if (found == stored_.end()) unsupported("the tensor {} is missing", inQuotes(name));
    return found->second;
  }

  int64_t rowsOf(const std::string& name) const {
    const Ints& shape = graph_.values[find(name)].weight->shape();
    return shape.empty() ? 1 : std::max<int64_t>(shape[0], 1);
  }

  ValueId weight(const std::string& name, const Ints& shape) {
    const ValueId value = find(name);
    const Weight& found = *graph_.values[value].weight;
    if (found.shape() != shape || !isFloat(found.dtype()))
      unsupported("the tensor {} is {}, but the settings call for real numbers of the shape {}",
                  inQuotes(name), found.type().toString(), toString(shape));
    isUsed_[value] = true;
    return value;
  }

  std::vector<ValueId> withOptional(std::vector<ValueId> inputs, const std::string& name, int64_t size) {
    if (stored_.contains(name)) inputs.push_back(weight(name, {size}));
    return inputs;
  }

  const Architecture& model_;
  Graph graph_;
  std::map<std::string, ValueId> stored_;
  std::vector<bool> isUsed_;
  // Of the layer that is being built: "blk.3." for weights, and "-3" for results.
  std::string prefix_, suffix_;
  std::shared_ptr<const Origin> origin_ = std::make_shared<Origin>();
};

}  // namespace

Graph rebuildGraph(const Architecture& architecture, const StoredTensors& tensors) {
  return DecoderBuilder(architecture, tensors).build();
}

}  // namespace opscope::gguf
