#include "analysis/weights/figures.h"

#include <cmath>
#include <unordered_map>

#include "base/error.h"
#include "tensor/buffers.h"

namespace opscope {

WeightFigures figuresOf(const Weight& weight) {
  try {
    return {computeStatistics(asRealParts(weight.load()))};
  } catch (const Error& error) {
    return {.failure = error.what()};
  }
}

std::vector<WeightFigures> figuresOf(const Graph& graph, ValueId first, ValueId last, const Task& task) {
  const BufferReuse reuse;
  ScanProgress progress(task, "Reading the tensors");
  for (ValueId value = first; value < last; ++value) progress.expect(*graph.values[value].weight);
  std::vector<WeightFigures> figures;
  figures.reserve(last - first);
  std::unordered_map<const void*, size_t> known;
  for (ValueId value = first; value < last; ++value) {
    const Weight& weight = *graph.values[value].weight;
    progress.begin(weight);
    const auto [earlier, isNew] = known.try_emplace(weight.identity(), figures.size());
    figures.push_back(isNew ? figuresOf(weight) : figures[earlier->second]);
  }
  return figures;
}

std::array<std::string, 7> cellsOf(const Statistics& statistics) {
  const auto cell = [](double figure) { return std::isnan(figure) ? "-" : fmt::format("{:.6g}", figure); };
  return {cell(statistics.min),
          cell(statistics.max),
          cell(statistics.mean),
          cell(statistics.std),
          std::to_string(statistics.nan),
          std::to_string(statistics.inf),
          std::to_string(statistics.zeros)};
}

Tensor asRealParts(const Tensor& tensor) {
  if (!isComplex(tensor.dtype())) return tensor;
  Ints shape = tensor.shape();
  shape.push_back(2);
  return {tensor.dtype() == DType::Complex64 ? DType::Float32 : DType::Float64, shape, tensor.storage()};
}

}  // namespace opscope
