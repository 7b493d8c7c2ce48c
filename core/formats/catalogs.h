#pragma once

#include <memory>
#include <string>
#include <vector>

#include "model/catalog.h"
#include "model/model.h"

// The op catalogues as users see them: what ships with opscope, under what the user's own metadata files say.
// Those files add ops, and give categories, argument names and descriptions. They never decide a number.
namespace opscope {

// A Netron-style metadata file, or a list of ops in a format's own form. Errors name the path.
Catalog readCatalogFile(const std::string& path);

// The id of the format that a metadata file's name starts with: "tensorflow" for tf-metadata.json. Empty for
// a file that holds for every format.
std::string formatOfCatalogFile(const std::string& path);

// Has all later calls use these files too, after those in the configuration folder. Throws if one is bad.
void useCatalogFiles(const std::vector<std::string>& paths);

struct UserCatalog {
  std::shared_ptr<const Catalog> catalog;
  std::vector<std::string> faults;  // Of files in the configuration folder that were left out.
};
UserCatalog catalogForUsers(const std::string& formatId);

// Gives a model that has been read and linked the user's catalogue. Faults become problems.
void applyUserCatalog(Model& model);

// What tells ops apart across formats: "CONV_2D" and "Conv2D" give the same.
std::string comparableOpName(std::string_view name);

// The model's op types that the target has no op of that name for, sorted.
std::vector<std::string> opsWithoutCounterpart(const Model& model, const Catalog& target);

}  // namespace opscope
