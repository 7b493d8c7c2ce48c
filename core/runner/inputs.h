#pragma once

#include <string>
#include <vector>

#include "runner/shapes.h"

namespace opscope {

// A graph's way in, as users see it.
struct ModelInput {
  std::string name;  // The signature's key if there is one.
  ValueId value = noId;
  TensorType type;  // Every dynamic dimension has a name.
  bool hasDefault = false;
};

// The graph that a signature runs; with none, the main graph.
GraphId rootGraph(const Signature* signature);

// The signature's inputs; with none, those of the graph.
std::vector<ModelInput> modelInputs(const Model& model, GraphId root, const Signature* signature = nullptr);

// The declared type of each value that is an input of the graph, with its dynamic dimensions named, and
// sized where `dims` has the name.
std::map<ValueId, TensorType> inputTypes(const Graph& graph, const DimSizes& dims = {});

// The names that `dims` may hold for this graph: those of its inputs, and for a name that reads as an
// expression also those in it. A dynamic dimension that the file does not name is d0, d1 and so on.
std::vector<std::string> dimensionNames(const Graph& graph);

// Whether a name holds one of the words, in any letter case.
bool mentions(std::string_view name, std::initializer_list<std::string_view> words);

// Seeded data. Floats are uniform in [0, 1), 8-bit integers cover their range,
// and other integers and bools are 0 or 1.
Tensor generateTensor(DType dtype, const Ints& shape, uint64_t seed);

}  // namespace opscope
