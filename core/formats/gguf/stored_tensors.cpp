#include "formats/gguf/stored_tensors.h"

#include <algorithm>
#include <set>

#include "base/changed_files.h"
#include "base/data_files.h"
#include "base/text.h"
#include "formats/gguf/block_types.h"
#include "formats/weight_files/weight_file.h"

namespace opscope::gguf {
namespace {

using FileOpener = std::function<FilePart()>;

// 0 for an unknown type.
int64_t bytesOf(const TensorEntry& entry) {
  // A size of 0 must not hide an overflow of the others.
  Ints sizes = entry.shape;
  std::erase(sizes, 0);
  sizes.push_back(8);
  product(sizes);
  const int64_t elements = product(entry.shape);
  const BlockCodec* codec = blockType(entry.type);
  if (codec == nullptr) return elements * static_cast<int64_t>(elementSize(plainType(entry.type)));
  if (entry.shape.empty() || entry.shape.back() % codec->elements != 0)
    malformed("the rows of {}{} are not whole blocks of {}", codec->name, toString(entry.shape),
              codec->elements);
  return elements / codec->elements * codec->bytes;
}

class TensorCollector {
 public:
  explicit TensorCollector(Model& model) : model_(model) {}

  void addFile(const Header& header, const std::string& name, uint64_t fileSize, const FileOpener& open) {
    std::vector<TensorEntry> entries = header.tensors;
    std::ranges::stable_sort(entries, {}, &TensorEntry::offset);
    uint64_t end = 0;
    for (const TensorEntry& entry : entries) {
      const uint64_t start = header.dataStart + entry.offset;
      const uint64_t length = withContext(inQuotes(entry.name), [&] { return bytesOf(entry); });
      if (length > 0 && start < end) malformed("{} overlaps another tensor", inQuotes(entry.name));
      if (!names_.insert(entry.name).second)
        malformed("there are two tensors named {}", inQuotes(entry.name));
      if (length > 0) end = start + length;
      const std::string fault = header.dialect.isBigEndian ? "big-endian tensors are not implemented"
                                : length > 0 && end > fileSize
                                    ? "the file is cut short before this tensor's end"
                                    : "";
      add(entry, fault, length, [open, start, length] {
        const FilePart whole = open();
        return FilePart{whole.file, whole.slice(length > 0 ? start : 0, length)};
      });
    }
    checkWeightCount(result_.all.size());
    if (end > fileSize) {
      model_.problems.push_back(
          {fmt::format("{} is cut short: its tensors end at byte {}, and it has {}", name, end, fileSize)});
    }
  }

  void addParts(const Header& first, const Task& task) {
    const int64_t count = first.integer("split.count").value_or(1),
                  own = first.integer("split.no").value_or(0);
    if (count <= 1) return;
    if (count > UINT16_MAX || own < 0 || own >= count)
      malformed("it is part {} of {}, counted from 0", own, count);
    const std::optional<PartName> name = PartName::parse(model_.dataFiles->modelName());
    if (own != 0 || !name || name->number != 1 || name->count != count) {
      return addLoss("other parts",
                     fmt::format("it is part {} of {}, and the parts are found from the first, which must be "
                                 "named NAME-00001-of-{:05}.gguf",
                                 own + 1, count, count),
                     true);
    }
    bool isWhole = true;
    for (int64_t part = 1; part < count; ++part) {
      task.throwIfCancelled();
      isWhole = addPart(name->ofPart(part + 1), part, count) && isWhole;
    }
    const std::optional<int64_t> expected = first.integer("split.tensors.count");
    if (isWhole && expected && *expected != std::ssize(result_.all))
      addLoss("other parts",
              fmt::format("its parts hold {} tensors, but should hold {}", result_.all.size(), *expected),
              true);
    model_.formatName += fmt::format(", in {} parts", count);
  }

