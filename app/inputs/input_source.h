#pragma once

#include <string>
#include <vector>

#include "runner/shapes.h"

// The tensors that users feed, for the command line and the window alike.
namespace opscope {

struct ImageOptions {
  enum class Layout : uint8_t { FromShape, ChannelsLast, ChannelsFirst };

  // The image is stretched to this size. 0 takes the input's size, or if that is dynamic, the image's own.
  int width = 0;
  int height = 0;
  bool bgr = false;
  Layout layout = Layout::FromShape;
  // Each value is (pixel - mean) * scale, with pixels as the image stores them. One entry, or one for each
  // channel.
  std::vector<double> mean;
  std::vector<double> scale;

  bool operator==(const ImageOptions&) const = default;
};

struct InputSource {
  enum class Kind : uint8_t {
    // .npy, .npz or an image, by content. By name: raw little-endian elements (.bin, .raw), a table (.csv,
    // .tsv, .txt), or ONNX's test data (.pb, or its folder).
    File,
    Constant,
    Random,
    Numbers,  // Typed in place.
    // What the graph computes, with a part zeroed or within bounds: see tensor_edits.h.
    Zeroed,
    Clamped,
  };

  Kind kind = Kind::File;
  std::string path;
  std::string entry;    // Of a set of tensors. If empty, the input's name picks one.
  std::string numbers;  // Or the part, or the bounds.
  double value = 0;
  uint64_t seed = 0;
  ImageOptions image;

  bool isEdit() const { return kind >= Kind::Zeroed; }
  bool operator==(const InputSource&) const = default;
};

struct LoadedInput {
  Tensor tensor;
  std::string note;  // How a file that is not a tensor was turned into one.
};

// The mean and the scale that the model's metadata gives an image for this tensor, where the user gives
// neither. Both are empty if it gives none.
ImageOptions statedImageRange(const Model& model, const TensorRef& tensor);

// `name` picks the entry of an .npz. Sources that have no shape of their own take the tensor's at `dims`.
LoadedInput loadInput(const InputSource& source, const Model& model, const TensorRef& tensor,
                      const std::string& name, const DimSizes& dims);

// "0.5", "1/255", or several such with commas between.
std::vector<double> parseNumberList(const std::string& text);

}  // namespace opscope
