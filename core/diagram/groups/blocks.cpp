#include <algorithm>
#include <array>
#include <cctype>

#include "base/text.h"
#include "diagram/groups/steps.h"

namespace opscope::diagram {
namespace {

// So many boxes fit a screen.
constexpr size_t comfortable = 14;
// Ops say more than blocks cut at random, so only more than this are divided, except in a large model's
// outline.
constexpr size_t mostUndividedUnits = 30;
constexpr size_t mostUndividedInOneThing = 48;
constexpr int64_t leastItemsOfOutline = 100;
// The author's own arrangement is worth keeping for longer.
constexpr int64_t comfortableForModules = 24;
constexpr size_t leastSectionUnits = 6;
constexpr int64_t leastSectionItems = 5;
constexpr size_t longestLabel = 14;
constexpr int deepestBlock = 12;

// What the names start with, in whole words and numbers: "conv2_block" for conv2_block1 and conv2_block12.
std::string sharedStem(const std::vector<Unit>& units) {
  std::string_view stem = units.front().name;
  for (const Unit& unit : units) stem = stem.substr(0, commonPrefixLength(stem, unit.name));
  const auto classOf = [](char letter) {
    const auto code = static_cast<unsigned char>(letter);
    return std::isdigit(code) != 0 ? 1 : std::isalpha(code) != 0 || code >= 0x80 ? 2 : 0;
  };
  const int last = stem.empty() ? 0 : classOf(stem.back());
  const auto goesOn = [&](const Unit& unit) {
    return unit.name.size() > stem.size() && classOf(unit.name[stem.size()]) == last;
  };
  if (last != 0 && std::any_of(units.begin(), units.end(), goesOn)) {
    while (!stem.empty() && classOf(stem.back()) == last) stem.remove_suffix(1);
  }
  while (!stem.empty() && classOf(stem.back()) == 0) stem.remove_suffix(1);
  return std::string(stem);
}

// A number, or one behind a word that an exporter gives to everything.
bool tellsNothing(std::string_view name) {
  constexpr std::array<std::string_view, 6> words = {"", "n", "node", "op", "t", "tensor"};
  return std::ranges::count(words, lowerCase(name.substr(0, name.find_last_not_of("0123456789_-.:") + 1))) >
         0;
}

// The members of one group, while they are gathered into blocks.
struct Level {
  GroupId group = rootGroup;
  std::string scope;  // The key of the nearest group around it that has a name of its own.
  std::string stem;   // What all names in it start with.
  int depth = 0;
  std::vector<Unit> units;
  std::vector<Arc> arcs;
};

// One round of gathering a level's units into new groups.
class Round {
 public:
  Round(GroupTree& tree, const Level& level, std::vector<Level>& pending)
      : tree_(tree),
        level_(level),
        pending_(pending),
        steps_(stepsOf(level.units, level.arcs)),
        blockOf_(level.units.size(), noId),
        place_(level.units.size()),
        gatheredInto_(level.units.size(), noId) {}

  // The level with the new groups in place of their members.
  Level run() {
    const bool crowded = level_.units.size() > comfortable;
    const std::vector<Run> runs = findRepeats(steps_, crowded ? 2 : 3);
    for (const Run& run : runs) addRepeat(run);
    if (ungathered().size() + gathered_.size() > mostUndivided()) addSections(runs);
    return remainder();
  }

 private:
  size_t mostUndivided() const {
    int64_t items = 0;
    for (const Unit& unit : level_.units) items += unit.items;
    return items >= leastItemsOfOutline && 2 * items > std::ssize(tree_.items) ? comfortable
                                                                               : mostUndividedUnits;
  }

  std::vector<int32_t> unitsOf(size_t first, size_t end) const {
    std::vector<int32_t> units;
    for (size_t i = first; i < end; ++i) {
      // Side branches go before the unit that they lead to.
      units.insert(units.end(), steps_[i].units.rbegin(), steps_[i].units.rend());
    }
    return units;
  }

  std::vector<int32_t> ungathered() const {
    std::vector<int32_t> units;
    for (int32_t unit = 0; unit < std::ssize(gatheredInto_); ++unit) {
      if (gatheredInto_[unit] == noId) units.push_back(unit);
    }
    return units;
  }

  // What all names in the level start with only names a repeat whose blocks are numbered after it.
  bool isName(const std::string& stem, GroupKind kind, const std::vector<Unit>& members) const {
    const auto goesOn = [&](const Unit& member) { return member.name.size() > stem.size(); };
    return stem.size() > 1 && !tellsNothing(stem) &&
           (stem != level_.stem || (kind == GroupKind::Repeat && std::ranges::all_of(members, goesOn)));
  }

  // Where the members' names tell nothing, the first and the last of them do.
  static std::string spanOf(const Unit& unit) {
    if (unit.firstLabel.empty()) return "No-ops";
    return unit.firstLabel == unit.lastLabel ? unit.firstLabel : unit.firstLabel + " … " + unit.lastLabel;
  }

