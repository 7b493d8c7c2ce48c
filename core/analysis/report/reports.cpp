#include "analysis/report/reports.h"

#include <filesystem>

#include "analysis/diff/error_overlay.h"
#include "analysis/diff/wording.h"
#include "analysis/report/html_page.h"
#include "analysis/run_overlays.h"
#include "analysis/sources/tensor_source.h"
#include "analysis/tensor_stream.h"
#include "model/describe.h"
#include "model/origin.h"

namespace opscope {
namespace {

std::string fileNameOf(const Model& model) { return std::filesystem::path(model.path).filename(); }

std::string figure(double value) { return fmt::format("{:.4g}", value); }

void addRanges(HtmlPage& page, Session& session, const NanReport& report, const Task& task) {
  const Model& model = session.model();
  std::vector<HtmlPage::Bar> bars;
  std::vector<std::vector<std::string>> rows = {
      {"tensor", hasOrigins(model) ? "module" : "", "type", "min", "max", "NaN", "Inf"}};
  std::optional<size_t> culpritRow;
  const auto isComputed = [&](const TensorRef&, const NodeRef& node) {
    return nodeAt(model, node).role == Role::Operation;
  };
  streamResults(session, isComputed, task, [&](const TensorRef& ref, const DeviceTensor& tensor) {
    if (!isFloat(tensor.dtype())) return;
    const Statistics figures = tensor.statistics();
    const bool isCulprit = report.culprit && report.culprit->tensor == ref;
    if (isCulprit) culpritRow = rows.size();
    const double largest = figures.nan > 0   ? NAN
                           : figures.inf > 0 ? HUGE_VAL
                                             : std::max(-figures.min, figures.max);
    bars.push_back({qualifiedName(model, ref), figures.count > 0 ? largest : 0, isCulprit});
    rows.push_back({bars.back().name, moduleLabel(model, ref), tensor.type().toString(), figure(figures.min),
                    figure(figures.max), std::to_string(figures.nan), std::to_string(figures.inf)});
  });
  page.heading("The largest magnitude in each tensor, in order of execution");
  page.bars(bars);
  page.heading("Tensors");
  page.table(rows, culpritRow);
}

void addCulpritPictures(HtmlPage& page, Session& session, const NanOrigin& culprit, const Task& task) {
  const Model& model = session.model();
  std::vector<TensorRef> tensors;
  for (const ValueId input : culprit.computed ? nodeAt(model, culprit.node).inputs : std::vector<ValueId>()) {
    // A report is passed on, and the weights are not the reader's to see.
    if (input != noId && !valueAt(model, {culprit.node.scope, input}).weight && tensors.size() < 3)
      tensors.push_back({culprit.node.scope, input});
  }
  tensors.push_back(culprit.tensor);
  std::vector<HtmlPage::Picture> pictures;
  for (const TensorRef& tensor : tensors) {
    const TensorResult result = session.tryRun({tensor}, task)[0];
    if (!result.tensor.valid()) continue;
    pictures.push_back({(tensor == culprit.tensor ? "Result: " : "Input: ") + qualifiedName(model, tensor) +
                            (result.remark.empty() ? "" : ", " + result.remark),
                        realValues(result.tensor, valueAt(model, tensor).quantization)});
  }
  page.heading("The culprit's tensors");
  page.pictures(pictures);
}

void addPairs(HtmlPage& page, const Comparison& comparison, const Model& a, const Model& b) {
  const std::optional<size_t> first =
      comparison.firstDivergence ? comparison.firstDivergence->pair : std::nullopt;
  std::vector<HtmlPage::Bar> own, total;
  std::vector<std::vector<std::string>> rows = {{"A", "B", hasOrigins(a) || hasOrigins(b) ? "module" : "",
                                                 "pairing", "error", "own error", "max error", "cosine"}};
  for (const TensorPair& pair : comparison.pairs) {
    const std::string name = qualifiedName(a, pair.a);
    const auto shareOf = [&](const Difference& figures) {
      return pair.holdsStrings ? figures.changed : figures.relative();
    };
    total.push_back({name, shareOf(pair.total), total.size() == first});
    own.push_back({name, shareOf(pair.own), own.size() == first});
    rows.push_back({name, qualifiedName(b, pair.b), moduleOfPair(pair, a, b), nameOf(pair.certainty),
                    percent(shareOf(pair.total)), percent(shareOf(pair.own)),
                    pair.holdsStrings ? "-" : figure(pair.total.largest),
                    pair.holdsStrings ? "-" : fmt::format("{:.6f}", pair.total.cosine)});
  }
  page.heading("The error of each tensor as a share of its signal, in A's order of execution");
  page.bars(total);
  page.heading("Each node's own error, on equal inputs");
  page.bars(own);
  page.heading("Pairs");
  page.table(rows, first ? std::optional(*first + 1) : std::nullopt);
}

}  // namespace

std::string nanReportAsHtml(const NanReport& report, const ModelPtr& model, const Signature* signature,
                            const RunOptions& options, const std::vector<TensorRef>& outputs,
                            std::vector<std::string> notes, const Task& task) {
  Session session(model, options);
  for (const TensorRef& output : outputs) session.lower(output, task);
  HtmlPage page("NaN and Inf in " + fileNameOf(*model));
  page.findings(findingsOf(report, *model), report.culprit.has_value());
  for (const std::string& note : summarizeNotes(session.notes())) notes.push_back(note);
  for (const std::string& problem : briefProblems(*model)) notes.push_back(problem);
  if (options.roundTo != DType::Float32)
    notes.push_back(fmt::format("every result is rounded to {}", dtypeName(options.roundTo)));
  page.notes(notes);
  if (report.culprit) addCulpritPictures(page, session, *report.culprit, task);
  page.heading("The graph");
  page.graphs({{"", overlayPictureAsSvg(nanOverlay(report), model, signature,
                                        report.culprit ? report.culprit->node : NodeRef(), task)}});
  addRanges(page, session, report, task);
  return page.finish();
}

std::string comparisonAsHtml(const Comparison& comparison, const ComparisonRequest& request,
                             const PairedModels& models, const Task& task) {
  const Model &a = *request.a, &b = *request.b;
  HtmlPage page(fmt::format("{} (A) against {} (B)", fileNameOf(a), fileNameOf(b)));
  page.findings(findingsOf(comparison, a, b), comparison.firstDivergence.has_value());
  page.notes(comparison.notes);
  const auto lastOutput =
      std::find_if(comparison.pairs.rbegin(), comparison.pairs.rend(), std::mem_fn(&TensorPair::isOutput));
  const bool hasFirst = comparison.firstDivergence && comparison.firstDivergence->pair;
  if (hasFirst || lastOutput != comparison.pairs.rend()) {
    const TensorPair& pair = hasFirst ? comparison.pairs[*comparison.firstDivergence->pair] : *lastOutput;
    const PairValues values = valuesOf(models, pair, task);
    page.heading(hasFirst ? "The tensors that show it" : "An output");
    page.pictures({{"A: " + qualifiedName(a, pair.a), values.a},
                   {"B, in A's order: " + qualifiedName(b, pair.b), values.b},
                   {"A minus B", values.difference}});
  }
  page.heading("The graphs");
  page.graphs({{"A", errorPictureAsSvg(comparison, request.a, request.signatureA, ModelSide::A, task)},
               {"B", errorPictureAsSvg(comparison, request.b, request.signatureB, ModelSide::B, task)}});
  addPairs(page, comparison, a, b);
  return page.finish();
}

}  // namespace opscope
