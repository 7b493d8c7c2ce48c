#include "window/nan_finder.h"

#include "model/describe.h"
#include "window/models/run_state.h"

namespace opscope::gui {

NanFinder::NanFinder(GraphState& state, RunState& run, QObject* parent)
    : QObject(parent), state_(state), run_(run) {
  connect(&run, &RunState::invalidated, &job_, &Job::cancel);
}

void NanFinder::start(DType roundTo) {
  job_.start([bench = run_.workbench(), roundTo](const Task& task) { return bench->findNan(roundTo, task); },
             [this, roundTo](Workbench::NanResults found) {
               std::vector<Finding> findings = findingsOf(found.report, *run_.model());
               std::vector<std::string>& notes = found.culprit.notes;
               if (!found.report.culprit) {
                 // That nothing was found says little if the model is damaged, or the inputs were made up.
                 for (const std::string& problem : briefProblems(*run_.model()))
                   findings.push_back({{problem}});
                 for (const std::string& note : notes) findings.push_back({{note}});
               }
               Q_EMIT reported(findings);
               if (!found.report.culprit) return;
               Q_EMIT showingTensors();
               state_.revealSubject(findings[0].headline);
               if (roundTo != DType::Float32)
                 notes.push_back(fmt::format("every result is rounded to {}", dtypeName(roundTo)));
               run_.show(std::move(found.culprit.entries), std::move(notes));
             });
}

}  // namespace opscope::gui
