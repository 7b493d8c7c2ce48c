#include "window/nan_finder.h"

#include "analysis/report/reports.h"
#include "analysis/run_overlays.h"
#include "model/describe.h"

namespace opscope::gui {

NanFinder::NanFinder(GraphState& state, RunState& run, const RunLink& link, FindingList& findings,
                     QObject* parent)
    : QObject(parent), state_(state), run_(run), link_(link), findings_(findings) {
  connect(&run, &RunState::invalidated, this, [this] {
    job_.cancel();
    clearPath();
  });
}

void NanFinder::clearPath() {
  if (const OverlayPtr stale = std::exchange(path_, nullptr); stale && state_.overlay() == stale)
    state_.setOverlay(nullptr);
}

void NanFinder::start(DType roundTo) {
  job_.start([bench = run_.workbench(), roundTo](const Task& task) { return bench->findNan(roundTo, task); },
             [this, roundTo](Workbench::NanResults found) { show(std::move(found), roundTo); });
}

void NanFinder::show(Workbench::NanResults found, DType roundTo) {
  const NanReport& report = found.report;
  const bool isRounded = roundTo != DType::Float32;
  std::vector<Finding> findings = findingsOf(report, *run_.model());
  std::vector<std::string>& notes = found.culprit.notes;
  if (!report.culprit) {
    // That nothing was found says little if the model is damaged, or the inputs were made up.
    for (const std::string& problem : briefProblems(*run_.model())) findings.push_back({{problem}});
    for (const std::string& note : notes) findings.push_back({{note}});
  }
  CommandLine command = link_.commandLine("nan");
  if (isRounded) command.add(roundTo == DType::Float16 ? "--fp16" : "--bf16");
  findings_.report(
      FindingList::Topic::Nan,
      {report.culprit ? Severity::Error : Severity::Note,
       isRounded ? fmt::format("Overflow in {}", dtypeName(roundTo)) : "Find NaN", findings, command.text()});
  Q_EMIT reportable(
      [report, roundTo, document = state_.document(), bench = run_.workbench()](const Task& task) {
        Workbench::Inputs inputs = bench->inputs(task);
        inputs.options.roundTo = roundTo;
        return nanReportAsHtml(report, document->model, document->signature(), inputs.options,
                               document->outputTensors(), inputs.notes, task);
      });
  if (!isRounded && run_.activity() == RunState::Activity::Idle) run_.markComputed();
  if (!report.culprit) return clearPath();
  Q_EMIT showingTensors();
  state_.setOverlay(path_ = std::make_shared<diagram::Overlay>(nanOverlay(report)));
  state_.revealSubject(findings[0].headline);
  if (isRounded)
    notes.insert(notes.begin(), fmt::format("every result is rounded to {}", dtypeName(roundTo)));
  run_.show(std::move(found.culprit.entries), std::move(notes), std::move(found.culprit.operands));
}

}  // namespace opscope::gui
