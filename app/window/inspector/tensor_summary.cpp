#include "window/inspector/tensor_summary.h"

#include <fmt/core.h>

#include <cmath>

#include "tensor/element_text.h"

namespace opscope::gui {
namespace {

constexpr int mostBins = 96;
constexpr size_t topCount = 20;

// Where values are multiples of a `step`, each bin gets equally many of them, or the bars would form a comb.
Histogram histogramOf(const DeviceTensor& tensor, const Statistics& figures, double step) {
  constexpr double finestSteps = 0x1p20;  // Past this a comb cannot be seen, nor an edge be placed exactly.
  Histogram histogram{figures.min, figures.max};
  int bins = mostBins;
  if (std::max(-figures.min, figures.max) < finestSteps * step) {
    const double values = std::round((figures.max - figures.min) / step) + 1;
    const double inOneBin = std::ceil(values / mostBins);
    bins = static_cast<int>(std::ceil(values / inOneBin));
    histogram.lowest -= step / 2;
    histogram.highest = histogram.lowest + bins * inOneBin * step;
  }
  histogram.counts = tensor.histogram(histogram.lowest, histogram.highest, bins);
  return histogram;
}

}  // namespace

TensorSummary summarize(const ViewerEntry& entry, bool real, const Task& task) {
  const auto* weight = std::get_if<Weight>(&entry.data);
  DeviceTensor tensor =
      weight != nullptr ? DeviceTensor::onHost(weight->load()) : std::get<DeviceTensor>(entry.data);
  double step = isFloat(tensor.dtype()) ? 0 : 1;
  if (real && !entry.quantization.empty()) {
    tensor = tensor.dequantized(entry.quantization);
    step *= entry.quantization.scales.size() == 1 ? entry.quantization.scales[0] : 0;
  }
  TensorSummary summary{.tensor = tensor};
  if (!isReal(tensor.dtype())) return summary;
  summary.statistics = tensor.statistics();
  if (summary.statistics.nan + summary.statistics.inf > 0) summary.firstNonFinite = tensor.nonFinite(0, task);
  if (!std::isnan(summary.statistics.min)) summary.histogram = histogramOf(tensor, summary.statistics, step);
  for (const int64_t index : tensor.largest(topCount, task))
    summary.largest.push_back({index, formatElement(tensor.read(index), 0)});
  return summary;
}

std::string describe(const TensorSummary& summary) {
  const Statistics& figures = summary.statistics;
  std::string text = summary.tensor.type().toString();
  if (figures.count == 0) return text;
  if (figures.nan > 0) text += fmt::format("     {} NaN", figures.nan);
  if (figures.inf > 0) text += fmt::format("     {} Inf", figures.inf);
  if (std::isnan(figures.min)) return text;
  return text + fmt::format("     min {:.6g}     max {:.6g}     mean {:.6g}     std {:.6g}     zeros {:.3g}%",
                            figures.min, figures.max, figures.mean, figures.std,
                            100.0 * static_cast<double>(figures.zeros) / static_cast<double>(figures.count));
}

}  // namespace opscope::gui
