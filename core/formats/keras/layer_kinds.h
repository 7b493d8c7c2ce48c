#pragma once

#include <algorithm>
#include <string_view>

// Families of built-in layers, for the reader and the rules.
namespace opscope::keras {

inline bool isOneOf(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::ranges::count(names, name) > 0;
}

inline bool isRecurrent(std::string_view className) {
  return isOneOf(className, {"LSTM", "GRU", "SimpleRNN", "RNN", "Bidirectional"});
}

inline bool hasHeads(std::string_view className) {
  return isOneOf(className, {"MultiHeadAttention", "GroupedQueryAttention"});
}

// Dropout, noise and augmentation.
inline bool actsOnlyInTraining(std::string_view className) {
  return isOneOf(className, {"Dropout", "SpatialDropout1D", "SpatialDropout2D", "SpatialDropout3D",
                             "AlphaDropout", "GaussianDropout", "GaussianNoise", "ActivityRegularization",
                             "StochasticDepth", "RandomFlip", "RandomRotation", "RandomZoom",
                             "RandomTranslation", "RandomContrast", "RandomBrightness"});
}

}  // namespace opscope::keras
