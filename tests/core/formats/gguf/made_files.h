#pragma once

#include <algorithm>
#include <cmath>
#include <map>

#include "formats/formats.h"
#include "support/seeds.h"
#include "support/testing.h"
#include "tensor/convert.h"

// Small GGUF files, made from the format's description.
namespace opscope::test {

template <class T>
std::string bytesOf(T value) {
  return {reinterpret_cast<const char*>(&value), sizeof(value)};
}

inline std::string ggufString(const std::string& text) { return bytesOf<uint64_t>(text.size()) + text; }
inline std::string countSetting(uint32_t count) { return bytesOf<uint32_t>(4) + bytesOf(count); }
inline std::string numberSetting(float number) { return bytesOf<uint32_t>(6) + bytesOf(number); }
inline std::string textSetting(const std::string& text) { return bytesOf<uint32_t>(8) + ggufString(text); }

inline std::string textsSetting(const std::vector<std::string>& texts) {
  std::string bytes = bytesOf<uint32_t>(9) + bytesOf<uint32_t>(8) + bytesOf<uint64_t>(texts.size());
  for (const std::string& text : texts) bytes += ggufString(text);
  return bytes;
}

struct MadeTensor {
  Ints shape;  // Outermost first.
  uint32_t type = 0;
  std::string data;
};

struct MadeFile {
  std::map<std::string, std::string> settings;
  std::map<std::string, MadeTensor> tensors;

  std::string bytes() const {
    const auto pad = [](std::string& text) { text.resize((text.size() + 31) / 32 * 32); };
    std::string head = "GGUF" + bytesOf<uint32_t>(3) + bytesOf<uint64_t>(tensors.size()) +
                       bytesOf<uint64_t>(settings.size());
    std::string data;
    for (const auto& [key, value] : settings) head += ggufString(key) + value;
    for (const auto& [name, tensor] : tensors) {
      head += ggufString(name) + bytesOf<uint32_t>(tensor.shape.size());
      for (size_t axis = tensor.shape.size(); axis-- > 0;) head += bytesOf(tensor.shape[axis]);
      pad(data);
      head += bytesOf(tensor.type) + bytesOf<uint64_t>(data.size());
      data += tensor.data;
    }
    pad(head);
    return head + data;
  }

  ModelPtr open() const { return readModel(memoryFile("model.gguf", bytes())); }
};

inline MadeTensor plainTensor(const Tensor& values) {
  return {values.shape(), 0, std::string(asText(values.bytes()))};
}

// Q8_0, with the step 2^-9 for values up to 0.24.
inline MadeTensor q8Tensor(const Tensor& values) {
  MadeTensor tensor = {values.shape(), 8};
  for (int64_t i = 0; i < values.size(); ++i) {
    if (i % 32 == 0) tensor.data += bytesOf<uint16_t>(0x1800);
    tensor.data += static_cast<char>(std::lround(values.at(i) * 512));
  }
  return tensor;
}

inline Tensor noise(const Ints& shape, double phase) {
  std::vector<double> values(product(shape));
  for (size_t i = 0; i < values.size(); ++i)
    values[i] = 0.24 * std::sin(phase + static_cast<double>(i * i % 10007));
  return floats(shape, values);
}

// A llama of one layer and 70 tokens. `store` encodes each matrix.
inline MadeFile madeLlama(int64_t width,
                          const std::function<MadeTensor(const Tensor&)>& store = plainTensor) {
  MadeFile file = {{{"general.architecture", textSetting("llama")},
                    {"llama.block_count", countSetting(1)},
                    {"llama.embedding_length", countSetting(width)},
                    {"llama.attention.head_count", countSetting(2)},
                    {"llama.attention.layer_norm_rms_epsilon", numberSetting(1e-5F)}}};
  for (const std::string name : {"output_norm", "blk.0.attn_norm", "blk.0.ffn_norm"})
    file.tensors[name + ".weight"] = plainTensor(noise({width}, 1));
  double phase = 0;
  for (const std::string name :
       {"attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down"})
    file.tensors["blk.0." + name + ".weight"] = store(noise({width, width}, ++phase));
  file.tensors["token_embd.weight"] = store(noise({70, width}, 0));
  return file;
}

// The files are from tools/record/gguf_models.py.
inline std::string recordedGguf(const std::string& name) {
  return testFile("core/formats/gguf/recorded/" + name);
}

inline ValueId valueNamed(const Model& model, const std::string& name) {
  const std::vector<ValueInfo>& values = model.graphs[0].values;
  const auto found = std::ranges::find(values, name, &ValueInfo::name);
  if (found == values.end()) throw std::logic_error("there is no tensor " + name);
  return static_cast<ValueId>(found - values.begin());
}

inline Weight weightNamed(const Model& model, const std::string& name) {
  return model.graphs[0].values[valueNamed(model, name)].weight.value();
}

}  // namespace opscope::test
