#include "cli/top_values.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <numeric>

#include "base/error.h"
#include "base/text.h"
#include "cli/input_options.h"
#include "tensor/flat_index.h"

namespace opscope::cli {
namespace {

// NaN comes first, since it would otherwise hide behind a list that looks right.
Ints largestFirst(const std::vector<double>& values, int64_t count) {
  Ints order(values.size());
  std::iota(order.begin(), order.end(), 0);
  const auto end = order.begin() + std::min(count, std::ssize(order));
  std::ranges::partial_sort(order, end, {}, [&](int64_t i) {
    return std::tuple(!std::isnan(values[i]), std::isnan(values[i]) ? 0 : -values[i], i);
  });
  order.erase(end, order.end());
  return order;
}

}  // namespace

std::vector<Option> TopValues::options() {
  return {{"--top", "K", "List the K largest elements of each row; 5 with --labels"}, labelsOption()};
}

TopValues::TopValues(const Arguments& arguments)
    : labels_(labelsFrom(arguments)), count_(arguments.integer("--top", labels_.names.empty() ? 0 : 5, 1)) {}

void TopValues::expect(const Model& model, const TensorRef& tensor) {
  if (count_ == 0 || !labels_.names.empty()) return;
  if (!statedLabels_) statedLabels_ = labelsOfOutputs(model);
  const auto found = statedLabels_->find(tensor.value);
  expected_ = tensor.scope.graph() == 0 && found != statedLabels_->end() ? &found->second : nullptr;
}

std::vector<TopValues::Element> TopValues::find(const std::string& name, const DeviceTensor& tensor,
                                                const Quantization& quantization, int64_t mostRows) {
  if (count_ == 0 || tensor.size() == 0) return {};
  const Ints& shape = tensor.shape();
  size_t end = shape.size();  // Just past the axis that is ranked.
  while (end > 1 && shape[end - 1] == 1) --end;
  if (!labels_.names.empty()) {
    const std::optional<size_t> axis = labels_.axisIn(shape);
    if (!axis && unsuited_.empty()) unsuited_ = fmt::format("{} is {}", inQuotes(name), toString(shape));
    if (!axis) return {};
    end = *axis + 1;
    hasUsedLabels_ = true;
  }
  const int64_t length = end == 0 ? 1 : shape[end - 1];
  const Labels* labels = labels_.names.empty() ? nullptr : &labels_;
  if (expected_ != nullptr && std::ssize(expected_->names) == length) {
    labels = expected_;
    if (announced_.insert(labels).second)
      printMessage(fmt::format("the labels of {} are from {} in the model's metadata", inQuotes(name),
                               printable(labels->source)));
  }
  const int64_t stride = product(Ints(shape.begin() + static_cast<int64_t>(end), shape.end()));
  const int64_t rows = tensor.size() / length;
  if (rows > mostRows)
    printMessage(fmt::format("{} has {} rows; the last {} are listed, and --json lists all", inQuotes(name),
                             rows, mostRows));
  const DeviceTensor real = quantization.empty() ? tensor : tensor.dequantized(quantization);
  std::vector<Element> found;
  for (int64_t row = std::max<int64_t>(rows - mostRows, 0); row < rows; ++row) {
    const int64_t first = row / stride * stride * length + row % stride;
    const std::vector<double> values = real.read(first, {length}, {stride}).toDoubles();
    int64_t rank = 0;
    for (const int64_t i : largestFirst(values, count_))
      found.push_back({++rank, unflatten(shape, first + i * stride), values[i],
                       labels == nullptr ? nullptr : &labels->names[i]});
  }
  return found;
}

void TopValues::addToJson(Json& entry, const DeviceTensor& tensor, const Quantization& quantization) {
  for (const Element& element : find(entry["name"], tensor, quantization, INT64_MAX)) {
    Json item = {{"rank", element.rank}, {"index", element.index}, {"value", element.value}};
    if (element.label != nullptr) item["label"] = *element.label;
    entry["top"].push_back(std::move(item));
  }
}

void TopValues::addToTable(const std::string& name, const DeviceTensor& tensor,
                           const Quantization& quantization) {
  constexpr int64_t mostRows = 8;
  for (const Element& element : find(name, tensor, quantization, mostRows)) {
    if (table_.empty()) table_.push_back({"tensor", "rank", "index", "value", ""});
    if (element.label != nullptr) table_[0].back() = "label";
    const bool isWhole = !isFloat(tensor.dtype()) && quantization.empty();
    table_.push_back({element.rank == 1 ? name : "", std::to_string(element.rank), toString(element.index),
                      isWhole ? fmt::format("{:.0f}", element.value) : fmt::format("{:.6g}", element.value),
                      element.label != nullptr ? *element.label : ""});
  }
}

void TopValues::checkLabels() const {
  if (labels_.names.empty() || hasUsedLabels_) return;
  wrongUsage("--labels gives {} labels, but no tensor has an axis of that size{}", labels_.names.size(),
             unsuited_.empty() ? "" : ": " + unsuited_);
}

void TopValues::print() const {
  if (table_.empty()) return;
  printLine("");
  printTable(table_);
}

}  // namespace opscope::cli
