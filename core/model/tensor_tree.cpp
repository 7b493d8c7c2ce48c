#include "model/tensor_tree.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <unordered_map>
#include <unordered_set>

#include "tensor/block_codec.h"

namespace opscope {
namespace {

constexpr std::string_view nameSeparators = "./";
constexpr int deepestBranch = 32;

std::string_view takeDigits(std::string_view& text) {
  std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
  text.remove_prefix(digits.size());
  digits.remove_prefix(std::min(digits.find_first_not_of('0'), digits.size()));
  return digits;
}

std::strong_ordering compareParts(std::string_view a, std::string_view b) {
  const std::strong_ordering asText = a <=> b;
  const auto startsWithDigit = [](std::string_view text) { return text[0] >= '0' && text[0] <= '9'; };
  while (asText != 0 && !a.empty() && !b.empty()) {
    if (startsWithDigit(a) && startsWithDigit(b)) {
      const std::string_view x = takeDigits(a), y = takeDigits(b);
      if (x != y) return x.size() != y.size() ? x.size() <=> y.size() : x <=> y;
    } else if (a[0] != b[0]) {
      return a.substr(0, 1) <=> b.substr(0, 1);
    } else {
      a.remove_prefix(1);
      b.remove_prefix(1);
    }
  }
  return a.empty() != b.empty() ? a.size() <=> b.size() : asText;
}

size_t endOfPart(std::string_view name, size_t start) {
  return std::find_if(
             name.begin() + start, name.end(),
             [](char letter) { return letter == nameSeparators[0] || letter == nameSeparators[1]; }) -
         name.begin();
}

// Whether both names go on below the same part, which starts at `start`.
bool shareBranch(std::string_view a, std::string_view b, size_t start) {
  const size_t end = endOfPart(a, start);
  return end < a.size() && end < b.size() && endOfPart(b, start) == end &&
         a.substr(start, end - start) == b.substr(start, end - start);
}

class TreeGrower {
 public:
  TreeGrower(const Graph& graph, TensorTree& tree) : values_(graph.values), tree_(tree) {}

  // The names in the branch are alike before `start`.
  void grow(int32_t id, size_t start, int depth) {
    const ValueId end = tree_.branches[id].last;
    std::string structure;
    for (ValueId first = tree_.branches[id].first, last = 0; first < end; first = last) {
      const std::string_view name = values_[first].name;
      last = first + 1;
      while (depth < deepestBranch && last < end && shareBranch(name, values_[last].name, start)) ++last;
      size_t length = last - first == 1 ? name.size() : endOfPart(name, start);
      while (length < name.size() && shareBranch(name, values_[last - 1].name, length + 1))
        length = endOfPart(name, length + 1);
      const auto child = static_cast<int32_t>(tree_.branches.size());
      const auto row = static_cast<int32_t>(tree_.branches[id].children.size());
      tree_.branches.push_back(
          {name.substr(0, length), name.substr(start, length - start), id, row, {}, first, last});
      tree_.branches[id].children.push_back(child);
      last - first == 1 ? finishTensor(child) : grow(child, length + 1, depth + 1);
      structure += fmt::format("{}\n{}\n", tree_.branches[child].label, tree_.branches[child].structure);
    }
    finish(id, structure);
  }

 private:
  void finishTensor(int32_t id) {
    const ValueId value = tree_.branches[id].first;
    tree_.branchOfValue[value] = id;
    finish(id, describeType(*values_[value].weight));
  }

  void finish(int32_t id, const std::string& structure) {
    TensorTree::Branch& branch = tree_.branches[id];
    branch.structure = std::hash<std::string>()(structure);
    std::unordered_set<ValueId> tiedOutside;
    for (ValueId value = branch.first; value < branch.last; ++value) {
      const ValueId tied = tree_.tiedTo[value];
      if (tied != noId && (tied >= branch.first || !tiedOutside.insert(tied).second)) continue;
      const Weight& weight = *values_[value].weight;
      if (weight.dtype() == DType::Unknown) continue;
      branch.elements += static_cast<double>(weight.size());
      branch.bytes += weight.storedBytes();
    }
  }

  const std::vector<ValueInfo>& values_;
  TensorTree& tree_;
};

std::optional<uint32_t> numberOfBranch(const TensorTree::Branch& branch) {
  uint32_t number = 0;
  const char* end = branch.label.data() + branch.label.size();
  const auto [stop, error] = std::from_chars(branch.label.data(), end, number);
  return error == std::errc() && stop == end ? std::optional(number) : std::nullopt;
}

}  // namespace

bool namePrecedes(std::string_view a, std::string_view b) {
  for (size_t start = 0; start <= a.size() && start <= b.size();) {
    const size_t end = endOfPart(a, start);
    const auto order =
        compareParts(a.substr(start, end - start), b.substr(start, endOfPart(b, start) - start));
    if (order != 0) return order < 0;
    start = end + 1;
    if ((start > a.size()) != (start > b.size())) return start > a.size();
  }
  return a < b;
}

TensorTree::TensorTree(const Graph& graph) : branchOfValue(graph.values.size()) {
  std::unordered_map<const void*, ValueId> firstUses;
  tiedTo.reserve(graph.values.size());
  for (ValueId value = 0; value < std::ssize(graph.values); ++value) {
    const auto [use, isFirst] = firstUses.try_emplace(graph.values[value].weight->identity(), value);
    tiedTo.push_back(isFirst ? noId : use->second);
  }
  branches.push_back({.last = static_cast<ValueId>(graph.values.size())});
  TreeGrower(graph, *this).grow(0, 0, 0);
}

std::vector<TensorTree::Run> TensorTree::childrenOf(int32_t branch, bool foldsRepeats) const {
  std::vector<Run> runs;
  for (const int32_t child : branches[branch].children) {
    if (foldsRepeats && !runs.empty()) {
      const Branch& first = branches[runs.back().branch];
      const std::optional<uint32_t> from = numberOfBranch(first);
      if (from && numberOfBranch(branches[child]) == *from + runs.back().count &&
          first.structure == branches[child].structure) {
        ++runs.back().count;
        runs.back().label = fmt::format("{} to {}", first.label, branches[child].label);
        continue;
      }
    }
    runs.push_back({child, 1, std::string(branches[child].label)});
  }
  return runs;
}

std::string describeType(const Weight& weight) {
  if (const BlockCodec* codec = weight.codec())
    return fmt::format("{}{}", codec->name, toString(weight.shape()));
  return weight.dtype() == DType::Unknown && weight.shape().empty() ? "?" : weight.type().toString();
}

}  // namespace opscope
