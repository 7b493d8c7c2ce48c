#include <cmath>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "base/parallel.h"
#include "base/text.h"
#include "cli/output.h"
#include "cli/run_options.h"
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
  constexpr int64_t shownInFull = 6;
  std::vector<std::string> remarks;
  const Tensor inFull = tensor.size() <= shownInFull ? tensor.download() : Tensor();
  for (int64_t i = 0; i < inFull.size(); ++i) remarks.push_back(formatElement(inFull, i, 6));
  if (!remarks.empty()) remarks = {"[" + joined(remarks, ", ") + "]"};
  if (!row.quantization.empty()) remarks.push_back("real = " + row.quantization.toString());
  if (!row.result.remark.empty()) remarks.push_back(row.result.remark);
  cells.push_back(joined(remarks, "; "));
  return cells;
}

void print(const std::vector<Row>& rows, const Session& session, bool asJson) {
  if (asJson) {
    Json tensors = Json::array();
    for (const Row& row : rows) tensors.push_back(toJson(row));
    printJson({{"tensors", tensors}, {"notes", summarizeNotes(session.notes())}});
    return;
  }
  std::vector<std::vector<std::string>> table = {
      {"tensor", "type", "min", "max", "mean", "std", "nan", "inf", "zeros"}};
  for (const Row& row : rows) table.push_back(toCells(row));
  printTable(table);
}

void save(const std::vector<Row>& rows, const std::string& path, const Model& model) {
  std::error_code ignored;
  if (std::filesystem::equivalent(path, model.path, ignored)) malformed("--save would overwrite the model");
  NamedTensors tensors;
  for (const Row& row : rows) {
    if (!row.result.reached) {
      malformed(
          "tensor {} has no value to save: it is in a branch that was not taken, or a loop that never ran",
          inQuotes(row.asked.name));
    }
    tensors.emplace_back(row.asked.name, row.result.tensor.download());
  }
  if (!lowerCase(path).ends_with(".npy")) return writeNpz(path, tensors);
  if (tensors.size() != 1) malformed("a .npy file holds one tensor, not {}; save to .npz", tensors.size());
  writeNpy(path, tensors[0].second);
}

void runModel(const Arguments& arguments, const ModelPtr& model) {
  const RunRequest request = runRequestFrom(arguments, *model);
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
  if (arguments.has("--save")) save(rows, arguments.text("--save"), *model);
  print(rows, session, arguments.has("--json"));
}

}  // namespace

Command runCommand() {
  return {
      "run", "Compute tensors and print their statistics",
      withRunOptions({modelOption(), {"--save", "FILE.npz", "Save the tensors, each under the name given"}}),
      [](const Arguments& arguments) {
        const ModelPtr model = openForRunning(arguments.text("MODEL"));
        withContext(arguments.text("MODEL"), [&] { runModel(arguments, model); });
        return exitSuccess;
      }};
}

}  // namespace opscope::cli