  Unit addGroupOf(GroupKind kind, const std::vector<Unit>& members) {
    Unit unit = {.name = sharedStem(members)};
    for (const Unit& member : members) {
      if (unit.firstLabel.empty()) unit.firstLabel = member.firstLabel;
      if (!member.lastLabel.empty()) unit.lastLabel = member.lastLabel;
    }
    const bool isNamed = isName(unit.name, kind, members);
    const std::string title = isNamed ? printable(unit.name) : spanOf(unit);
    const GroupId group = addGroup(tree_, kind, level_.group, level_.scope + "[" + title + "]", title);
    tree_.groups[group].isNameless = !isNamed;
    unit.member = groupMember(group);
    for (const Unit& member : members) {
      moveInto(tree_, member.member, group);
      unit.structure += member.structure;
      unit.items += member.items;
    }
    return unit;
  }

  Unit addBlock(const std::vector<int32_t>& units) {
    if (units.size() == 1) return level_.units[units.front()];
    Level inner = {.scope = level_.scope, .depth = level_.depth + 1};
    for (const int32_t unit : units) {
      blockOf_[unit] = static_cast<int32_t>(pending_.size());
      place_[unit] = static_cast<int32_t>(inner.units.size());
      inner.units.push_back(level_.units[unit]);
    }
    Unit block = addGroupOf(GroupKind::Block, inner.units);
    inner.group = groupOf(block.member);
    inner.stem = block.name;
    pending_.push_back(std::move(inner));
    return block;
  }

  void gather(const std::vector<int32_t>& units, Unit into) {
    for (const int32_t unit : units) gatheredInto_[unit] = static_cast<int32_t>(gathered_.size());
    gathered_.push_back(std::move(into));
  }

  void addSection(const std::vector<int32_t>& units) {
    int64_t items = 0;
    for (const int32_t unit : units) items += level_.units[unit].items;
    if (units.size() > 1 && units.size() < level_.units.size() && items >= leastSectionItems)
      gather(units, addBlock(units));
  }

  void addRepeat(const Run& run) {
    std::vector<Unit> blocks;
    for (size_t first = run.first; first < run.end(); first += run.period) {
      blocks.push_back(addBlock(unitsOf(first, first + run.period)));
    }
    Unit repeat = addGroupOf(GroupKind::Repeat, blocks);
    tree_.groups[groupOf(repeat.member)].repeats = static_cast<int32_t>(run.count);
    gather(unitsOf(run.first, run.end()), std::move(repeat));
  }

  // Divides what lies between the repeats, and gathers what is in no step.
  void addSections(const std::vector<Run>& runs) {
    const size_t room = std::max<size_t>(comfortable - std::min(comfortable, runs.size() + 2), 1);
    const size_t size = std::max(leastSectionUnits, (ungathered().size() + room - 1) / room);
    std::vector<bool> inStep(level_.units.size());
    for (const int32_t unit : unitsOf(0, steps_.size())) inStep[unit] = true;
    std::vector<int32_t> shared = ungathered();
    std::erase_if(shared, [&](int32_t unit) { return inStep[unit]; });
    if (std::ssize(shared) >= leastItemsOfGroup) addSection(shared);

    size_t first = 0;
    for (size_t i = 0; i <= runs.size(); ++i) {
      const size_t end = i < runs.size() ? runs[i].first : steps_.size();
      while (first < end) {
        const size_t cut = nextCut(first, end, size);
        addSection(unitsOf(first, cut));
        first = cut;
      }
      if (i < runs.size()) first = runs[i].end();
    }
  }

  // The cleanest cut that leaves about `size` units before it.
  size_t nextCut(size_t first, size_t end, size_t size) const {
    const auto cost = [&](size_t cut) { return std::pair(steps_[cut].skips, steps_[cut].awkwardness); };
    size_t best = end;
    size_t units = steps_[first].units.size();
    for (size_t cut = first + 1; cut < end; units += steps_[cut++].units.size()) {
      if (units > 2 * size && best != end) return best;
      if (4 * units >= 3 * size && (best == end || cost(cut) < cost(best))) best = cut;
    }
    return end;
  }

  Level remainder() {
    Level rest = {level_.group, level_.scope, level_.stem, level_.depth, std::move(gathered_)};
    for (const int32_t unit : ungathered()) {
      gatheredInto_[unit] = static_cast<int32_t>(rest.units.size());
      rest.units.push_back(level_.units[unit]);
    }
    for (const Arc& arc : level_.arcs) {
      if (gatheredInto_[arc.from] != gatheredInto_[arc.to]) {
        rest.arcs.push_back({gatheredInto_[arc.from], gatheredInto_[arc.to]});
      } else if (blockOf_[arc.from] != noId && blockOf_[arc.from] == blockOf_[arc.to]) {
        pending_[blockOf_[arc.from]].arcs.push_back({place_[arc.from], place_[arc.to]});
      }
    }
    return rest;
  }

