#include "inputs/chosen_inputs.h"

#include <algorithm>

#include "base/text.h"
#include "inputs/tensor_edits.h"
#include "inputs/tensor_sets.h"
#include "model/node_order.h"
#include "runner/feeds.h"
#include "runner/generating/input_plan.h"
#include "runner/inputs.h"

namespace opscope {
namespace {

class InputLoader {
 public:
  InputLoader(const Model& model, RunOptions& options) : model_(model), options_(options) {}

  std::vector<std::string> load(const std::vector<ChosenInput>& inputs) {
    for (const ChosenInput& input : inputs) {
      if (hasShape(input)) add(input, [&] { return withOwnShape(input); });
    }
    if (std::ranges::all_of(inputs, hasShape)) return std::move(notes_);
    RunOptions fitted = options_;
    fitFeeds(model_, fitted);
    InputPlan plan(model_, fitted);
    for (const ChosenInput& input : inputs) {
      if (!hasShape(input)) add(input, [&] { return madeUp(input, plan); });
    }
    return std::move(notes_);
  }

 private:
  static bool hasShape(const ChosenInput& input) {
    return input.source.kind == InputSource::Kind::File || input.source.kind == InputSource::Kind::Numbers;
  }

  void add(const ChosenInput& input, const std::function<LoadedInput()>& read) {
    const std::string label = "input " + inQuotes(input.name);
    const LoadedInput loaded = withContext(label, read);
    if (!options_.feeds.emplace(input.tensor, loaded.tensor).second) wrongUsage("{} is given twice", label);
    if (!loaded.note.empty()) notes_.push_back(label + " " + loaded.note);
  }

  LoadedInput withOwnShape(const ChosenInput& input) {
    const InputSource& source = input.source;
    if (source.entry.empty()) return loadInput(source, model_, input.tensor, input.name, options_.dims);
    if (!sets_.contains(source.path)) sets_[source.path] = openTensorSet(source.path);
    return {pickEntry(sets_[source.path], source.entry).data.load(), ""};
  }

  LoadedInput madeUp(const ChosenInput& input, InputPlan& plan) const {
    const Task& task = Task::none();
    const bool isInput = input.tensor.scope.calls.empty() &&
                         inputTypes(model_.graphs[options_.root]).contains(input.tensor.value);
    if (isInput && input.source.kind == InputSource::Kind::Random) {
      const InputPlan::Supply supply = plan.generate(input.tensor.value, input.source.seed, task);
      return {supply.data.load(), "is " + supply.what};
    }
    const bool isOpen = !expectedType(model_, input.tensor, options_.dims).isConcrete();
    LoadedInput loaded =
        loadInput(input.source, model_, input.tensor, input.name, isOpen ? plan.sizes(task) : options_.dims);
    if (isOpen && loaded.note.empty())
      loaded.note = "is filled in the shape " + toString(loaded.tensor.shape());
    return loaded;
  }

  const Model& model_;
  RunOptions& options_;
  std::map<std::string, std::vector<SetEntry>> sets_;
  std::vector<std::string> notes_;
};

// The position of each in the order of execution, so that an edit sees those before it.
void sortByExecution(std::vector<ChosenInput>& edits, const Model& model) {
  std::map<GraphId, std::vector<int32_t>> ranks;
  const auto rankOf = [&](GraphId graph, NodeId node) {
    std::vector<int32_t>& rank = ranks[graph];
    if (rank.empty()) {
      rank.resize(model.graphs[graph].nodes.size());
      int32_t next = 0;
      for (const NodeId id : executionOrder(model.graphs[graph])) rank[id] = next++;
    }
    return node == noId ? -1 : rank[node];
  };
  std::ranges::stable_sort(edits, {}, [&](const ChosenInput& edit) {
    std::vector<int32_t> way;
    GraphId graph = edit.tensor.scope.root;
    for (const Call& call : edit.tensor.scope.calls)
      way.push_back(rankOf(std::exchange(graph, call.graph), call.node));
    way.push_back(rankOf(graph, valueAt(model, edit.tensor).producer));
    way.push_back(INT32_MAX);  // A call's result comes after all that is inside it.
    return way;
  });
}

// What is upstream of the edit is not run again, so its notes are passed on.
void applyEdit(const ChosenInput& edit, const ModelPtr& model, RunOptions& options,
               std::vector<std::string>& notes, const Task& task) {
  Session session(model, options);
  const TensorResult result = session.tryRun({edit.tensor}, task)[0];
  if (result.error) throw Error(*result.error);
  if (!result.reached || result.iterations > 1)
    unsupported(
        "only a tensor that is computed once can be altered, not one in a loop or in a branch that is not "
        "taken");
  if (!isReal(result.tensor.dtype())) unsupported("only real numbers can be altered");
  const Quantization& quantization = valueAt(*model, edit.tensor).quantization;
  const Tensor real = quantization.empty() ? result.tensor : dequantize(result.tensor, quantization);
  const std::string& text = edit.source.numbers;
  const bool zeroes = edit.source.kind == InputSource::Kind::Zeroed;
  options.feeds[edit.tensor] = zeroes ? zeroed(real, text) : clamped(real, text);
  notes.push_back(fmt::format("{} is {}", inQuotes(edit.name),
                              !zeroes        ? "clamped to " + printable(text)
                              : text.empty() ? "zeroed"
                                             : "zeroed at [" + printable(text) + "]"));
  for (const std::string& note : summarizeNotes(session.notes())) {
    if (std::ranges::count(notes, note) == 0) notes.push_back(note);
  }
}

}  // namespace

std::vector<std::string> loadInputs(const std::vector<ChosenInput>& inputs, const ModelPtr& model,
                                    RunOptions& options, const Task& task) {
  std::vector<ChosenInput> feeds, edits;
  for (const ChosenInput& input : inputs) (input.source.isEdit() ? edits : feeds).push_back(input);
  std::vector<std::string> notes = InputLoader(*model, options).load(feeds);
  sortByExecution(edits, *model);
  for (const ChosenInput& edit : edits)
    withContext("tensor " + inQuotes(edit.name), [&] { applyEdit(edit, model, options, notes, task); });
  return notes;
}

}  // namespace opscope
