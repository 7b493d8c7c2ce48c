#include "formats/catalogs.h"

#include <algorithm>
#include <filesystem>
#include <mutex>
#include <set>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "formats/formats.h"
#include "formats/lowering/rule_table.h"

namespace opscope {
namespace {

struct GivenFiles {
  std::mutex mutex;
  std::vector<std::pair<std::string, Catalog>> catalogs;  // With the format that each is for.
};

GivenFiles& givenFiles() {
  static GivenFiles files;
  return files;
}

std::vector<std::string> catalogFilesIn(const std::string& folder) {
  std::vector<std::string> paths;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(folder, ignored)) {
    const std::string extension = lowerExtension(entry.path());
    if ((extension == ".json" || extension == ".pbtxt") && entry.is_regular_file(ignored)) {
      paths.push_back(entry.path());
    }
  }
  std::sort(paths.begin(), paths.end());
  return paths;
}

void replaceUnlessEmpty(std::string& text, const std::string& other) {
  if (!other.empty()) text = other;
}

// Rules check a node against the count and kind of its op's arguments, so an op that runs keeps those.
void overrideArguments(std::vector<ArgumentSchema>& own, const std::vector<ArgumentSchema>& given,
                       bool runs) {
  if (!runs && !given.empty()) own = given;
  for (size_t i = 0; i < std::min(own.size(), given.size()); ++i) {
    replaceUnlessEmpty(own[i].name, given[i].name);
    replaceUnlessEmpty(own[i].description, given[i].description);
  }
}

void overrideOp(OpSchema& own, const OpSchema& given, bool runs) {
  replaceUnlessEmpty(own.category, given.category);
  replaceUnlessEmpty(own.description, given.description);
  overrideArguments(own.inputs, given.inputs, runs);
  overrideArguments(own.outputs, given.outputs, runs);
  for (AttributeSchema& attribute : own.attributes) {
    if (const AttributeSchema* other = given.attribute(attribute.name)) {
      replaceUnlessEmpty(attribute.description, other->description);
    }
  }
  for (const AttributeSchema& attribute : given.attributes) {
    if (!runs && own.attribute(attribute.name) == nullptr) {
      own.attributes.push_back(
          {attribute.name, attribute.type, attribute.description, {}, attribute.visible});
    }
  }
}

// Lays files over a format's own ops, which keep their positions.
class Overlay {
 public:
  explicit Overlay(const std::string& formatId) : formatId_(formatId), shipped_(Catalog::shipped(formatId)) {}

  bool covers(const std::string& fileFormat) const { return fileFormat.empty() || fileFormat == formatId_; }

  void add(const Catalog& file) {
    if (ops_.empty()) {
      for (const OpSchema& op : shipped_->ops()) append(op);
    }
    // Oldest first, so that each version of an op ends up with the newest entry that is not newer than it.
    std::vector<OpSchema> entries = file.ops();
    std::stable_sort(entries.begin(), entries.end(),
                     [](const auto& a, const auto& b) { return a.version < b.version; });
    std::set<size_t> touched;
    for (const OpSchema& entry : entries) {
      for (const size_t index : targetsOf(entry)) {
        OpSchema& op = ops_[index];
        if (touched.insert(index).second || entry.version <= op.version || op.version == 0) {
          overrideOp(op, entry, formatById(formatId_).rules().find(op.domain, op.name) != nullptr);
        }
      }
    }
  }

  std::shared_ptr<const Catalog> finish() {
    return ops_.empty() ? shipped_ : std::make_shared<const Catalog>(std::move(ops_));
  }

 private:
  size_t append(OpSchema op) {
    byName_[comparableOpName(op.name)].push_back(ops_.size());
    ops_.push_back(std::move(op));
    return ops_.size() - 1;
  }

  // Netron spells some formats' ops its own way, so an entry that matches none exactly may match loosely.
  std::vector<size_t> targetsOf(const OpSchema& entry) {
    std::vector<size_t> exact;
    std::vector<size_t> loose;
    for (const size_t index : byName_[comparableOpName(entry.name)]) {
      const OpSchema& op = ops_[index];
      if (op.name == entry.name && op.domain == entry.domain) exact.push_back(index);
      const bool isShipped = index < shipped_->ops().size();
      if (isShipped && (op.domain == entry.domain || entry.domain.empty())) loose.push_back(index);
    }
    if (!exact.empty()) return exact;
    if (!loose.empty()) return loose;
    return {append({.name = entry.name, .domain = entry.domain})};
  }