  StoredTensors finish() {
    for (const auto& [type, count] : typeCounts_)
      result_.types += fmt::format("{}{}: {}", result_.types.empty() ? "" : ", ", type, count);
    return std::move(result_);
  }

 private:
  void add(const TensorEntry& entry, std::string fault, uint64_t length, const FileOpener& open) {
    const BlockCodec* codec = blockType(entry.type);
    const DType dtype = codec != nullptr ? DType::UInt8 : plainType(entry.type);
    const bool isKnown = dtype != DType::Unknown;
    const std::string type = isKnown ? std::string(codec != nullptr ? codec->name : dtypeName(dtype))
                                     : fmt::format("number {}", entry.type);
    ++typeCounts_[type];
    if (!isKnown || (codec != nullptr && codec->decode == nullptr))
      fault = fmt::format("the block type {} is not implemented", type);
    const Ints shape = codec != nullptr ? Ints{static_cast<int64_t>(length)} : entry.shape;
    const Weight stored =
        fault.empty() ? Weight::inFile(dtype, shape, open) : unreadableWeight(dtype, shape, fault);
    result_.all.emplace_back(entry.name,
                             codec != nullptr ? Weight::inBlocks(*codec, entry.shape, stored) : stored);
    if (!fault.empty() && result_.firstUnreadable.empty())
      result_.firstUnreadable = fmt::format("{}: {}", inQuotes(entry.name), fault);
  }

  bool addPart(const std::string& name, int64_t part, int64_t count) {
    const std::shared_ptr<const DataFile> file = model_.dataFiles->add(name, 0);
    std::optional<FilePart> content;
    try {
      content = file->open();
      withContext(inQuotes(name), [&] {
        Header header;
        walkMapping(*content->file, [&] { header = readHeader(content->bytes); });
        if (header.integer("split.no") != part || header.integer("split.count") != count)
          malformed("it is not part {} of {}", part + 1, count);
        addFile(header, inQuotes(name), content->bytes.size(), [file] { return file->open(); });
      });
      return true;
    } catch (const Error& error) {
      if (error.kind == ErrorKind::Limit) throw;
      // The model's DataFiles tell of a file that does not open.
      addLoss(fmt::format("part {}", part + 1), error.what(), content.has_value());
      return false;
    }
  }

  // One tensor stands for those whose names are lost, so that nothing passes for the whole model.
  void addLoss(const std::string& what, const std::string& cause, bool isProblem) {
    result_.all.emplace_back(fmt::format("(the tensors of {})", what),
                             unreadableWeight(DType::Unknown, {}, cause));
    if (result_.firstUnreadable.empty()) result_.firstUnreadable = cause;
    if (isProblem) model_.problems.push_back({cause});
  }

  Model& model_;
  StoredTensors result_;
  std::set<std::string> names_;
  std::map<std::string, int64_t> typeCounts_;
};

}  // namespace

StoredTensors readTensors(Model& model, const Header& header, const Task& task) {
  TensorCollector collector(model);
  collector.addFile(header, "the file", model.file->size(), [file = model.file] {
    return FilePart{file, file->bytes()};
  });
  collector.addParts(header, task);
  return collector.finish();
}

std::optional<PartName> PartName::parse(std::string_view name) {
  constexpr std::string_view pattern = "-#####-of-#####.gguf";
  if (name.size() < pattern.size()) return std::nullopt;
  const std::string tail(name.substr(name.size() - pattern.size()));
  const auto fits = [](char wanted, char given) {
    return wanted == '#' ? given >= '0' && given <= '9' : given == wanted;
  };
  if (!std::ranges::equal(pattern, tail, fits)) return std::nullopt;
  return PartName{std::string(name.substr(0, name.size() - pattern.size())), std::stoi(tail.substr(1)),
                  std::stoi(tail.substr(10))};
}

std::string PartName::ofPart(int64_t part) const {
  return fmt::format("{}-{:05}-of-{:05}.gguf", stem, part, count);
}

}  // namespace opscope::gguf
