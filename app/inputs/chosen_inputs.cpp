#include "inputs/chosen_inputs.h"

#include <algorithm>

#include "base/text.h"
#include "inputs/tensor_sets.h"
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

}  // namespace

std::vector<std::string> loadInputs(const std::vector<ChosenInput>& inputs, const Model& model,
                                    RunOptions& options) {
  return InputLoader(model, options).load(inputs);
}

}  // namespace opscope
