#include "window/comparer.h"

#include <QScopedValueRollback>
#include <set>

#include "window/models/comparing.h"
#include "window/weights/weights_page.h"

namespace opscope::gui {
namespace {

Target giverOf(const TensorRef& tensor, const std::optional<NodeRef>& node) {
  return node ? Target(*node) : Target(tensor);
}

}  // namespace

Comparer::Comparer(GraphState& a, GraphState& b, RunState& run, FindingList& findings, QObject* parent)
    : QObject(parent), a_(a), b_(b), run_(run), findings_(findings) {
  connect(&run, &RunState::invalidated, this, &Comparer::compare);
  connect(&run, &RunState::runStarted, &fetching_, &Job::cancel);
  connect(&b, &GraphState::documentChanged, this, [this] {
    for (const auto topic :
         {FindingList::Topic::Comparison, FindingList::Topic::Structure, FindingList::Topic::Ranking})
      findings_.set(topic, {});
    compare();
  });
  connect(&a, &GraphState::selectionChanged, this, [this] { followSelection(a_); });
  connect(&b, &GraphState::selectionChanged, this, [this] { followSelection(b_); });
  connect(&a, &GraphState::sceneChanged, this, &Comparer::shareOptions);
}

void Comparer::load(const std::string& path, const GraphState::View& view) {
  opening_.start([path](const Task& task) { return openDocument(path, task); },
                 [this, view](const DocumentPtr& document) { b_.setDocument(document, view); });
}

// A dump is of one model, and so is the wish to start its runtime.
void Comparer::open(const std::string& path) {
  settings_.dump.clear();
  settings_.usesRuntime = false;
  load(path, {});
}

void Comparer::reload() {
  if (b_.document()) load(b_.document()->path, {b_.options().expand, b_.options().open});
}

void Comparer::stop() {
  opening_.cancel();
  settings_ = {};
  b_.setDocument(nullptr);
}

void Comparer::editSettings(QWidget* parent) {
  if (!editCompareSettings(parent, settings_) || !a_.document()) return;
  !b_.document() && (!settings_.dump.empty() || settings_.usesRuntime) ? load(a_.document()->path, {})
                                                                       : compare();
}

std::string Comparer::commandLine() const { return outcome_ ? outcome_->commandLine : ""; }

void Comparer::shareOptions() {
  using diagram::Options;
  Options options = b_.options();
  for (bool Options::*shared :
       {&Options::showAttributes, &Options::showWeights, &Options::showNames, &Options::horizontal}) {
    options.*shared = a_.options().*shared;
  }
  if (options != b_.options()) b_.setOptions(options);
}

void Comparer::compare() {
  matching_.cancel();
  if (gains_[0] && a_.overlay() == gains_[0]) a_.setOverlay(nullptr);
  if (gains_[1] && b_.overlay() == gains_[1]) b_.setOverlay(nullptr);
  comparing_.cancel();
  fetching_.cancel();
  if (const std::shared_ptr<const ComparisonOutcome> stale = std::exchange(outcome_, nullptr)) {
    if (a_.overlay() == stale->errorsOfA) a_.setOverlay(nullptr);
    if (b_.overlay() == stale->errorsOfB) b_.setOverlay(nullptr);
    Q_EMIT reportable({});
  }
  if (!a_.document() || !b_.document() || lacksGraph(a_.document(), b_.document())) return;
  settings_.runtime = run_.runtime();
  comparing_.start([a = a_.document(), b = b_.document(), bench = run_.workbench(),
                    inputs = run_.chosenInputs(), settings = settings_](
                       const Task& task) { return compareDocuments(a, b, *bench, inputs, settings, task); },
                   [this](std::shared_ptr<const ComparisonOutcome> outcome) {
                     outcome_ = std::move(outcome);
                     showOutcome();
                   });
}

void Comparer::compareStructure() {
  matching_.start(
      [a = a_.document(), b = b_.document()](const Task& task) { return compareStructureOf(*a, *b, task); },
      [this](const std::vector<Finding>& findings) {
        findings_.report(
            FindingList::Topic::Structure,
            {findings[0].details.empty() ? Severity::Note : Severity::Warning, "Structure", findings,
             CommandLine("diff", {a_.document()->path, b_.document()->path}).add("--structure").text()});
      });
}

void Comparer::rank() {
  matching_.start(
      [a = a_.document(), b = b_.document(), bench = run_.workbench(), inputs = run_.chosenInputs(),
       settings = settings_](const Task& task) {
        return rankDocuments(a, b, *bench, inputs, settings, task);
      },
      [this](const Ranking& ranking) {
        a_.setOverlay(gains_[0] = std::make_shared<diagram::Overlay>(rankingOverlay(ranking, ModelSide::A)));
        b_.setOverlay(gains_[1] = std::make_shared<diagram::Overlay>(rankingOverlay(ranking, ModelSide::B)));
        findings_.report(FindingList::Topic::Ranking, {Severity::Note,
                                                       "Ranking",
                                                       {findingOf(ranking, *a_.document()->model)},
                                                       outcome_ ? outcome_->commandLine + " --rank" : ""});
      });
}

void Comparer::showOutcome() {
  const Comparison& comparison = outcome_->comparison;
  const std::optional<Divergence>& first = comparison.firstDivergence;
  a_.setOverlay(outcome_->errorsOfA);
  b_.setOverlay(outcome_->errorsOfB);
  const std::vector<Finding> findings = outcome_->findings();
  findings_.report(FindingList::Topic::Comparison,
                   {first ? Severity::Error : Severity::Note, "Comparison", findings, outcome_->commandLine});
  Q_EMIT reportable([outcome = outcome_](const Task& task) { return outcome->report(task); });
  if (!first) return;
  const QScopedValueRollback guard(linking_, true);
  if (first->pair) Q_EMIT showingTensors();
  for (const Statement& detail : findings[1].details)
    (detail.side == ModelSide::A ? a_ : b_).revealSubject(detail);
  if (first->pair) showPair(comparison.pairs[*first->pair]);
}

void Comparer::followSelection(GraphState& from) {
  if (linking_ || !outcome_) return;
  const QScopedValueRollback guard(linking_, true);
  fetching_.cancel();
  const bool fromA = &from == &a_;
  GraphState& other = fromA ? b_ : a_;
  const std::vector<TensorRef> results = from.document()->resultsOf(from.selection());
  const std::set<TensorRef> selected(results.begin(), results.end());
  const std::vector<TensorPair>& pairs = outcome_->comparison.pairs;
  const auto pair = std::find_if(pairs.rbegin(), pairs.rend(), [&](const TensorPair& one) {
    const std::optional<NodeRef>& node = fromA ? one.nodeA : one.nodeB;
    const std::vector<TensorRef> ofNode =
        node ? outputsOf(*from.document()->model, *node) : std::vector<TensorRef>();
    return selected.contains(fromA ? one.a : one.b) || (ofNode.size() == 1 && selected.contains(ofNode[0]));
  });
  if (pair == pairs.rend()) return other.select({});
  other.reveal(fromA ? giverOf(pair->b, pair->nodeB) : giverOf(pair->a, pair->nodeA));
  showPair(*pair);
}

void Comparer::showPair(const TensorPair& pair) {
  fetching_.start([outcome = outcome_, pair](const Task& task) { return outcome->tensorsOf(pair, task); },
                  [this](std::vector<ViewerEntry> entries) { run_.show(std::move(entries)); });
}

}  // namespace opscope::gui
