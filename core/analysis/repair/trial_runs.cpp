#include "analysis/repair/trial_runs.h"

#include <algorithm>

#include "base/text.h"

namespace opscope {

TrialRuns::TrialRuns(const ModelPtr& source, std::vector<RunOptions> samples, const Task& task)
    : source_(source),
      samples_(std::move(samples)),
      outputs_(modelOutputs(*source, 0, nullptr)),
      task_(task) {
  for (RunOptions& options : samples_) {
    Session session(source, options);
    expected_.push_back(session.run(refsOf(outputs_), task));
    for (size_t i = 0; i < outputs_.size(); ++i) {
      const std::vector<double> values =
          isReal(expected_.back()[i].dtype()) ? expected_.back()[i].toDoubles() : std::vector<double>();
      if (std::ranges::any_of(values, [](double value) { return std::isnan(value); }))
        unsupported("{} gives NaN in {} on these inputs; `opscope nan` finds where", source->path,
                    inQuotes(outputs_[i].name));
    }
    for (const RunNote& note : std::vector(session.notes())) {
      if (note.kind == RunNote::Kind::GeneratedInput)
        options.feeds[note.tensor] = session.run({note.tensor}, task)[0];
    }
    if (expected_.size() == 1) notes = summarizeNotes(session.notes());
  }
}

RunOptions TrialRuns::optionsFor(const Model& model, size_t sample) const {
  RunOptions options = samples_[sample];
  options.dims.clear();
  options.feeds.clear();
  for (const auto& [tensor, data] : samples_[sample].feeds)
    options.feeds[resolveName(model, 0, nullptr, qualifiedName(*source_, tensor), true).at(0).ref] = data;
  return options;
}

double TrialRuns::errorOf(const ModelPtr& model, Precision precision, double enough) const {
  std::vector<TensorRef> outputs;
  outputs.reserve(outputs_.size());
  for (const NamedTensor& output : outputs_)
    outputs.push_back(resolveName(*model, 0, nullptr, output.name).at(0).ref);
  double worst = 0;
  for (size_t sample = 0; sample < count() && worst <= enough; ++sample) {
    const std::vector<Tensor> results = Session(model, optionsFor(*model, sample)).run(outputs, task_);
    for (size_t i = 0; i < results.size(); ++i) {
      const Tensor& expected = expected_[sample][i];
      if (!isReal(expected.dtype()))
        unsupported("the output {} does not hold numbers", inQuotes(outputs_[i].name));
      const double error =
          results[i].shape() != expected.shape()
              ? HUGE_VAL
              : measureOutput(expected, results[i], measureDifference(expected, results[i], {}),
                              !isFloat(expected.dtype()), precision)
                    .worst();
      worst = std::max(worst, std::isnan(error) ? HUGE_VAL : error);
    }
  }
  return worst;
}

}  // namespace opscope
