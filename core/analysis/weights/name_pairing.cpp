#include "analysis/weights/name_pairing.h"

#include <algorithm>
#include <map>
#include <unordered_map>

#include "base/error.h"
#include "base/text.h"
#include "formats/formats.h"
#include "model/parameters.h"

namespace opscope {
namespace {

constexpr int longestPrefix = 4;  // In parts, as in "state_dict.base_model.model.module.".
constexpr size_t mostPrefixes = 24;

// PyTorch puts these at any level, where a module is compiled or sharded.
std::string withoutWrappers(std::string name) {
  for (const std::string_view wrapper :
       {"._orig_mod.", "._fsdp_wrapped_module.", "._checkpoint_wrapped_module."}) {
    if (name.find(wrapper) == std::string::npos) continue;
    std::string shorter;
    std::string_view rest = name;
    for (size_t at = 0; (at = rest.find(wrapper)) != std::string_view::npos;
         rest.remove_prefix(at + wrapper.size() - 1))
      shorter += rest.substr(0, at);
    name = shorter.append(rest);
  }
  return name;
}

const std::string& stateNameOf(const ValueInfo& value) {
  return value.stateName.empty() ? value.name : value.stateName;
}

struct Prefix {
  std::string text;
  size_t tensors = 0;
};

struct NamedSide {
  explicit NamedSide(const Model& model) : values(model.graphs[0].values), isGraph(hasGraph(model)) {
    for (ValueId value = 0; value < std::ssize(values); ++value) {
      if (!values[value].weight || values[value].name.empty()) continue;
      stored.push_back(value);
      names.push_back(withoutWrappers(stateNameOf(values[value])));
      if (positions.contains(names.back())) names.back() = stateNameOf(values[value]);
      positions.try_emplace(names.back(), names.size() - 1);
    }
  }

  // The empty one, then those that most tensors have.
  std::vector<Prefix> prefixes() const {
    std::map<std::string_view, size_t> counts = {{"", names.size()}};
    for (const std::string_view name : names) {
      size_t end = 0;
      for (int part = 0; part < longestPrefix && (end = name.find('.', end)) != std::string_view::npos;
           ++part)
        ++counts[name.substr(0, ++end)];
    }
    std::vector<Prefix> all;
    all.reserve(counts.size());
    for (const auto& [text, count] : counts) all.push_back({std::string(text), count});
    std::ranges::stable_sort(all, std::greater(), &Prefix::tensors);
    all.resize(std::min(all.size(), mostPrefixes));
    return all;
  }

  const ValueInfo& at(size_t position) const { return values[stored[position]]; }

  const std::vector<ValueInfo>& values;
  bool isGraph;
  std::vector<ValueId> stored;
  std::vector<std::string> names;  // Of those.
  std::unordered_map<std::string, size_t> positions;
};

// Names that start with `from` on one side start with `to` on the other.
struct Renaming {
  std::string from;
  std::string to;

  std::optional<std::string> of(const std::string& name) const {
    return name.starts_with(from) ? std::optional(to + name.substr(from.size())) : std::nullopt;
  }

  bool isChosen(const NamedSide& side, size_t position, const TensorChoice& choice) const {
    if (choice.includes(stateNameOf(side.at(position)))) return true;
    const std::optional<std::string> other = of(side.names[position]);
    return other && choice.includes(*other);
  }

