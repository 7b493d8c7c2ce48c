#include <algorithm>
#include <cmath>

#include "base/limits.h"
#include "formats/lowering/media/resize.h"
#include "formats/lowering/runtime_notes.h"
#include "formats/mslite/rules/operands.h"
#include "formats/mslite/rules/rules.h"

// The anchors and the region pooling of detectors that came from Caffe.
namespace opscope::mslite {
namespace {

std::vector<double> listAttribute(const NodeView& node, std::string_view name) {
  return node.has(name) ? node.numbers(name) : std::vector<double>();
}

// Width and height in pixels of the anchors that each cell has.
std::vector<std::pair<double, double>> anchorSizes(const NodeView& node) {
  std::vector<double> ratios = {1};
  const bool flips = node.flag("flip");
  for (const double ratio : listAttribute(node, "aspect_ratios")) {
    if (std::ranges::any_of(ratios, [&](double known) { return std::abs(known - ratio) < 1e-6; })) continue;
    ratios.push_back(ratio);
    if (flips) ratios.push_back(1 / ratio);
  }
  const std::vector<double> least = listAttribute(node, "min_sizes"), most = listAttribute(node, "max_sizes");
  if (!most.empty() && most.size() != least.size())
    malformed("it has {} min_sizes but {} max_sizes", least.size(), most.size());
  if (least.size() > 1) noteDoubt(node, "it misreads all min_sizes and max_sizes but the first");
  requireTableFits(static_cast<double>(least.size()) * static_cast<double>(ratios.size()));
  std::vector<std::pair<double, double>> sizes;
  for (size_t i = 0; i < least.size(); ++i) {
    sizes.emplace_back(least[i], least[i]);
    if (!most.empty()) sizes.emplace_back(std::sqrt(least[i] * most[i]), std::sqrt(least[i] * most[i]));
    for (size_t k = 1; k < ratios.size(); ++k)
      sizes.emplace_back(least[i] * std::sqrt(ratios[k]), least[i] / std::sqrt(ratios[k]));
  }
  return sizes;
}

// All the boxes' corners as shares of the image, then their variances. Only the shape says otherwise.
Value lowerPriorBox(Builder& b, const NodeView& node) {
  const Dim rows = node.input(0).dim(1), columns = node.input(0).dim(2);
  const std::vector<std::pair<double, double>> sizes = anchorSizes(node);
  const Dims shape = {rows, columns, std::ssize(sizes), 4};
  // Steps win over the image size, and that over the image.
  node.ignore({"image_size_w", "image_size_h"});
  node.ignoreInputs({1});
  const auto edges = [&](int axis, const std::string& side, double sign) {
    const auto cells = static_cast<double>(node.input(0).dim(axis).value());
    double step = node.number("step_" + side);
    if (step <= 0) step = node.number("image_size_" + side) / cells;
    if (step <= 0) {
      step = static_cast<double>(node.input(1).dim(axis).value()) / cells;
      noteDoubt(node, "without steps or an image size, release 2.7 takes the feature map for the image");
    }
    std::vector<double> reaches;
    reaches.reserve(sizes.size());
    for (const auto& [width, height] : sizes)
      reaches.push_back(sign * (axis == 1 ? height : width) / step / 2);
    const Value centres = b.iota(DType::Float32, node.input(0).dim(axis)) + node.number("offset");
    const Value places = b.unsqueeze(centres, axis == 1 ? Ints{1, 2} : Ints{1}) +
                         b.constant(Tensor::fromDoubles(DType::Float32, {std::ssize(reaches)}, reaches));
    return b.broadcast(places / cells, {shape[0], shape[1], shape[2]});
  };
  const Value boxes = b.stack({edges(2, "w", -1), edges(1, "h", -1), edges(2, "w", 1), edges(1, "h", 1)}, 3);
  if (node.flag("clip")) departure(node, b.clamp(boxes, 0, 1), boxes, "it does not clip the boxes");
  const std::vector<double> variances = listAttribute(node, "variances");
  if (variances.size() != 4) malformed("it has {} variances, not 4", variances.size());
  const Value spread = b.broadcast(b.constant(Tensor::fromDoubles(DType::Float32, {4}, variances)), shape);
  return b.reshape(b.stack({boxes, spread}, 0), {1, product(shape), 1, 2});
}

// The maximum of each of `count` bins between two coordinates, both included. An empty bin gives 0.
Value poolBins(Builder& b, Value x, int axis, float first, float last, int64_t count) {
  const auto size = static_cast<float>(x.dim(axis).value());
  const float bin = std::max(last - first + 1, 1.0F) / static_cast<float>(count);
  const auto inside = [&](float place) {
    return std::lround(std::fmin(std::fmax(place + first, 0.0F), size));
  };
  Dims emptyShape = x.shape();
  emptyShape[axis] = 1;
  Values bins;
  for (int64_t i = 0; i < count; ++i) {
    const int64_t start = inside(std::floor(static_cast<float>(i) * bin));
    const int64_t stop = inside(std::ceil(static_cast<float>(i + 1) * bin));
    bins.push_back(start < stop
                       ? b.reduce(ReduceKind::Max, b.narrow(x, axis, start, stop - start), {axis}, true)
                       : b.full(x.dtype(), emptyShape, 0));
  }
  return b.concat(bins, axis);
}

// Unlike Caffe's, a region is (image, top, left, bottom, right).
Value lowerRoiPooling(Builder& b, const NodeView& node) {
  const Value x = real(node, 0);
  const Value regions = b.reshape(real(node, 1), {node.input(1).dim(0), 5});
  const int64_t height = node.integer(spelled(node, "pooled_h", "pooledH"));
  const int64_t width = node.integer(spelled(node, "pooled_w", "pooledW"));
  if (x.rank() != 4 || std::min(height, width) < 1 || std::max(height, width) > limits::primitivesPerRun)
    malformed("it cannot pool {} to {} by {}", toString(x.shape()), height, width);
  const Dims shape = {regions.dim(0), height, width, x.dim(3)};
  if (!b.running()) return b.unknown({x.dtype(), shape});
  const std::vector<double> numbers = b.numbers(b.reshape(regions, {-1}));
  const Ints images = b.ints(b.cast(b.pick(regions, 1, 0), DType::Int64));
  const auto scale = static_cast<float>(node.number("scale"));
  Values pooled;
  for (size_t i = 0; i < images.size(); ++i) {
    const auto edge = [&](size_t k) { return std::round(static_cast<float>(numbers[5 * i + k]) * scale); };
    const Value rows = poolBins(b, b.narrow(x, 0, images[i], 1), 1, edge(1), edge(3), height);
    pooled.push_back(poolBins(b, rows, 2, edge(2), edge(4), width));
  }
  return pooled.empty() ? b.full(x.dtype(), shape, 0) : b.concat(pooled, 0);
}

}  // namespace

void addRegionRules(RuleTable& rules) {
  rules.add("PriorBox", onReals(lowerPriorBox));
  rules.add("ROIPooling", onReals(lowerRoiPooling));
}

}  // namespace opscope::mslite
