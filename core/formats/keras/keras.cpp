#include "formats/keras/keras.h"

#include "base/data_files.h"
#include "base/text.h"
#include "formats/keras/graph_builder.h"
#include "formats/keras/rules/rules.h"
#include "formats/keras/stored_weights.h"
#include "formats/keras/vocabulary.h"

namespace opscope {
namespace keras {
namespace {

const std::string configEntry = "config.json";
const std::string metadataEntry = "metadata.json";
const std::string weightsEntry = "model.weights.h5";

bool isKerasMetadata(const MappedFile& file) {
  return file.hasBytesAt(0, "{") &&
         asText(file.bytes()).substr(0, 256).find("\"keras_version\"") != std::string::npos;
}

// Other kinds of models have a config.json too.
std::string fileInFolder(const Folder& folder) {
  if (!folder.has(configEntry) || !folder.has(metadataEntry)) return "";
  if (folder.has(weightsEntry)) return metadataEntry;
  try {
    const FilePart metadata = folder.openPart(metadataEntry);
    const std::string start =
        metadata.file->read(metadata.bytes.first(std::min<size_t>(metadata.bytes.size(), 256)));
    return isKerasMetadata(*MappedFile::inMemory(metadataEntry, start)) ? metadataEntry : "";
  } catch (const Error&) {
    return "";
  }
}

// The names that save_weights and the transformers library give to weights without a model.
bool isPieceOfModel(const Folder& /*folder*/, const std::string& name) {
  return name.ends_with(".weights.h5") || (name.starts_with("tf_model") && name.ends_with(".h5"));
}

FormatMatch match(const MappedFile& file) {
  const bool isMarker =
      std::filesystem::path(file.path()).filename() == metadataEntry && isKerasMetadata(file);
  return isMarker || file.hasBytesAt(0, hdf5Signature) ? FormatMatch::Certain : FormatMatch::No;
}

void readArchive(Model& model, const Task& task) {
  model.formatName = "Keras";
  const Folder& folder = model.dataFiles->folder();
  const Json metadata = parseConfig(asText(model.file->bytes()));
  setRelease(model, textField(metadata, "keras_version"));
  if (metadata.contains("date_saved"))
    model.properties.emplace_back("Saved", textField(metadata, "date_saved"));
  const Json config = parseConfig(asText(folder.open(configEntry)->bytes()));
  Layer root = readLayer(config, *model.catalog);
  if (folder.has(weightsEntry)) {
    const FilePart weights = model.dataFiles->add(weightsEntry, 0)->open();
    takeArchivedWeights(root, withContext(inQuotes(weightsEntry), [&] { return readHdf5(weights, task); }),
                        releaseOf(model));
    takeVocabularies(root, folder);
  } else {
    model.problems.push_back(
        {"it has no model.weights.h5; opscope does not read weights in shards or as .npz"});
  }
  buildGraphs(root, model, task);
}

void readSingleFile(Model& model, const Task& task) {
  model.formatName = "Keras HDF5";
  const Hdf5Objects objects = readHdf5({model.file, model.file->bytes()}, task);
  const Hdf5Object& top = objects.at(".");
  if (top.text("model_config").empty()) {
    if (top.texts.contains("layer_names") || objects.contains("vars") || objects.contains("layers"))
      unsupported("it holds a Keras model's weights without its layers; save the model with model.save");
    unsupported("it is an HDF5 file that holds no Keras model");
  }
  const auto weights = objects.find("model_weights");
  const bool topKnows = top.texts.contains("keras_version") || weights == objects.end();
  setRelease(model, (topKnows ? top : weights->second).text("keras_version"));
  const Json config = parseConfig(top.text("model_config"));
  Layer root = readLayer(config, *model.catalog);
  takeListedWeights(root, objects, releaseOf(model));
  buildGraphs(root, model, task);
}

void read(Model& model, const Task& task) {
  try {
    (model.file->hasBytesAt(0, hdf5Signature) ? readSingleFile : readArchive)(model, task);
  } catch (const Json::exception& error) {
    malformed("its configuration is damaged: {}", printable(error.what(), 200));
  }
}

}  // namespace
}  // namespace keras

Format kerasFormat() {
  return {.id = "keras",
          .title = "Keras",
          .extensions = {".keras", ".h5", ".hdf5"},
          .match = keras::match,
          .read = keras::read,
          .rules = keras::rules,
          .fileInFolder = keras::fileInFolder,
          .isPieceOfModel = keras::isPieceOfModel};
}

}  // namespace opscope
