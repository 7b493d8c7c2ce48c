#include "cli/run_results.h"

#include <cmath>

#include "base/files.h"
#include "base/text.h"
#include "tensor/element_text.h"
#include "tensor/npy.h"

namespace opscope::cli {
namespace {

constexpr std::string_view savedMark = "Saved by opscope run";

struct Row {
  const std::string& name;
  const DeviceResult& result;
  const Quantization& quantization;

  bool hasNumbers() const { return result.tensor.valid() && isReal(result.tensor.dtype()); }
};

Json toJson(const Row& row) {
  Json entry = {{"name", row.name}};
  if (row.result.error) return {{"name", row.name}, {"error", row.result.error->what()}};
  if (!row.result.reached) return {{"name", row.name}, {"reached", false}};
  const DeviceTensor& tensor = row.result.tensor;
  entry["dtype"] = dtypeName(tensor.dtype());
  entry["shape"] = tensor.shape();
  const Statistics statistics =
      row.hasNumbers() ? tensor.statistics() : Statistics{.min = NAN, .max = NAN, .mean = NAN, .std = NAN};
  // JSON has no NaN; such a figure is written as null.
  entry.update({{"min", statistics.min},
                {"max", statistics.max},
                {"mean", statistics.mean},
                {"std", statistics.std},
                {"nan", statistics.nan},
                {"inf", statistics.inf},
                {"zeros", statistics.zeros}});
  if (!row.quantization.empty()) entry["quantization"] = row.quantization.toString();
  if (!row.result.remark.empty()) entry["remark"] = row.result.remark;
  return entry;
}

std::vector<std::string> toCells(const Row& row) {
  if (!row.result.tensor.valid()) return {row.name, row.result.error ? "cannot run" : "not reached"};
  const DeviceTensor& tensor = row.result.tensor;
  std::vector<std::string> cells = {row.name, tensor.type().toString()};
  constexpr int64_t shownInFull = 6;
  if (tensor.dtype() == DType::String) {
    const Tensor texts = tensor.download();
    std::vector<std::string> first;
    for (const std::string& text : texts.strings().first(std::min(shownInFull, texts.size())))
      first.push_back(inQuotes(text));
    cells.insert(cells.end(), 7, "-");
    cells.push_back("[" + joined(first, ", ") + (texts.size() > shownInFull ? ", …]" : "]"));
  }
  if (!row.hasNumbers()) return cells;
  const Statistics statistics = tensor.statistics();
  for (const double figure : {statistics.min, statistics.max, statistics.mean, statistics.std}) {
    const bool whole = !isFloat(tensor.dtype()) && figure == std::floor(figure) && std::abs(figure) < 0x1p53;
    cells.push_back(std::isnan(figure) ? "-"
                    : whole            ? fmt::format("{:.0f}", figure)
                                       : fmt::format("{:.6g}", figure));
  }
  for (const int64_t count : {statistics.nan, statistics.inf, statistics.zeros})
    cells.push_back(std::to_string(count));
  std::vector<std::string> remarks;
  const Tensor inFull = tensor.size() <= shownInFull ? tensor.download() : Tensor();
  for (int64_t i = 0; i < inFull.size(); ++i) remarks.push_back(formatElement(inFull, i, 6));
  if (!remarks.empty()) remarks = {"[" + joined(remarks, ", ") + "]"};
  if (!row.quantization.empty()) remarks.push_back("real = " + row.quantization.toString());
  if (!row.result.remark.empty()) remarks.push_back(row.result.remark);
  cells.push_back(joined(remarks, "; "));
  return cells;
}

}  // namespace

bool RunResults::isNpy() const { return lowerExtension(arguments_.text("--save")) == ".npy"; }

void RunResults::beginSample(const std::string& name) {
  sample_ = name;
  tensors_ = Json::array();
  if (file_ || !arguments_.has("--save")) return;
  file_.emplace(arguments_.text("--save"), isNpy() ? Replaces{".npy"} : Replaces{".npz", savedMark});
  if (!isNpy()) archive_.emplace(*file_);
}

void RunResults::add(const Model& model, const NamedTensor& named, const DeviceResult& result,
                     bool isOneOfMany) {
  const std::string& name = named.name;
  const Quantization& quantization = valueAt(model, named.ref).quantization;
  top_.expect(model, named.ref);
  const Row row{name, result, quantization};
  const std::string fullName = sample_.empty() ? name : sample_ + "/" + name;
  if (file_ && result.tensor.valid()) {
    save(fullName, result.tensor.download());
  } else if (file_ && !isOneOfMany) {
    wrongUsage(
        "tensor {} has no value to save: it is in a branch that was not taken, or a loop that never ran",
        inQuotes(name));
  }
  if (arguments_.has("--json")) {
    tensors_.push_back(toJson(row));
    if (row.hasNumbers()) top_.addToJson(tensors_.back(), result.tensor, quantization);
    return;
  }
  table_.push_back(toCells(row));
  if (!sample_.empty()) table_.back().insert(table_.back().begin(), sample_);
  if (row.hasNumbers()) top_.addToTable(fullName, result.tensor, quantization);
}

void RunResults::save(const std::string& name, const Tensor& tensor) {
  if (archive_) archive_->add(name, tensor);
  if (++savedCount_ == 1 && !archive_ && file_) file_->append(encodeNpy(tensor));
}

void RunResults::endSample(const Session& session) {
  Json json = {{"tensors", std::move(tensors_)}, {"notes", summarizeNotes(session.notes())}};
  if (sample_.empty()) {
    json_ = std::move(json);
    return;
  }
  json_["samples"].push_back({{"sample", sample_}});
  json_["samples"].back().update(json);
}

void RunResults::finish() {
  top_.checkLabels();
  if (file_ && !archive_ && savedCount_ != 1)
    wrongUsage("a .npy file holds one tensor, not {}; save to .npz", savedCount_);
  if (archive_) archive_->finish(savedMark);
  if (file_) file_->commit();
  if (arguments_.has("--json")) return printJson(json_);
  if (json_.contains("samples")) table_[0].insert(table_[0].begin(), "sample");
  printTable(table_);
  top_.print();
}

}  // namespace opscope::cli
