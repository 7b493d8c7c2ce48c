#pragma once

#include "cli/command.h"
#include "runner/names.h"
#include "runner/session.h"

// The options that every command which runs a model shares.
namespace opscope::cli {

Option modelOption();
Option modelOutputOption();
// --signature and --dim.
std::vector<Option> shapeOptions();
// `own`, then the shape options, the input options, --node, --seed, --device, --threads and --json.
std::vector<Option> withRunOptions(std::vector<Option> own);

// Names may hold '=', so the split is at the last one. `form` is for the message: "NAME=SIZE".
std::pair<std::string, std::string> splitAssignment(const std::string& text, std::string_view form);

DimSizes dimSizesFrom(const Arguments& arguments, const Graph& graph);

struct RunRequest {
  const Signature* signature = nullptr;
  RunOptions options;
  std::vector<NamedTensor> tensors;  // Those named by --node, else the model's outputs.
  std::vector<std::string> notes;    // On how its inputs were prepared.
};

// Resolves names. Errors do not name the model's file.
RunRequest unfedRequestFrom(const Arguments& arguments, const Model& model);
// Also reads the inputs.
RunRequest runRequestFrom(const Arguments& arguments, const ModelPtr& model);

Option reportOption();
std::string reportPathFrom(const Arguments& arguments, const Model& model);  // Empty if none is wanted.

// Opens a model that is to be run, and prints its problems on standard error.
ModelPtr openForRunning(const std::string& path);

// Does the work, then tells the user on standard error where numbers came from that they did not give. If it
// fails, that may be why.
void withNotes(const Session& session, const std::function<void()>& work);

}  // namespace opscope::cli
