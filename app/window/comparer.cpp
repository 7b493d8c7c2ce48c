#include "window/comparer.h"

#include <QScopedValueRollback>
#include <set>

#include "analysis/diff/error_overlay.h"
#include "analysis/diff/wording.h"
#include "base/text.h"
#include "model/describe.h"
#include "runner/inputs.h"
#include "window/models/property_table.h"
#include "window/models/run_state.h"
#include "window/weights/weights_page.h"

namespace opscope::gui {

struct Comparer::Outcome {
  ModelPtr a;
  ModelPtr b;
  std::shared_ptr<const PairedModels> models;  // Once compared, only `fetching_` uses them.
  Comparison comparison;
  OverlayPtr errorsOfA;
  OverlayPtr errorsOfB;
};

namespace {

Target giverOf(const TensorRef& tensor, const std::optional<NodeRef>& node) {
  return node ? Target(*node) : Target(tensor);
}

// The bar has few lines, so the culprit comes before the outputs.
std::vector<Finding> verdictOf(const Comparison& comparison, const Model& a, const Model& b) {
  std::vector<Finding> findings = findingsOf(comparison, a, b);
  if (!findings[0].details.empty()) findings.push_back({{"Outputs"}, std::exchange(findings[0].details, {})});
  findings.push_back({{fmt::format("{}; {} on the left (A) and {} on the right (B) have no partner",
                                   counted(std::ssize(comparison.pairs), "paired tensor"),
                                   comparison.unpairedA.size(), comparison.unpairedB.size())}});
  for (const std::string& note : comparison.notes) findings.push_back({{note}});
  return findings;
}

std::string remarkOn(const TensorPair& pair) {
  constexpr std::array certainties{"paired for sure", "likely a pair", "paired by position only"};
  return fmt::format("largest error {:.3g}, cosine {:.6f}, {:.1f} dB, {}", pair.total.largest,
                     pair.total.cosine, pair.total.signalToNoise(),
                     certainties[static_cast<size_t>(pair.certainty)]);
}

}  // namespace

Comparer::Comparer(GraphState& a, GraphState& b, RunState& run, QObject* parent)
    : QObject(parent), a_(a), b_(b), run_(run) {
  connect(&run, &RunState::invalidated, this, &Comparer::compare);
  connect(&b, &GraphState::documentChanged, this, &Comparer::compare);
  connect(&a, &GraphState::selectionChanged, this, [this] { followSelection(a_); });
  connect(&b, &GraphState::selectionChanged, this, [this] { followSelection(b_); });
  connect(&a, &GraphState::sceneChanged, this, &Comparer::shareOptions);
}

void Comparer::open(const std::string& path) {
  opening_.start([path](const Task& task) { return openDocument(path, nullptr, task); },
                 [this](const DocumentPtr& document) { b_.setDocument(document); });
}

void Comparer::reload() {
  if (b_.document()) open(b_.document()->path);
}

void Comparer::stop() {
  opening_.cancel();
  b_.setDocument(nullptr);
}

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
  comparing_.cancel();
  fetching_.cancel();
  if (const std::shared_ptr<const Outcome> stale = std::exchange(outcome_, nullptr)) {
    if (a_.overlay() == stale->errorsOfA) a_.setOverlay(nullptr);
    if (b_.overlay() == stale->errorsOfB) b_.setOverlay(nullptr);
    Q_EMIT reported({});
  }
  if (!a_.document() || !b_.document() || lacksGraph(a_.document(), b_.document())) return;
  comparing_.start(
      [a = a_.document(), b = b_.document(), bench = run_.workbench()](const Task& task) {
        if (b->entry.root != rootGraph(b->signature())) {
          unsupported("to compare, show a signature or the main graph on the right, not a function");
        }
        auto outcome = std::make_shared<Outcome>(Outcome{a->model, b->model});
        const Workbench::Inputs& inputs = bench->inputs();
        std::vector<std::string> notes = inputs.notes;
        for (const ModelPtr& model : {a->model, b->model}) {
          for (const std::string& problem : briefProblems(*model)) notes.push_back(problem);
        }
        try {
          outcome->comparison = compareModels(
              {a->model, a->signature(), inputs.options, a->outputs(), b->model, b->signature()}, notes, task,
              &outcome->models);
        } catch (const Error& error) {
          notes.insert(notes.begin(), error.what());
          throw Error(error.kind, joined(notes, "; "));
        }
        outcome->errorsOfA =
            std::make_shared<diagram::Overlay>(errorOverlay(outcome->comparison, ModelSide::A));
        outcome->errorsOfB =
            std::make_shared<diagram::Overlay>(errorOverlay(outcome->comparison, ModelSide::B));
        return outcome;
      },
      [this](std::shared_ptr<Outcome> outcome) {
        outcome_ = std::move(outcome);
        showOutcome();
      });
}

void Comparer::showOutcome() {
  const Comparison& comparison = outcome_->comparison;
  a_.setOverlay(outcome_->errorsOfA);
  b_.setOverlay(outcome_->errorsOfB);
  const std::vector<Finding> findings = verdictOf(comparison, *outcome_->a, *outcome_->b);
  Q_EMIT reported(findings);
  const std::optional<Divergence>& first = comparison.firstDivergence;
  if (!first) return;
  const QScopedValueRollback guard(linking_, true);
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
  fetching_.start(
      [outcome = outcome_, pair](const Task& task) {
        const PairValues values = valuesOf(*outcome->models, pair, task);
        const std::string a = qualifiedName(*outcome->a, pair.a);
        const std::string b = qualifiedName(*outcome->b, pair.b);
        if (!values.difference.valid()) {
          const std::string remark = percent(pair.total.changed) + " of the strings differ";
          return std::vector<ViewerEntry>{{"Left: " + a, Weight(values.a), {}, remark},
                                          {"Right: " + b, Weight(values.b), {}, remark}};
        }
        return std::vector<ViewerEntry>{
            {"Left minus right: " + a + " − " + b, Weight(values.difference), {}, remarkOn(pair)},
            {"Left: " + a, Weight(values.a)},
            {"Right: " + b,
             Weight(values.b),
             {},
             pair.permutation.empty() ? "" : "in the left's axis order"}};
      },
      [this](std::vector<ViewerEntry> entries) {
        Q_EMIT showingTensors();
        run_.show(std::move(entries), outcome_->comparison.notes);
      });
}

}  // namespace opscope::gui
