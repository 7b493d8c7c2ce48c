#include <algorithm>

#include "base/error.h"
#include "diagram/groups/stages.h"

// Finds the layers that an exporter has spelt out in small ops.
namespace opscope::diagram {
namespace {

// A group with fewer members shows them all.
constexpr size_t leastMembersForMotifs = 25;
constexpr size_t mostItemsOfFormula = 24;
constexpr size_t mostItemsOfAttention = 64;

using Region = std::vector<ItemId>;

bool isIn(const Region& region, ItemId item) { return std::ranges::find(region, item) != region.end(); }

// Empty where the file does not say.
Ints reducedAxes(const GroupTree& tree, ItemId mean) {
  for (const char* name : {"axes", "dim"}) {
    if (const Ints* axes = std::get_if<Ints>(tree.nodeOf(mean)->attribute(name))) return *axes;
  }
  const ValueInfo* axes = storedInput(tree, mean, 1);
  if (axes == nullptr || !axes->weight || !isInteger(axes->weight->dtype()) || axes->weight->size() > 8)
    return {};
  try {
    return axes->weight->load().toInts();
  } catch (const Error&) {
    return {};
  }
}

class MotifFinder {
 public:
  MotifFinder(GroupTree& tree, const DataFlow& flow) : tree_(tree), flow_(flow) {}

  void run() {
    for (const DataFlow::Attention& attention : flow_.attentions()) {
      if (isInCrowd(attention.softmax)) gather(attentionRegion(attention), "Attention", Category::Attention);
    }
    for (ItemId item = 0; item < std::ssize(tree_.items); ++item) {
      const OpKind kind = flow_.kindOf(item);
      if (kind == OpKind::Root && isInCrowd(item)) gatherNorm(item);
      if ((kind == OpKind::Erf || kind == OpKind::Tanh) && isInCrowd(item)) gatherGelu(item);
    }
  }

 private:
  bool isInCrowd(ItemId item) const {
    const Group& group = tree_.groups[tree_.items[item].group];
    return !isOneThing(group) && group.groups.size() + group.items.size() >= leastMembersForMotifs;
  }

  bool areSiblings(ItemId a, ItemId b) const { return tree_.items[a].group == tree_.items[b].group; }

  int64_t countOf(const Region& region, OpKind kind) const {
    return std::ranges::count_if(region, [&](ItemId item) { return flow_.kindOf(item) == kind; });
  }

  ItemId lastOf(const Region& region) const {
    return std::ranges::max(region, {}, [&](ItemId item) { return flow_.positionOf(item); });
  }

  // The items outside that give it data.
  Region entriesOf(const Region& region) const {
    Region entries;
    for (const ItemId item : region) {
      for (const ItemId source : flow_.sourcesOf(item)) {
        if (!isIn(region, source) && !isIn(entries, source)) entries.push_back(source);
      }
    }
    return entries;
  }

  // What a region needs next to become a function of one value with one result, in which two ways join.
  // Nothing if it is one, and noId if it cannot be.
  std::optional<ItemId> nextNeeded(const Region& region) const {
    const ItemId last = lastOf(region);
    const bool joins =
        std::ranges::any_of(region, [&](ItemId item) { return flow_.sourcesOf(item).size() > 1; });
    if (const Region entries = entriesOf(region); joins && entries.size() > 1) return lastOf(entries);
    for (const ItemId item : region) {
      if (joins && item == last) continue;
      for (const ItemId user : flow_.usersOf(item)) {
        if (!isIn(region, user)) return user;
      }
    }
    return joins ? std::nullopt : std::optional(noId);
  }

  // The formula around `region`, in plain arithmetic and `extra`. Empty if there is none.
  Region formulaAround(Region region, OpKind extra) const {
    while (const std::optional<ItemId> next = nextNeeded(region)) {
      if (*next == noId || region.size() == mostItemsOfFormula || !areSiblings(*next, region.front()))
        return {};
      const OpKind kind = flow_.kindOf(*next);
      if (kind != extra && kind > OpKind::Cast && (kind < OpKind::Add || kind > OpKind::Power)) return {};
      region.push_back(*next);
    }
    return region;
  }

  // Takes in the one user of its result, if that is of this kind and has no other data.
  void extend(Region& region, OpKind kind) const {
    const std::vector<ItemId> users = flow_.usersOf(lastOf(region));
    if (users.size() == 1 && flow_.kindOf(users.front()) == kind &&
        flow_.sourcesOf(users.front()).size() == 1 && areSiblings(users.front(), region.front()))
      region.push_back(users.front());
  }