  GroupTree& tree_;
  const Level& level_;
  std::vector<Level>& pending_;  // The insides of new blocks.
  std::vector<Section> steps_;
  std::vector<Unit> gathered_;  // The level's new members.
  // By unit: its block's index in `pending_`, its place in that block, and its index in `gathered_`.
  std::vector<int32_t> blockOf_;
  std::vector<int32_t> place_;
  std::vector<int32_t> gatheredInto_;
};

// A member's name without the scopes around it.
std::string nameWithin(const GroupTree& tree, const Group& group, Member member) {
  // The title of a block is not the author's, and would keep its neighbours from sharing a stem.
  if (isGroup(member) && tree.groups[groupOf(member)].kind == GroupKind::Block &&
      !tree.groups[groupOf(member)].items.empty())
    member = tree.groups[groupOf(member)].items.back();
  if (isGroup(member) && tree.groups[groupOf(member)].kind != GroupKind::Call)
    return tree.groups[groupOf(member)].title;
  const std::string_view path = pathOf(tree, member);
  // PyTorch names every node after its op, behind a word that tells nothing.
  if (!isGroup(member) && (group.followsModules || path.starts_with("node_")))
    return tree.items[member].label;
  for (size_t slash = path.rfind('/', group.key.size()); slash != std::string_view::npos && slash > 0;
       slash = path.rfind('/', slash - 1)) {
    if (group.key.ends_with(path.substr(0, slash))) return std::string(path.substr(slash + 1));
  }
  return std::string(path.substr(path.starts_with('/') ? 1 : 0));
}

// A unit goes by its outermost scope. Where it has none, or one with a long name, its ops tell more.
Unit unitOf(const GroupTree& tree, const Group& group, Member member) {
  const Group* inner = isGroup(member) ? &tree.groups[groupOf(member)] : nullptr;
  const Category category = inner != nullptr ? inner->category : tree.categoryOf(member);
  Unit unit = {.member = member,
               .structure = structureOf(tree, member),
               .items = inner != nullptr ? inner->itemCount : 1,
               .name = nameWithin(tree, group, member),
               .follows = category == Category::Activation || category == Category::Normalization};
  const size_t length = std::min(unit.name.find('/'), inner != nullptr ? unit.name.size() : SIZE_MAX);
  if (inner != nullptr && inner->kind == GroupKind::Block) {
    unit.firstLabel = unit.lastLabel = inner->title;
  } else if (length <= longestLabel && !tellsNothing(unit.name.substr(0, length))) {
    unit.firstLabel = unit.lastLabel = printable(unit.name.substr(0, length));
  } else if (inner != nullptr && inner->kind != GroupKind::Call) {
    const std::vector<ItemId> items = tree.itemsIn(groupOf(member));
    unit.firstLabel = tree.titleOf(*std::min_element(items.begin(), items.end()));
    unit.lastLabel = tree.titleOf(*std::max_element(items.begin(), items.end()));
  } else if (inner != nullptr || kindOfOp(tree.titleOf(member)) != OpKind::Idle) {
    unit.firstLabel = unit.lastLabel = tree.titleOf(inner != nullptr ? inner->call : member);
  }
  return unit;
}

Level levelOf(const GroupTree& tree, GroupId group, Siblings siblings) {
  Level level = {.group = group, .scope = tree.groups[group].key, .arcs = std::move(siblings.arcs)};
  for (const Member member : siblings.members)
    level.units.push_back(unitOf(tree, tree.groups[group], member));
  level.stem = sharedStem(level.units);
  return level;
}

}  // namespace

void groupByStructure(GroupTree& tree, const Task& task) {
  std::vector<Siblings> siblings = siblingsByGroup(tree);
  std::vector<Level> pending;
  for (GroupId group = 0; group < std::ssize(siblings); ++group) {
    const std::vector<Member>& members = siblings[group].members;
    const auto takesRoom = [&](Member member) { return isGroup(member) || tree.nodeOf(member) != nullptr; };
    const bool isArranged = tree.groups[group].followsModules &&
                            (tree.groups[group].kind == GroupKind::Repeat ||
                             std::ranges::count_if(members, takesRoom) <= comfortableForModules);
    const bool staysWhole = isOneThing(tree.groups[group]) && members.size() <= mostUndividedInOneThing;
    if (members.size() > 2 && !isArranged && !staysWhole)
      pending.push_back(levelOf(tree, group, std::move(siblings[group])));
  }
  while (!pending.empty()) {
    task.throwIfCancelled();
    Level level = std::move(pending.back());
    pending.pop_back();
    // A block that fits a screen is read more easily without groups of its own.
    for (bool again = level.depth == 0 || level.units.size() > comfortable;
         again && level.depth < deepestBlock;) {
      const size_t before = level.units.size();
      level = Round(tree, level, pending).run();
      again = level.units.size() > comfortable + 2 && 10 * level.units.size() < 9 * before;
    }
  }
}

}  // namespace opscope::diagram
