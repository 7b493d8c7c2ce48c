#include "fuzz/targets/targets.h"

#include <algorithm>
#include <array>
#include <filesystem>

#include "base/error.h"
#include "base/files.h"
#include "base/folder.h"
#include "formats/formats.h"
#include "support/testing.h"

namespace opscope::fuzz {
namespace {

// Files are recognised by content, so the targets of the formats differ only in their seeds and mutations.
void exerciseModelFile(std::string_view input, Refusals& refusals) {
  ModelPtr model;
  const FilePtr file = MappedFile::inMemory(scratchPath("empty/model"), std::string(input));
  if (refusals.attempt([&] { model = readModel(file); }))
    (hasGraph(*model) ? exerciseModel : exerciseWeightFile)(model, refusals);
}

// The input is the graph of a .pt2, since a change to a ZIP archive would mostly just break its checksum.
void exerciseProgram(std::string_view input, Refusals& refusals) {
  writeScratch("program/archive_format", "pt2");
  writeScratch("program/models/model.json", input);
  ModelPtr model;
  if (refusals.attempt([&] { model = openModel(scratchPath("program")); })) exerciseModel(model, refusals);
}

// The input is the JSON of a Keras model. A line before it may name the recording whose weights it gets.
void exerciseKerasConfig(std::string_view input, Refusals& refusals) {
  const Folder recordings(test::testFile("core/formats/keras/recorded"));
  const std::string line(input.substr(0, input.find('\n')));
  const bool hasWeights = line.ends_with(".keras") && std::ranges::count(recordings.files(), line) > 0;
  const std::string folder = hasWeights ? "keras/" + line : "keras/bare";
  if (hasWeights && !std::filesystem::exists(scratchPath(folder))) {
    writeScratch(folder + "/model.weights.h5",
                 asText(Folder::inArchive(recordings.open(line)).open("model.weights.h5")->bytes()));
  }
  writeScratch(folder + "/metadata.json", R"({"keras_version": "3.16.0"})");
  writeScratch(folder + "/config.json", input.substr(hasWeights ? line.size() : 0));
  ModelPtr model;
  if (refusals.attempt([&] { model = openModel(scratchPath(folder)); })) exerciseModel(model, refusals);
}

constexpr auto targets = std::to_array<Target>({
    {"tensorflow", Encoding::Protobuf, exerciseModelFile},
    {"onnx", Encoding::Protobuf, exerciseModelFile},
    {"tflite", Encoding::FlatBuffer, exerciseModelFile},
    {"ort", Encoding::FlatBuffer, exerciseModelFile},
    {"bundle", Encoding::Plain, exerciseModelFile},
    {"mslite", Encoding::FlatBuffer, exerciseModelFile},
    {"mindir", Encoding::Protobuf, exerciseModelFile},
    {"samediff", Encoding::FlatBuffer, exerciseModelFile},
    {"pt2", Encoding::Plain, exerciseProgram},
    {"gguf", Encoding::Plain, exerciseModelFile},
    {"keras", Encoding::Plain, exerciseModelFile},
    {"keras_config", Encoding::Plain, exerciseKerasConfig},
    {"safetensors", Encoding::Plain, exerciseModelFile},
    {"torch_save", Encoding::Plain, exerciseModelFile},
    {"checkpoint", Encoding::Protobuf, exerciseCheckpoint},
    {"weights", Encoding::Plain, exerciseWeights},
    {"npy", Encoding::Plain, exerciseNpy},
    {"overlay", Encoding::Plain, exerciseOverlay},
    {"catalog", Encoding::Plain, exerciseCatalog},
});

}  // namespace

bool Refusals::attempt(const std::function<void()>& step) {
  try {
    step();
    return true;
  } catch (const Error& error) {
    add(error);
    return false;
  }
}

void Refusals::add(const Error& error) {
  if (error.kind == ErrorKind::Internal) throw std::logic_error(error.what());
  add(error.what());
}

std::span<const Target> allTargets() { return targets; }

const Target& targetNamed(std::string_view name) {
  for (const Target& target : targets) {
    if (target.name == name) return target;
  }
  malformed("there is no fuzz target '{}'", name);
}

std::string scratchPath(const std::string& name) {
  static const test::ScratchFolder folder;
  return folder.path(name);
}

std::string writeScratch(const std::string& name, std::string_view content) {
  std::filesystem::create_directories(std::filesystem::path(scratchPath(name)).parent_path());
  test::overwrite(scratchPath(name), content);
  return scratchPath(name);
}

}  // namespace opscope::fuzz
