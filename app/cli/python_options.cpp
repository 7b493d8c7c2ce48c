#include "cli/python_options.h"

#include <algorithm>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "base/counted.h"
#include "base/output_file.h"
#include "base/text.h"
#include "cli/output.h"
#include "runner/inputs.h"

namespace opscope::cli {
namespace {

PythonChoice pythonFrom(const Arguments& arguments) {
  PythonChoice python{arguments.text("--python"), arguments.number("--timeout", PythonChoice().seconds)};
  if (!(python.seconds > 0)) wrongUsage("--timeout must be more than 0");
  return python;
}

// Hugging Face's repositories keep it beside the model, or above their folder "onnx".
std::string tokenizerFor(const Arguments& arguments, const Model& model) {
  namespace fs = std::filesystem;
  const fs::path given = fs::absolute(arguments.text("--tokenizer", model.path));
  if (arguments.has("--tokenizer") && fs::is_regular_file(given)) return given;
  const fs::path folder =
      fs::is_directory(given) || arguments.has("--tokenizer") ? given : given.parent_path();
  for (const fs::path& place : {folder, folder.filename() == "onnx" ? folder.parent_path() : folder}) {
    if (fs::is_regular_file(place / "tokenizer.json")) return place / "tokenizer.json";
  }
  wrongUsage("there is no tokenizer.json in {}; name that file with --tokenizer", folder.string());
}

// The order is that of the tokenizer's results.
struct TextInputs {
  const ModelInput* tokens = nullptr;
  const ModelInput* mask = nullptr;
  const ModelInput* types = nullptr;
};

TextInputs textInputsAmong(const std::vector<ModelInput>& inputs) {
  TextInputs found;
  std::vector<const ModelInput*> others, named;
  bool hasCache = false;
  for (const ModelInput& input : inputs) {
    hasCache = hasCache || mentions(input.name, {"past", "cache"});
    if (input.hasDefault || mentions(input.name, {"decoder", "pos", "past", "cache"})) continue;
    if (mentions(input.name, {"mask"})) {
      if (input.type.shape && input.type.shape->size() <= 2) found.mask = &input;
    } else if (mentions(input.name, {"type_id", "segment"})) {
      found.types = &input;
    } else if (isInteger(input.type.dtype)) {
      (mentions(input.name, {"ids", "token"}) ? named : others).push_back(&input);
    }
  }
  if (named.empty()) named = others;
  if (named.size() != 1)
    wrongUsage("--text needs one integer input for the tokens, but {} could be it; give them with --input",
               named.size());
  found.tokens = named[0];
  if (hasCache) found.mask = nullptr;  // It covers the cache too, and is generated to suit that.
  return found;
}

}  // namespace

std::vector<Option> withRuntimeOptions(const std::string& name, std::vector<Option> own) {
  own.push_back({name, "NAME",
                 fmt::format("Take {} tensors from the real runtime, in your Python",
                             name.ends_with("-b") ? "B's" : "the")});
  for (const Runtime& runtime : allRuntimes) own.back().choices.emplace_back(runtime.name);
  own.push_back({"--provider", "NAME", "ONNX Runtime's execution provider, such as CUDA (CPU)"});
  return own;
}

RuntimeChoice runtimeFrom(const Arguments& arguments, const std::string& name) {
  if (arguments.has("--provider") && !arguments.has(name))
    wrongUsage("--provider needs {} onnxruntime", name);
  return {arguments.text(name), arguments.text("--provider"), pythonFrom(arguments)};
}

std::vector<Option> textOptions() {
  return {
      {"--text", "TEXT", "Feed a language model this text, through the package tokenizers in your Python"},
      {"--tokenizer", "FILE", "Its tokenizer.json; by default the one beside the model"},
      {"--python", "PATH", "The Python for --text and for runtimes ($OPSCOPE_PYTHON, else python3)"},
      {"--timeout", "SECONDS", "How long that Python may take for one run (600)"}};
}

std::vector<ChosenInput> inputsFromText(const Arguments& arguments, const Model& model,
                                        const RunRequest& request, const std::vector<ChosenInput>& given) {
  if (arguments.has("--tokenizer") && !arguments.has("--text")) wrongUsage("--tokenizer needs --text");
  if (!arguments.has("--text")) return {};
  const Scope scope{.root = request.options.root};
  const std::vector<ModelInput> inputs = modelInputs(model, scope.root, request.signature);
  const TextInputs found = textInputsAmong(inputs);
  const Shape shape =
      inputTypes(model.graphs[scope.root], request.options.dims).at(found.tokens->value).shape;
  const int64_t length = shape && !shape->empty() && shape->back().isInteger() ? shape->back().value() : 0;
  const std::string tokenizer = tokenizerFor(arguments, model);
  protectFile(tokenizer);
  const PythonAnswer answer = withContext(tokenizer, [&] {
    return PythonJob().run({{"kind", "tokenize"},
                            {"tokenizer", tokenizer},
                            {"text", arguments.text("--text")},
                            {"length", length}},
                           {}, pythonFrom(arguments), terminalProgress());
  });
  const int64_t count = std::ranges::count(answer.results.at(1).load().toDoubles(), 1.0);
  if (count == 0) wrongUsage("the text has no tokens");
  if (length > 0 && (count > length || (count < length && found.mask == nullptr)))
    wrongUsage("the text has {}, but input {} takes {}{}", counted(count, "token"),
               inQuotes(found.tokens->name), length,
               count < length ? ", and there is no mask to hide padding" : "");
  printMessage(fmt::format("input {} is the text's {}{}, by {}", inQuotes(found.tokens->name),
                           counted(count, "token"),
                           count < length ? fmt::format(", padded to {}", length) : "", tokenizer));
  std::vector<ChosenInput> chosen;
  const std::array receivers{found.tokens, found.mask, found.types};
  for (size_t i = 0; i < receivers.size(); ++i) {
    if (receivers[i] == nullptr) continue;
    const TensorRef tensor{scope, receivers[i]->value};
    if (i > 0 && std::ranges::count(given, tensor, &ChosenInput::tensor) > 0) continue;
    std::vector<std::string> numbers;
    for (const double number : answer.results.at(i).load().toDoubles())
      numbers.push_back(fmt::format("{:.0f}", number));
    chosen.push_back(
        {receivers[i]->name, tensor, {.kind = InputSource::Kind::Numbers, .numbers = joined(numbers, ",")}});
  }
  return chosen;
}

}  // namespace opscope::cli
