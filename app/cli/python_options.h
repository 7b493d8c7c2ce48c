#pragma once

#include "analysis/runtimes/runtimes.h"
#include "cli/run_options.h"
#include "inputs/chosen_inputs.h"

// The options that start Python: real runtimes, and --text.
namespace opscope::cli {

// `own`, then `name`, which is "--runtime" or "--runtime-b", and --provider.
std::vector<Option> withRuntimeOptions(const std::string& name, std::vector<Option> own);
RuntimeChoice runtimeFrom(const Arguments& arguments, const std::string& name);

// --text, --tokenizer, --python and --timeout.
std::vector<Option> textOptions();
// The tokens of --text, and the inputs that go with them. Those in `given` are left alone.
std::vector<ChosenInput> inputsFromText(const Arguments& arguments, const Model& model,
                                        const RunRequest& request, const std::vector<ChosenInput>& given);

}  // namespace opscope::cli