  std::string formatId_;
  std::shared_ptr<const Catalog> shipped_;
  std::vector<OpSchema> ops_;  // Empty until a file is added.
  std::map<std::string, std::vector<size_t>> byName_;
};

// For a node whose op does not ship. An entry without a module stands for that name in any domain.
const OpSchema* addedOp(const Catalog& catalog, size_t shippedCount, const Node& node) {
  for (const std::string& domain : {node.domain, std::string()}) {
    const OpSchema* op = catalog.find(node.op, domain);
    if (op != nullptr && op >= catalog.ops().data() + shippedCount) return op;
  }
  return nullptr;
}

}  // namespace

Catalog readCatalogFile(const std::string& path) {
  const FilePtr file = withContext(path, [&] { return MappedFile::open(path); });
  for (const Format& format : allFormats()) {
    if (format.readOpList == nullptr) continue;
    if (std::optional<Catalog> ops = withContext(path, [&] { return format.readOpList(*file); }))
      return std::move(*ops);
  }
  return Catalog::fromFile(path);
}

std::string formatOfCatalogFile(const std::string& path) {
  const std::string name = lowerCase(std::filesystem::path(path).filename().string());
  const std::string word = name.substr(0, name.find_first_of("-_. "));
  for (const Format& format : graphFormats()) {
    if (!word.empty() && (word == format.id || word == format.nickname)) return std::string(format.id);
  }
  return "";
}

void useCatalogFiles(const std::vector<std::string>& paths) {
  std::vector<std::pair<std::string, Catalog>> catalogs;
  catalogs.reserve(paths.size());
  for (const std::string& path : paths)
    catalogs.emplace_back(formatOfCatalogFile(path), readCatalogFile(path));
  const std::lock_guard lock(givenFiles().mutex);
  givenFiles().catalogs = std::move(catalogs);
}

UserCatalog catalogForUsers(const std::string& formatId) {
  if (!formatById(formatId).hasGraph) wrongUsage("{} files hold only weights, and have no ops", formatId);
  Overlay overlay(formatId);
  UserCatalog result;
  for (const std::string& folder : {configFolder(), configFolder() + "/metadata"}) {
    for (const std::string& path : catalogFilesIn(folder)) {
      try {
        if (overlay.covers(formatOfCatalogFile(path))) overlay.add(readCatalogFile(path));
      } catch (const Error& error) {
        result.faults.push_back(fmt::format("op metadata was left out: {}", error.what()));
      }
    }
  }
  const std::lock_guard lock(givenFiles().mutex);
  for (const auto& [fileFormat, file] : givenFiles().catalogs) {
    if (overlay.covers(fileFormat)) overlay.add(file);
  }
  result.catalog = overlay.finish();
  return result;
}

void applyUserCatalog(Model& model) {
  const UserCatalog user = catalogForUsers(model.formatId);
  for (const std::string& fault : user.faults) model.problems.push_back({fault});
  if (user.catalog == model.catalog) return;
  const std::vector<OpSchema>& shipped = model.catalog->ops();
  const RuleTable& rules = formatById(model.formatId).rules();
  for (Graph& graph : model.graphs) {
    for (Node& node : graph.nodes) {
      if (node.schema != nullptr) {
        node.schema = &user.catalog->ops().at(node.schema - shipped.data());
      } else if (rules.find(node.domain, node.op) == nullptr) {
        node.schema = addedOp(*user.catalog, shipped.size(), node);
      }
    }
  }
  model.catalog = user.catalog;
}

std::string comparableOpName(std::string_view name) {
  std::string comparable = lowerCase(name);
  std::erase(comparable, '_');
  return comparable;
}

std::vector<std::string> opsWithoutCounterpart(const Model& model, const Catalog& target) {
  std::set<std::string> known;
  for (const OpSchema& op : target.ops()) known.insert(comparableOpName(op.name));
  std::set<std::string> missing;
  for (const Graph& graph : model.graphs) {
    for (const Node& node : graph.nodes) {
      if (!known.contains(comparableOpName(node.op))) missing.insert(node.op);
    }
  }
  return {missing.begin(), missing.end()};
}

}  // namespace opscope
