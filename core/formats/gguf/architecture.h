#pragma once

#include "formats/gguf/header.h"

// What the settings of a language model say about its graph, and what only its architecture's name implies.
namespace opscope::gguf {

struct Rotation {
  double base = 0;
  double stretch = 1;       // Positions are divided by it.
  int64_t yarnContext = 0;  // If not 0, only waves that are long beside this context are stretched.
};

struct Architecture {
  std::string name;
  int64_t layers = 0;
  int64_t width = 0;
  int64_t heads = 0;
  int64_t keyHeads = 0;
  int64_t headSize = 0;
  double epsilon = 0;
  double attentionScale = 0;
  Rotation rotation;
  std::optional<int64_t> longestSequence;  // Past it, the file does not tell what the model computes.

  // Only gemma3 has these.
  int64_t window = 0;
  int64_t windowPeriod = 0;  // The last of so many layers has no window.
  Rotation windowRotation;
  double logitCap = 0;

  bool isLlama() const { return name == "llama"; }
  bool isGemma() const { return name == "gemma3"; }
  bool normalizesHeads() const { return name == "qwen3" || isGemma(); }
  bool hasWindow(int64_t layer) const { return window > 0 && (layer + 1) % windowPeriod != 0; }
};

// Throws, with its name, for an architecture or one of its settings that is not understood.
Architecture readArchitecture(const Header& header);

}  // namespace opscope::gguf