  // Layer 0 is not layer 1 by another name, and "a.x." for "x." says less than "a." for nothing.
  bool isWorthTrying() const {
    if (from.empty() || to.empty()) return true;
    const auto lastPart = [](const std::string& text) {
      return ("." + text).substr(("." + text).rfind('.', text.size() - 1));
    };
    const auto isNumbered = [](const std::string& text) {
      return text.find_first_of("0123456789") != std::string::npos;
    };
    return lastPart(from) != lastPart(to) && !(isNumbered(from) && isNumbered(to));
  }
};

using Positions = std::vector<std::pair<size_t, size_t>>;

Positions namesakesUnder(const Renaming& renaming, const NamedSide& a, const NamedSide& b,
                         const TensorChoice& choice) {
  Positions pairs;
  for (size_t i = 0; i < a.names.size(); ++i) {
    const std::optional<std::string> name = renaming.of(a.names[i]);
    const auto partner = name ? b.positions.find(*name) : b.positions.end();
    if (partner != b.positions.end() &&
        (renaming.isChosen(a, i, choice) || choice.includes(stateNameOf(b.at(partner->second)))))
      pairs.emplace_back(i, partner->second);
  }
  return pairs;
}

// As a model's head does, which lies outside the prefix of its body.
void addPlainNamesakes(const NamedSide& a, const NamedSide& b, const TensorChoice& choice, Positions& pairs) {
  std::vector<bool> takenInA(a.names.size()), takenInB(b.names.size());
  for (const auto& [i, k] : pairs) takenInA[i] = takenInB[k] = true;
  for (const auto& [i, k] : namesakesUnder({}, a, b, choice)) {
    if (!takenInA[i] && !takenInB[k]) pairs.emplace_back(i, k);
  }
}

std::string describeRenaming(const Renaming& renaming) {
  const std::string inA = inQuotes(renaming.from) + " in A", inB = inQuotes(renaming.to) + " in B";
  return renaming.from.empty() ? inB : renaming.to.empty() ? inA : inA + " and " + inB;
}

// Those that pair the most tensors. If the names pair as many as they stand, that is the only one.
std::vector<Renaming> bestRenamings(const NamedSide& a, const NamedSide& b, const TensorChoice& choice) {
  std::vector<Renaming> best = {{}};
  const size_t asTheyStand = namesakesUnder({}, a, b, choice).size();
  size_t most = asTheyStand;
  const std::vector<Prefix> prefixesOfB = b.prefixes();
  for (const Prefix& inA : a.prefixes()) {
    for (const Prefix& inB : prefixesOfB) {
      const Renaming renaming = {inA.text, inB.text};
      if (std::min(inA.tensors, inB.tensors) < std::max(most, asTheyStand + 1) || !renaming.isWorthTrying())
        continue;
      const size_t count = namesakesUnder(renaming, a, b, choice).size();
      if (count > most) best.clear();
      if (count >= most && count > asTheyStand) best.push_back(renaming);
      most = std::max(most, count);
    }
  }
  // Of a checkpoint's model and its moving average, the model.
  std::stable_partition(best.begin(), best.end(), [](const Renaming& one) {
    return (one.from + one.to).find("ema") == std::string::npos;
  });
  return best;
}

// What is chosen on one side and has no partner yet. A tied tensor takes that of its twin.
std::vector<ValueId> leftOver(const NamedSide& side, const Renaming& renaming, const TensorChoice& choice,
                              bool isA, NamePairing& pairing) {
  std::vector<bool> isPaired(side.values.size());
  std::unordered_map<const void*, std::pair<ValueId, ValueId>> pairOfData;
  for (const auto& pair : pairing.pairs) {
    const ValueId own = isA ? pair.first : pair.second;
    isPaired[own] = true;
    pairOfData.try_emplace(side.values[own].weight->identity(), pair);
  }
  std::vector<ValueId> rest;
  std::vector<std::string> tied;
  for (size_t i = 0; i < side.stored.size(); ++i) {
    const ValueInfo& value = side.at(i);
    if (isPaired[side.stored[i]] || !renaming.isChosen(side, i, choice)) continue;
    if (const auto twin = pairOfData.find(value.weight->identity()); twin != pairOfData.end()) {
      tied.push_back(
          fmt::format("{} is tied to {}", inQuotes(stateNameOf(value)),
                      inQuotes(stateNameOf(side.values[isA ? twin->second.first : twin->second.second]))));
    } else if (!side.isGraph ||
               (isParameter(value, value.weight->type()) && value.parametersPerElement > 0)) {
      rest.push_back(side.stored[i]);
    }
  }
  if (!tied.empty()) {
    pairing.notes.push_back(
        fmt::format("in {}, {}, and the other file has only the second{}", isA ? "A" : "B", tied[0],
                    tied.size() > 1 ? fmt::format("; likewise {} more", tied.size() - 1) : ""));
  }
  return rest;
}

}  // namespace

NamePairing pairByName(const Model& a, const Model& b, const TensorChoice& choice) {
  const NamedSide inA(a), inB(b);
  std::vector<std::string> names;
  for (const NamedSide* side : {&inA, &inB}) {
    for (const ValueId value : side->stored) names.push_back(stateNameOf(side->values[value]));
  }
  requireMatches(choice, names);
  const std::vector<Renaming> renamings = bestRenamings(inA, inB, choice);
  const Renaming& renaming = renamings[0];
  NamePairing pairing;
  Positions pairs = namesakesUnder(renaming, inA, inB, choice);
  addPlainNamesakes(inA, inB, choice, pairs);
  pairing.pairs.reserve(pairs.size());
  for (const auto& [i, k] : pairs) pairing.pairs.emplace_back(inA.stored[i], inB.stored[k]);
  if (renaming.from != renaming.to)
    pairing.notes.push_back("names are paired without " + describeRenaming(renaming));
  if (renamings.size() > 1) {
    pairing.notes.push_back(fmt::format("as many would pair without {}; --node chooses a part of a file",
                                        describeRenaming(renamings[1])));
  }
  pairing.onlyA = leftOver(inA, renaming, choice, true, pairing);
  pairing.onlyB = leftOver(inB, {renaming.to, renaming.from}, choice, false, pairing);
  return pairing;
}

}  // namespace opscope
