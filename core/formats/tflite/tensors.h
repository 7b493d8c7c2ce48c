#pragma once

#include <map>

#include "base/file_part.h"
#include "formats/flatbuffer/flat_table.h"
#include "model/model.h"

namespace opscope::tflite {

// The model's own bytes: all of its file, or its place in a bundle.
FilePart contentOf(const Model& model);

// Reads tensor tables. Their elements stay in the file.
class TensorReader {
 public:
  TensorReader(const FlatTable& model, std::shared_ptr<DataFiles> dataFiles);

  // One value for each of a subgraph's tensors.
  std::vector<ValueInfo> read(const std::vector<FlatTable>& tensors, GraphId graph) const;

  // What a buffer holds, whether inside the FlatBuffer or after it.
  Bytes buffer(uint32_t index) const;

 private:
  ValueInfo readTensor(const FlatTable& tensor, bool ranksAreStated) const;
  std::optional<Weight> readWeight(const FlatTable& tensor, DType dtype, const Ints& shape) const;
  Weight externalWeight(uint32_t id, DType dtype, const Ints& shape) const;

  FilePtr file_;
  std::shared_ptr<DataFiles> dataFiles_;
  std::vector<FlatTable> buffers_;
  std::vector<FlatTable> externalFiles_;
  std::map<uint32_t, FlatTable> externalBuffers_;
};

// Converters write a scale of 0 both for integers that are not quantized and for a quantized tensor of zeros,
// such as a recurrent layer's first state. Only the latter meets quantized tensors, and keeps its scale.
void dropIdleScales(Graph& graph);

// For weights that have a scale for each block of a row, which a Quantization cannot say: "block_size" and
// "block_scales". Otherwise nothing.
std::vector<Attribute> blockAttributes(const FlatTable& tensor, const Graph& graph);

}  // namespace opscope::tflite
