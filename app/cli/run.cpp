#include <cmath>
#include <nlohmann/json.hpp>

#include "base/files.h"
#include "base/parallel.h"
#include "base/text.h"
#include "cli/input_options.h"
#include "cli/output.h"
#include "tensor/element_text.h"
#include "tensor/npy.h"

namespace opscope::cli {
namespace {

struct Row {
  const NamedTensor& asked;
  const DeviceResult& result;
  const Quantization& quantization;

  bool hasNumbers() const { return result.reached && isReal(result.tensor.dtype()); }
};

Json toJson(const Row& row) {
  Json entry = {{"name", row.asked.name}};
  if (!row.result.reached) return {{"name", row.asked.name}, {"reached", false}};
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
  if (!row.result.reached) return {row.asked.name, "not reached"};
  const DeviceTensor& tensor = row.result.tensor;
  std::vector<std::string> cells = {row.asked.name, tensor.type().toString()};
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

// What the runs of all samples have to show.
class Results {
 public:
  explicit Results(const Arguments& arguments) : arguments_(arguments) {}

  // Once the first sample's inputs have been read, and before the wait for its run.
  void prepareFile() {
    if (file_ || !arguments_.has("--save")) return;
    const std::string path = arguments_.text("--save");
    file_.emplace(path, isNpy() ? Replaces{".npy"} : Replaces{".npz", savedMark});
  }

  void add(const std::string& sample, const std::vector<Row>& rows, const Session& session) {
    Json tensors = Json::array();
    for (const Row& row : rows) {
      if (file_) keep(sample, row);
      if (arguments_.has("--json")) {
        tensors.push_back(toJson(row));
        continue;
      }
      table_.push_back(toCells(row));
      if (!sample.empty()) table_.back().insert(table_.back().begin(), sample);
    }
    const Json json = {{"tensors", tensors}, {"notes", summarizeNotes(session.notes())}};
    if (sample.empty()) {
      json_ = json;
      return;
    }
    json_["samples"].push_back({{"sample", sample}});
    json_["samples"].back().update(json);
  }

  void finish() {
    if (file_) save(*file_);
    if (arguments_.has("--json")) return printJson(json_);
    if (json_.contains("samples")) table_[0].insert(table_[0].begin(), "sample");
    printTable(table_);
  }

 private:
  static constexpr std::string_view savedMark = "Saved by opscope run";

  bool isNpy() const { return lowerExtension(arguments_.text("--save")) == ".npy"; }

  void keep(const std::string& sample, const Row& row) {
    if (!row.result.reached) {
      wrongUsage(
          "tensor {} has no value to save: it is in a branch that was not taken, or a loop that never ran",
          inQuotes(row.asked.name));
    }
    saved_.emplace_back((sample.empty() ? "" : sample + "/") + row.asked.name, row.result.tensor.download());
  }

  void save(OutputFile& file) const {
    if (isNpy() && saved_.size() != 1)
      wrongUsage("a .npy file holds one tensor, not {}; save to .npz", saved_.size());
    isNpy() ? file.append(encodeNpy(saved_[0].second)) : appendNpz(file, saved_, savedMark);
    file.commit();
  }

  const Arguments& arguments_;
  std::optional<OutputFile> file_;
  NamedTensors saved_;
  Json json_;
  std::vector<std::vector<std::string>> table_ = {
      {"tensor", "type", "min", "max", "mean", "std", "nan", "inf", "zeros"}};
};

void runSample(const Sample& sample, const ModelPtr& model, Results& all) {
  RunRequest request = runRequestFrom(sample.arguments, *model);
  request.options.iteration = sample.arguments.integer("--iteration", 0, 1, INT32_MAX);
  all.prepareFile();
  const ThreadCount threads(request.options.execution.threads);  // For the statistics too.
  Session session(model, request.options);
  const std::vector<TensorRef> refs = refsOf(request.tensors);
  std::vector<DeviceResult> results;
  std::vector<Row> rows;
  withNotes(session, [&] {
    results = session.tryRunOnDevice(refs, terminalProgress());
    for (size_t i = 0; i < refs.size(); ++i) {
      if (results[i].error) throw Error(*results[i].error);
      rows.push_back({request.tensors[i], results[i], valueAt(*model, refs[i]).quantization});
    }
  });
  all.add(sample.name, rows, session);
}

void runModel(const Arguments& arguments, const ModelPtr& model) {
  Results results(arguments);
  for (const Sample& sample : samplesOf(arguments))
    withSample(sample, [&] { runSample(sample, model, results); });
  results.finish();
}

}  // namespace

Command runCommand() {
  return {
      "run", "Compute tensors and print their statistics",
      withRunOptions({modelOption(), {"--iteration", "N", "Of a tensor in a loop, counted from 1; by default the last"}, {"--save", "FILE.npz", "Save the tensors, each under the name given"}}),
      [](const Arguments& arguments) {
        const ModelPtr model = openForRunning(arguments.text("MODEL"));
        withContext(arguments.text("MODEL"), [&] { runModel(arguments, model); });
        return exitSuccess;
      }};
}

}  // namespace opscope::cli
