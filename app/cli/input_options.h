#pragma once

#include "base/text.h"
#include "cli/run_options.h"
#include "inputs/chosen_inputs.h"

// --input, --fill and the options for images.
namespace opscope::cli {

std::vector<Option> inputOptions();

Option labelsOption();
Labels labelsFrom(const Arguments& arguments);

// What the options feed, and from where. The signature and the root of `request` are set.
std::vector<ChosenInput> chosenInputsFrom(const Arguments& arguments, const Model& model,
                                          const RunRequest& request);

// In the arguments of each of several samples, whose runs share the prepared weights.
inline constexpr const char* moreSamples = "more samples";

struct Sample {
  std::string name;  // Of its first file; empty if no input is a folder of samples.
  Arguments arguments;
};

// One for each file in the folders that --input names, which are walked in step. Without a folder, just one.
std::vector<Sample> samplesOf(const Arguments& arguments);

// Errors of the work name the sample.
template <class Work>
auto withSample(const Sample& sample, const Work& work) {
  return sample.name.empty() ? work() : withContext("sample " + inQuotes(sample.name), work);
}

}  // namespace opscope::cli
