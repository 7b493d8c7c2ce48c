#include <nlohmann/json.hpp>

#include "analysis/diff/wording.h"
#include "analysis/repair/fixes.h"
#include "base/counted.h"
#include "base/text.h"
#include "cli/input_options.h"
#include "cli/output.h"
#include "cli/run_options.h"
#include "formats/formats.h"

namespace opscope::cli {
namespace {

int reportFix(const Fix& fix, const FixRequest& request, bool asJson) {
  constexpr size_t mostListed = 20;
  for (const std::string& note : fix.notes) printMessage(note);
  const bool isWithin = fix.error <= fix.bound;
  if (asJson) {
    printJson({{"model", request.path},
               {"files", fix.files},
               {"kept", fix.kept},
               {"error", fix.error},
               {"error_before", fix.errorBefore},
               {"bound", fix.bound},
               {"within", isWithin},
               {"bytes", fix.bytes},
               {"bytes_before", fix.bytesBefore},
               {"narrow_weights", fix.narrowShare},
               {"clamped_masks", fix.masks}});
    return isWithin ? exitSuccess : exitFinding;
  }
  printLine(fmt::format("{}: the outputs' error is {}, {} the bound of {}; the worst of {}.",
                        printable(request.path), percent(fix.error), isWithin ? "within" : "still past",
                        percent(fix.bound), counted(std::ssize(request.samples), "sample")));
  printLine(fmt::format("{} it was {}.", request.quantized ? "In B" : "With no node kept",
                        percent(fix.errorBefore)));
  printLine(fmt::format("{}, from {}; {:.1f}% of the weights are {}.",
                        formatBytes(static_cast<double>(fix.bytes)),
                        formatBytes(static_cast<double>(fix.bytesBefore)), 100 * fix.narrowShare,
                        request.quantized ? "still quantized" : "in float16"));
  if (fix.masks > 0) printLine(fmt::format("Clamped: {}.", counted(fix.masks, "mask")));
  printLine(fmt::format("In float32: {}", counted(std::ssize(fix.kept), "node")));
  for (size_t i = 0; i < std::min(fix.kept.size(), mostListed); ++i) printLine("  " + printable(fix.kept[i]));
  if (fix.kept.size() > mostListed)
    printLine(fmt::format("  and {} more; --json lists them", fix.kept.size() - mostListed));
  return isWithin ? exitSuccess : exitFinding;
}

// For a format in which only its own quantizer can leave layers in float.
int listForQuantizer(const Arguments& arguments, const FixRequest& request) {
  const Model& b = *request.quantized;
  if (b.formatId != "tflite" && b.formatId != "mslite")
    unsupported("B must be an ONNX, TFLite or MindSpore Lite model");
  Ranker ranker;
  const Signature* signature = request.source->signature(arguments.text("--signature"));
  for (const RunOptions& options : request.samples) {
    std::vector<std::string> notes;
    ranker.add({request.source, signature, options, modelOutputs(*request.source, options.root, signature),
                request.quantized, b.signature("")},
               notes, terminalProgress());
    for (size_t i = 0; &options == request.samples.data() && i < notes.size(); ++i) printMessage(notes[i]);
  }
  const Ranking ranking = ranker.result();
  const double bound = request.maxError.value_or(allowanceOf(Precision::Quantized).output);
  std::vector<std::string> names;
  double left = 1;
  for (const RankedLayer& layer : ranking.layers) {
    if (!layer.a || layer.gain <= 0 || ranking.error * ranking.error * left <= bound * bound) continue;
    names.push_back(nameInB(layer, b));
    left -= layer.gain;
  }
  const double estimate = ranking.error * std::sqrt(std::max(left, 0.0));
  const std::string setting = b.formatId == "mslite"
                                  ? "[common_quant_param]\nskip_quant_node=" + printable(joined(names, ","))
                                  : "tf.lite.experimental.QuantizationDebugOptions(denylisted_nodes=" +
                                        Json(names).dump(-1, ' ', true, Json::error_handler_t::replace) + ")";
  printMessage(
      fmt::format("no file is written, and nothing was run with these layers in float: that the error would "
                  "go from {} to {} is an estimate. "
                  "Quantize again with this setting, then compare",
                  percent(ranking.error), percent(estimate)));
  arguments.has("--json") ? printJson({{"kept", names},
                                       {"setting", setting},
                                       {"error_before", ranking.error},
                                       {"estimated_error", estimate}})
                          : printLine(setting);
  return exitSuccess;
}

int runFix(const Arguments& arguments) {
  if (arguments.has("--fp16") == arguments.has("B"))
    wrongUsage("give either one model and --fp16, or a float model and its quantized copy");
  if (arguments.has("--node")) wrongUsage("a fix is judged on the model's outputs, so --node does not apply");
  FixRequest request{.source = openForRunning(arguments.text("A")),
                     .quantized = arguments.has("B") ? openForRunning(arguments.text("B")) : nullptr,
                     .path = arguments.text("--output")};
  requireGraph(*request.source, "this command");
  if (arguments.has("--max-error")) request.maxError = arguments.number("--max-error", 0);
  if (!(request.maxError.value_or(0) >= 0)) wrongUsage("--max-error must not be negative");
  for (const Sample& sample : samplesOf(arguments))
    request.samples.push_back(
        withSample(sample, [&] { return runRequestFrom(sample.arguments, request.source).options; }));
  if (request.quantized && request.quantized->formatId != "onnx") return listForQuantizer(arguments, request);
  if (request.path.empty()) wrongUsage("--output is required");
  return reportFix(request.quantized ? fixQuantized(request, terminalProgress())
                                     : fixToFloat16(request, terminalProgress()),
                   request, arguments.has("--json"));
}

}  // namespace

Command fixCommand() {
  Option output = modelOutputOption();
  output.required = false;
  return {
      "fix", "Write a float16 model that does not overflow, or restore a quantized model's worst layers",
      withRunOptions(
          {{.name = "A", .valueName = "FILE", .help = "The float32 model", .required = true},
           {.name = "B", .valueName = "FILE", .help = "Its quantized copy"},
           output,
           {.name = "--fp16", .help = "Convert A to float16, but for the regions that need float32"},
           {"--max-error", "R", "The bound on each output's error, as a share of its signal: 0.05 is 5%"}}),
      runFix};
}

}  // namespace opscope::cli
