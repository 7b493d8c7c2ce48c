#include <algorithm>

#include "base/changed_files.h"
#include "base/data_files.h"
#include "base/files.h"
#include "base/text.h"
#include "base/zip_archive.h"
#include "formats/bundles.h"
#include "formats/catalogs.h"
#include "formats/foreign_files.h"
#include "formats/formats.h"
#include "formats/weights_in_folder.h"

namespace opscope {
namespace {

// A model's file, by its name in a folder.
struct FoundFile {
  Folder folder;
  std::string name;
  const Format* finder = nullptr;
  std::string bundled;  // The model that the user names in it, if it is a bundle.
};

bool hasExtensionOf(const Format& format, const std::string& path) {
  return std::ranges::count(format.extensions, lowerExtension(path)) > 0;
}

struct Candidates {
  std::vector<const Format*> formats;  // The likeliest first.
  bool isCertain = false;
};

Candidates candidatesFor(const MappedFile& file, const Format* finder) {
  if (finder != nullptr && finder->match(file) == FormatMatch::Certain) return {{finder}, true};
  std::vector<const Format*> formats;
  for (const Format& format : allFormats()) formats.push_back(&format);
  std::stable_partition(formats.begin(), formats.end(),
                        [&](const Format* format) { return hasExtensionOf(*format, file.path()); });
  Candidates candidates;
  for (const Format* format : formats) {
    const FormatMatch match = format->match(file);
    if (match == FormatMatch::Certain) return {{format}, true};
    if (match == FormatMatch::Possible) candidates.formats.push_back(format);
  }
  return candidates;
}

ModelPtr readAs(const Format& format, const FilePtr& file, const FoundFile& found, const std::string& path,
                const Task& task) {
  auto model = std::make_shared<Model>();
  model->path = path;
  model->formatId = format.id;
  model->file = file;
  if (format.hasGraph) model->catalog = Catalog::shipped(model->formatId);
  model->dataFiles = std::make_shared<DataFiles>(found.name, found.folder);
  format.read(*model, task);
  if (!found.bundled.empty()) {
    model->properties.emplace(model->properties.begin(), "model in the bundle", found.bundled);
  } else if (found.folder.isInArchive() && !hasExtensionOf(format, path))
    model->properties.emplace_back("File in the archive", file->path().substr(path.size() + 1));
  for (const std::string& problem : model->dataFiles->problems()) model->problems.push_back({problem});
  linkModel(*model);
  if (format.hasGraph) applyUserCatalog(*model);
  return model;
}

// `path` is the file on disk: the model's own, or its archive.
ModelPtr readFound(const FilePtr& file, const FoundFile& found, const std::string& path, const Task& task) {
  const Candidates candidates = candidatesFor(*file, found.finder);
  if (!candidates.isCertain) refuseByContent(*file);
  task.report("Reading");
  std::exception_ptr firstFailure;
  for (const Format* format : candidates.formats) {
    try {
      return readAs(*format, file, found, path, task);
    } catch (const Error&) {
      if (!firstFailure) firstFailure = std::current_exception();
    } catch (const std::bad_alloc&) {
      overLimit("there is not enough memory to open it");
    }
  }
  refuseByName(file->path());
  if (firstFailure) std::rethrow_exception(firstFailure);
  unsupported("it is not a {} model, nor weights from safetensors or torch.save, or it is damaged",
              formatTitles("or"));
}

// The file that a format finds in the folder, or else all that are named as models are.
std::vector<FoundFile> modelsIn(const Folder& folder) {
  for (const Format& format : allFormats()) {
    const std::string name = format.fileInFolder != nullptr ? format.fileInFolder(folder) : "";
    if (!name.empty()) return {{folder, name, &format}};
  }
  std::vector<FoundFile> models;
  for (const std::string& name : folder.files()) {
    const bool isPiece = std::ranges::any_of(allFormats(), [&](const Format& format) {
      return format.isPieceOfModel != nullptr && hasExtensionOf(format, name) &&
             format.isPieceOfModel(folder, name);
    });
    if (hasModelExtension(name) && !name.starts_with('.') && !isPiece) models.push_back({folder, name});
  }
  return models;
}

// These count only where there is no graph.
std::vector<FoundFile> weightsIn(const Folder& folder) {
  std::vector<FoundFile> files;
  for (const std::string& name : weightFilesIn(folder)) files.push_back({folder, name});
  return files;
}

std::optional<FoundFile> modelInArchive(const FilePtr& file) {
  std::optional<Folder> folder;
  try {
    folder = Folder::inArchive(file);
  } catch (const Error&) {
    return std::nullopt;  // The names in it may still tell what it was.
  }
  // Packing a folder puts everything below its name.
  constexpr int deepest = 8;
  std::vector<FoundFile> models = modelsIn(*folder);
  std::vector<FoundFile> weights = weightsIn(*folder);
  for (int depth = 0; depth < deepest && models.empty() && folder->folders().size() == 1; ++depth) {
    folder = folder->below(folder->folders()[0]);
    models = modelsIn(*folder);
    if (weights.empty()) weights = weightsIn(*folder);
  }
  if (models.empty()) models = weights;
  return models.size() == 1 ? std::optional(models[0]) : std::nullopt;
}

// A model's folder in the Hugging Face cache stands for its current snapshot.
Folder snapshotIn(const Folder& folder) {
  if (!folder.has("refs/main")) return folder;
  const FilePtr reference = folder.open("refs/main");
  const std::string wanted =
      reference->read(reference->bytes().first(std::min<size_t>(reference->size(), 40)));
  const Folder snapshots = folder.below("snapshots");
  return std::ranges::count(snapshots.folders(), wanted) > 0 ? snapshots.below(wanted) : folder;
}

FoundFile modelInFolder(const std::string& path) {
  const Folder folder = snapshotIn(Folder(path));
  std::vector<FoundFile> models = modelsIn(folder);
  if (models.empty()) refuseByName(path);
  if (models.empty()) models = weightsIn(folder);
  if (models.size() == 1) return models[0];
  if (models.empty()) malformed("the folder holds no model file, SavedModel, checkpoint or event file");
  std::vector<std::string> names;
  names.reserve(models.size());
  for (const FoundFile& model : models) names.push_back(model.name);
  malformed("the folder holds {} models; name one of them: {}", names.size(),
            printable(joined(names, ", "), 300));
}

FoundFile modelAt(const std::string& path) {
  std::error_code ignored;
  if (std::filesystem::is_directory(path, ignored)) return modelInFolder(path);
  for (size_t slash = path.find('/', 1); slash != std::string::npos; slash = path.find('/', slash + 1)) {
    if (std::filesystem::is_regular_file(path.substr(0, slash), ignored))
      return {Folder(""), path.substr(0, slash), nullptr, path.substr(slash + 1)};
  }
  const Folder folder = Folder::around(path);
  const std::string given = std::filesystem::path(path).filename();
  for (const Format& format : allFormats()) {
    const std::string name = format.fileForName != nullptr ? format.fileForName(folder, given) : "";
    if (!name.empty()) return {folder, name, &format};
  }
  return {Folder(""), path};
}

ModelPtr readBundled(const std::vector<BundledModel>& models, const std::string& path,
                     const std::string& wanted, const Task& task) {
  std::vector<std::string> paths;
  for (const BundledModel& model : models) {
    paths.push_back(path + "/" + model.name);
    if (model.name != wanted && !(wanted.empty() && models.size() == 1)) continue;
    task.report("Reading");
    return withContext(inQuotes(model.name), [&] {
      return readAs(formatById("tflite"), model.folder.openPart(model.file).file,
                    {model.folder, model.file, nullptr, model.name}, path, task);
    });
  }
  wrongUsage("the bundle holds {}; name one of these: {}",
             wanted.empty() ? fmt::format("{} models", models.size()) : "no such model",
             printable(joined(paths, ", "), 2000));
}

ModelPtr readFileOrArchive(const FilePtr& file, const FoundFile& found, const Task& task) {
  if (const std::vector<BundledModel> models = modelsInBundle(file); !models.empty())
    return readBundled(models, file->path(), found.bundled, task);
  if (!found.bundled.empty())
    malformed("{} is neither a folder nor a bundle of models", inQuotes(file->path()));
  const std::optional<FoundFile> entry = isZipArchive(*file) ? modelInArchive(file) : std::nullopt;
  if (!entry) return readFound(file, found, file->path(), task);
  const FilePtr content = entry->folder.open(entry->name);
  // Where the archive itself is the format's file, its entries mean nothing to the user.
  if (entry->finder != nullptr && hasExtensionOf(*entry->finder, file->path()))
    return readFound(content, *entry, file->path(), task);
  return withContext(inQuotes(entry->name), [&] { return readFound(content, *entry, file->path(), task); });
}

}  // namespace

bool hasModelExtension(const std::string& path) {
  return std::ranges::any_of(graphFormats(),
                             [&](const Format& format) { return hasExtensionOf(format, path); });
}

std::vector<std::string> modelsToChooseFrom(const std::string& path) {
  std::vector<std::string> names;
  try {
    const FilePtr file = MappedFile::open(path);
    walkMapping(*file, [&] {
      for (const BundledModel& model : modelsInBundle(file)) names.push_back(model.name);
    });
  } catch (const Error&) {
    return {};  // Opening it says why.
  }
  return names.size() > 1 ? names : std::vector<std::string>();
}

ModelPtr readModel(const FilePtr& file, const Task& task) {
  return readFileOrArchive(file, {Folder(""), file->path()}, task);
}

ModelPtr openModel(const std::string& path, const Task& task) {
  return withContext(printable(path), [&] {
    const FoundFile found = modelAt(path);
    const FilePtr file = MappedFile::open(found.folder.pathOf(found.name));
    ModelPtr model;
    walkMapping(*file, [&] { model = readFileOrArchive(file, found, task); });
    return model;
  });
}

}  // namespace opscope
