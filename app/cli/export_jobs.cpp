#include "cli/export_jobs.h"

#include <algorithm>
#include <filesystem>
#include <map>

#include "base/error.h"
#include "base/files.h"
#include "base/folder.h"
#include "base/output_file.h"
#include "base/text.h"
#include "formats/formats.h"
#include "formats/weights_in_folder.h"

namespace opscope::cli {
namespace {

namespace fs = std::filesystem;

constexpr size_t longestName = 200;  // In bytes, which leaves room for a number and an extension.

struct Source {
  fs::path path;
  std::string name;  // For its picture.
};

bool isFolder(const fs::path& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored);
}

fs::path resolved(const fs::path& path) {
  std::error_code ignored;
  return fs::weakly_canonical(fs::absolute(path, ignored), ignored);
}

bool isPiece(const fs::path& path) {
  return std::ranges::any_of(allFormats(), [&](const Format& format) {
    return format.isPieceOfModel != nullptr &&
           format.isPieceOfModel(Folder(path.parent_path()), path.filename());
  });
}

bool isModelFile(const fs::path& path) { return hasModelExtension(path) && !isPiece(path); }

// Whether it stands for a model that none of its files does alone.
bool isModelFolder(const fs::path& folder) {
  for (const Format& format : allFormats()) {
    const fs::path file = format.fileInFolder != nullptr ? format.fileInFolder(Folder(folder)) : "";
    if (!file.empty() && !file.has_parent_path()) return !isModelFile(folder / file);
  }
  return false;
}

// A model in a subfolder is named after its way there. Links to folders are not followed: they may loop.
void addFolder(const fs::path& folder, const std::string& prefix, std::vector<Source>& sources,
               std::vector<std::string>& faults) {
  std::error_code error;
  std::vector<fs::directory_entry> entries(fs::directory_iterator(folder, error), fs::directory_iterator());
  if (error) {
    faults.push_back(folder.string() + ": " + error.message());
    return;
  }
  if (isModelFolder(folder)) {
    sources.push_back({folder, prefix.empty() ? resolved(folder).filename().string()
                                              : prefix.substr(0, prefix.size() - 1)});
  }
  std::sort(entries.begin(), entries.end());
  for (const fs::directory_entry& entry : entries) {
    const fs::path& path = entry.path();
    if (path.filename().string().starts_with('.')) continue;
    if (isFolder(path)) {
      if (!entry.is_symlink(error) && !isPiece(path))
        addFolder(path, prefix + path.filename().string() + "-", sources, faults);
    } else if (isModelFile(path)) {
      sources.push_back({path, prefix + path.stem().string()});
    }
  }
}

std::vector<Source> sourcesOf(const std::vector<std::string>& inputs, std::vector<std::string>& faults) {
  std::vector<Source> sources;
  for (const std::string& input : inputs) {
    const size_t before = sources.size() + faults.size();
    if (isFolder(input)) {
      addFolder(input, "", sources, faults);
      // Weights lie beside many a model, so they are drawn only where there is nothing else.
      if (sources.size() + faults.size() == before) {
        for (const fs::path name : weightFilesIn(Folder(input)))
          sources.push_back({input / name, name.stem()});
      }
    } else {
      sources.push_back({input, fs::path(input).stem()});
    }
    if (sources.size() + faults.size() == before) faults.push_back(input + ": the folder holds no models");
  }
  return sources;
}

// Names that clash, if only in case, take in their folder's name or their extension, and failing that a
// number.
void makeNamesUnique(std::vector<Source>& sources) {
  std::map<std::string, std::vector<Source*>> byName;
  for (Source& source : sources) byName[lowerCase(source.name)].push_back(&source);
  for (const auto& [name, clashing] : byName) {
    const auto folderOf = [](const Source* source) {
      return fs::absolute(source->path).lexically_normal().parent_path();
    };
    const fs::path first = folderOf(clashing.front());
    const bool oneFolder = std::all_of(clashing.begin(), clashing.end(),
                                       [&](const Source* source) { return folderOf(source) == first; });
    for (size_t i = 0; clashing.size() > 1 && i < clashing.size(); ++i) {
      Source& source = *clashing[i];
      source.name = oneFolder ? source.name + source.path.extension().string()
                              : folderOf(&source).filename().string() + "-" + source.name;
    }
  }
  std::map<std::string, int> uses;
  for (Source& source : sources) {
    source.name.erase(0, source.name.size() - std::min(source.name.size(), longestName));
    for (int use = ++uses[lowerCase(source.name)]; use > 1; use = ++uses[lowerCase(source.name)])
      source.name += "-" + std::to_string(use);
  }
}

ExportJobs intoFolder(const std::vector<std::string>& inputs, const std::string& folder,
                      const std::string& format) {
  ExportJobs plan = {format};
  std::vector<Source> sources = sourcesOf(inputs, plan.faults);
  makeNamesUnique(sources);
  for (const Source& source : sources)
    plan.jobs.push_back({source.path, fs::path(folder) / (source.name + "." + format)});
  std::error_code error;
  if (!sources.empty()) fs::create_directories(folder, error);
  if (error) throw Error(ErrorKind::System, folder + ": cannot make the folder: " + error.message());
  return plan;
}

}  // namespace

const std::vector<std::string>& exportFormats() {
  static const std::vector<std::string> formats = {"svg", "png", "pdf", "dot", "json"};
  return formats;
}

ExportJobs planExport(const std::vector<std::string>& inputs, const std::string& output,
                      const std::string& format) {
  const std::string extension = lowerExtension(output);
  const std::string named = extension.substr(std::min<size_t>(extension.size(), 1));
  const bool toFile =
      !isFolder(output) && std::count(exportFormats().begin(), exportFormats().end(), named) > 0;
  if (toFile && !format.empty() && format != named)
    wrongUsage("--format {} does not agree with {}", format, inQuotes(output));
  if (toFile && inputs.size() > 1)
    wrongUsage("{} models need a folder to go to, not the one file {}", inputs.size(), inQuotes(output));
  if (!toFile && format.empty() && !isFolder(output) && !output.ends_with('/')) {
    wrongUsage("{} must end in .svg, .png, .pdf, .dot or .json; for a folder, give --format",
               inQuotes(output));
  }
  ExportJobs plan = toFile ? ExportJobs{named} : intoFolder(inputs, output, format.empty() ? "svg" : format);
  if (toFile) plan.jobs.push_back({inputs.front(), output});
  // One model's picture may be ready before another model has been opened.
  for (const ExportJob& job : plan.jobs) protectFile(job.model);
  return plan;
}

}  // namespace opscope::cli
