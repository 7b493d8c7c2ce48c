#include "formats/gguf/architecture.h"

#include <cmath>
#include <set>

#include "base/text.h"

namespace opscope::gguf {
namespace {

// The settings that start with the architecture's name. It notes which were read.
class OwnSettings {
 public:
  OwnSettings(const Header& header, const std::string& architecture)
      : header_(header), prefix_(architecture + ".") {}

  int64_t count(std::string_view key, std::optional<int64_t> fallback = {}, int64_t least = 1) {
    const int64_t value = orElse(header_.integer(use(key)), fallback, key);
    if (value < least || value > INT32_MAX) refuse(key);
    return value;
  }

  // Finite, and not negative.
  double number(std::string_view key, std::optional<double> fallback = {}) {
    const double value = orElse(header_.number(use(key)), fallback, key);
    if (!std::isfinite(value) || value < 0) refuse(key);
    return value;
  }

  double base(std::string_view key) {
    const double value = number(key, 10000);
    if (value <= 1) refuse(key);
    return value;
  }

  std::string text(std::string_view key, const std::string& fallback) {
    return header_.text(use(key)).value_or(fallback);
  }

  // For a setting that is understood only with one value.
  void expect(std::string_view key, const std::string& value) {
    const Setting* setting = header_.find(use(key));
    if (setting != nullptr && setting->text != value) refuse(key);
  }

  std::string use(std::string_view key) { return *read_.insert(prefix_ + std::string(key)).first; }

  [[noreturn]] void refuse(std::string_view key) {
    const Setting* setting = header_.find(use(key));
    if (setting == nullptr) unsupported("the setting {} is missing", inQuotes(use(key)));
    unsupported("the setting {} = {} is not implemented", inQuotes(setting->key),
                printable(setting->text, 60));
  }

  void refuseUnread() {
    for (const Setting& setting : header_.settings) {
      if (setting.key.starts_with(prefix_) && !read_.contains(setting.key))
        refuse(setting.key.substr(prefix_.size()));
    }
  }

 private:
  template <class T>
  T orElse(std::optional<T> value, std::optional<T> fallback, std::string_view key) {
    if (value) return *value;
    if (fallback) return *fallback;
    refuse(key);
  }

  const Header& header_;
  std::string prefix_;
  std::set<std::string> read_;
};

Rotation readRotation(OwnSettings& settings, bool allowsYarn) {
  Rotation rotation = {settings.base("rope.freq_base")};
  const std::string type = settings.text("rope.scaling.type", "linear");
  const double factor = settings.number("rope.scaling.factor", settings.number("rope.scale_linear", 0));
  if (type != "none" && factor != 0) rotation.stretch = factor;
  if (type == "yarn" && allowsYarn) {
    if (rotation.stretch < 1) settings.refuse("rope.scaling.factor");
    rotation.yarnContext =
        settings.count("rope.scaling.original_context_length", settings.count("context_length"));
  } else if (type != "none" && type != "linear") {
    settings.refuse("rope.scaling.type");
  }
  return rotation;
}

void readGemma(OwnSettings& settings, Architecture& model) {
  model.windowPeriod = settings.count("attention.sliding_window_pattern", 6);
  model.windowRotation = {settings.base("rope.freq_base_swa")};
  model.logitCap = settings.number("final_logit_softcapping", 0);
  // No setting tells this of the 27B model, so llama.cpp too goes by the count of its layers.
  const int64_t share = model.width / model.heads;
  if (model.layers == 62) model.attentionScale = 1 / std::sqrt(static_cast<double>(share));
}

}  // namespace

Architecture readArchitecture(const Header& header) {
  Architecture model = {header.text("general.architecture").value_or("")};
  if (model.name.empty()) unsupported("the setting 'general.architecture' is missing");
  if (!model.isLlama() && model.name != "qwen2" && !model.normalizesHeads())
    unsupported("the architecture {} is not implemented; llama, qwen2, qwen3 and gemma3 are",
                inQuotes(model.name));
  if (const std::string type = header.text("general.type").value_or("model"); type != "model")
    unsupported("its 'general.type' is {}, and not a whole model", inQuotes(type));
  OwnSettings settings(header, model.name);
  model.layers = settings.count("block_count");
  model.width = settings.count("embedding_length");
  model.heads = settings.count("attention.head_count");
  model.keyHeads = settings.count("attention.head_count_kv", model.heads);
  if (model.heads % model.keyHeads != 0) settings.refuse("attention.head_count_kv");
  model.headSize = settings.count("attention.key_length", model.width / model.heads);
  if (model.headSize % 2 != 0) settings.refuse("attention.key_length");
  model.epsilon = settings.number("attention.layer_norm_rms_epsilon");
  model.attentionScale = 1 / std::sqrt(static_cast<double>(model.headSize));
  model.rotation = readRotation(settings, !model.isGemma());
  const int64_t window = settings.count("attention.sliding_window", 0, 0);
  if (model.isGemma()) {
    model.window = window;
    readGemma(settings, model);
  } else if (window > 0) {
    model.longestSequence = window;  // llama.cpp ignores this window, and the model's source may not.
  }
  for (const char* key : {"attention.value_length", "rope.dimension_count"})
    settings.expect(key, std::to_string(model.headSize));
  for (const char* key : {"expert_count", "expert_used_count"}) settings.expect(key, "0");
  settings.expect("attention.causal", "true");
  // These have no effect, or repeat what the tensors' shapes say.
  for (const char* key : {"context_length", "vocab_size", "feed_forward_length", "rope.scaling.finetuned",
                          "rope.scaling.original_context_length"})
    settings.use(key);
  settings.refuseUnread();
  return model;
}

}  // namespace opscope::gguf
