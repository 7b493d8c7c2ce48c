#include "window/nan_finder.h"

#include "analysis/nan/nan_hunt.h"
#include "base/text.h"
#include "model/describe.h"
#include "window/inspector/run_panel.h"

namespace opscope::gui {
namespace {

struct Outcome {
  std::vector<std::string> lines;
  std::optional<Target> culprit;
  Workbench::Results tensors;
};

// The explanation is laid out for a terminal, with one sentence over several short lines.
std::vector<std::string> sentencesOf(const std::vector<std::string>& lines) {
  std::vector<std::string> sentences;
  for (const std::string& line : lines) {
    const size_t start = line.find_first_not_of(' ');
    if (start == std::string::npos) continue;
    if (sentences.empty() || (line[0] >= 'A' && line[0] <= 'Z')) {
      sentences.push_back(line);
    } else {
      sentences.back().append("  ").append(line, start);
    }
  }
  return sentences;
}

Outcome hunt(const Document& document, const RunSetup& setup, const Task& task) {
  std::vector<std::string> notes = briefProblems(*document.model);
  NanReport report;
  {
    Session session(document.model, setup.load(notes));
    report = huntNan(session, document.outputTensors(), task);
    for (const std::string& note : briefNotes(session)) notes.push_back(note);
  }
  Outcome outcome{.lines = sentencesOf(explain(report, *document.model))};
  if (!report.culprit) {
    // That nothing was found says little if the inputs were made up.
    outcome.lines.insert(outcome.lines.end(), notes.begin(), notes.end());
    return outcome;
  }
  const NanOrigin& origin = *report.culprit;
  outcome.culprit = origin.node.node != noId ? Target(origin.node) : Target(origin.tensor);
  std::vector<TensorRef> tensors{origin.tensor};
  if (origin.computed) {
    for (const ValueId input : nodeAt(*document.model, origin.node).inputs) {
      if (input != noId) tensors.push_back({origin.node.scope, input});
    }
  }
  outcome.tensors = Workbench(setup).run(tensors, task);
  return outcome;
}

}  // namespace

NanFinder::NanFinder(GraphState& state, RunPanel& panel, QObject* parent)
    : QObject(parent), state_(state), panel_(panel) {
  connect(&panel, &RunPanel::marksCleared, &job_, &Job::cancel);  // The model or its inputs have changed.
}

void NanFinder::start(DType roundTo) {
  RunSetup setup = panel_.setup();
  setup.options.roundTo = roundTo;
  job_.start(
      [document = state_.document(), setup](const Task& task) { return hunt(*document, setup, task); },
      [this, roundTo](Outcome outcome) {
        Q_EMIT reported(outcome.lines);
        if (!outcome.culprit) return;
        Q_EMIT showingTensors();
        state_.reveal(*outcome.culprit);
        if (roundTo != DType::Float32)
          outcome.tensors.notes.push_back(fmt::format("every result is rounded to {}", dtypeName(roundTo)));
        panel_.showTensors(std::move(outcome.tensors.entries),
                           shown(joined(outcome.tensors.notes, "; "), 600));
      });
}

}  // namespace opscope::gui