  // x · (1 + erf(…)), or x · (1 + tanh(… x³ …)).
  void gatherGelu(ItemId curve) {
    Region region = formulaAround({curve}, OpKind::Multiply);
    const bool isExact = flow_.kindOf(curve) == OpKind::Erf;
    const bool hasCube = countOf(region, OpKind::Power) > 0 || countOf(region, OpKind::Multiply) >= 5;
    if (countOf(region, OpKind::Add) != (isExact ? 1 : 2) || countOf(region, OpKind::Subtract) > 0 ||
        !(isExact || hasCube) || flow_.kindOf(lastOf(region)) != OpKind::Multiply)
      return;
    extend(region, OpKind::Multiply);
    gather(region, "GELU", Category::Activation);
  }

  void gatherNorm(ItemId root) {
    Region region = formulaAround({root}, OpKind::Mean);
    // To the rest of a layer norm, x - mean(x) is the one input.
    if (const Region entries = entriesOf(region); entries.size() == 1 &&
                                                  flow_.kindOf(entries.front()) == OpKind::Subtract &&
                                                  areSiblings(entries.front(), root)) {
      region.push_back(entries.front());
      region = formulaAround(region, OpKind::Mean);
    }
    // Over other axes, the same ops are a batch or instance norm.
    const auto isOfOtherAxes = [&](ItemId item) {
      if (flow_.kindOf(item) != OpKind::Mean) return false;
      const Ints axes = reducedAxes(tree_, item);
      return axes.size() != 1 || axes.front() == 0;
    };
    const bool centres = countOf(region, OpKind::Subtract) > 0;
    if (countOf(region, OpKind::Mean) != (centres ? 2 : 1) || std::ranges::any_of(region, isOfOtherAxes))
      return;
    if (flow_.kindOf(lastOf(region)) != OpKind::Add) {
      for (const OpKind kind : {OpKind::Cast, OpKind::Multiply, OpKind::Add}) extend(region, kind);
    }
    gather(region, centres ? "Layer norm" : "RMS norm", Category::Normalization);
  }

  // All that lies on a way from one item to a later one. Empty if there is much between them.
  Region between(ItemId first, ItemId last) const {
    Region after = {first};
    for (size_t done = 0; done < after.size(); ++done) {
      for (const ItemId reader : flow_.readersOf(after[done])) {
        if (after.size() > mostItemsOfAttention) return {};
        if (flow_.positionOf(reader) < flow_.positionOf(last) && !isIn(after, reader))
          after.push_back(reader);
      }
    }
    Region region = {last};
    for (size_t done = 0; done < region.size(); ++done) {
      for (const ItemId input : flow_.inputsOf(region[done])) {
        if (isIn(after, input) && !isIn(region, input)) region.push_back(input);
      }
    }
    return region;
  }

  // Whether it splits heads, scales or the like, for the region alone.
  bool onlyPrepares(ItemId item, const Region& region) const {
    const OpKind kind = flow_.kindOf(item);
    const bool scales =
        (kind == OpKind::Multiply || kind == OpKind::Divide) && flow_.sourcesOf(item).size() == 1;
    return flow_.isLight(item) && areSiblings(item, region.front()) &&
           (kind <= OpKind::Move || scales || flow_.purposeOf(item) == DataFlow::Purpose::Shapes) &&
           std::ranges::all_of(flow_.readersOf(item),
                               [&](ItemId reader) { return isIn(region, reader) || flow_.isCheck(reader); });
  }

  Region attentionRegion(const DataFlow::Attention& attention) const {
    Region region = between(attention.scores, attention.result);
    const auto belongs = [&](ItemId item) {
      return areSiblings(item, attention.softmax) && (flow_.isLight(item) || item == attention.scores ||
                                                      item == attention.softmax || item == attention.result);
    };
    if (region.empty() || !std::ranges::all_of(region, belongs)) return {};
    for (const OpKind kind : {OpKind::Move, OpKind::Idle, OpKind::Move}) extend(region, kind);
    for (size_t done = 0; done < region.size(); ++done) {
      for (const ItemId input : flow_.inputsOf(region[done])) {
        if (region.size() < mostItemsOfAttention && !isIn(region, input) && onlyPrepares(input, region))
          region.push_back(input);
      }
    }
    return region;
  }

  void gather(const Region& region, const std::string& title, Category category) {
    if (std::ssize(region) < leastItemsOfGroup) return;
    const GroupId container = tree_.items[region.front()].group;
    // A group that holds little else has its author's name for it.
    if (region.size() + 2 >= tree_.groups[container].items.size() + tree_.groups[container].groups.size())
      return;
    const GroupId group = addBlockIn(tree_, container, title);
    tree_.groups[group].category = category;
    for (const ItemId item : region) {
      moveInto(tree_, item, group);
      for (const ItemId reader : flow_.readersOf(item)) {
        if (flow_.isCheck(reader) && tree_.items[reader].group == container) moveInto(tree_, reader, group);
      }
    }
  }

  GroupTree& tree_;
  const DataFlow& flow_;
};

}  // namespace

void groupMotifs(GroupTree& tree, const DataFlow& flow) { MotifFinder(tree, flow).run(); }

}  // namespace opscope::diagram
