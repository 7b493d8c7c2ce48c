#include <algorithm>

#include "diagram/groups/stages.h"

// Says what a group without a name is, where its ops leave no doubt.
namespace opscope::diagram {
namespace {

constexpr int64_t mostItemsOfNamedBlock = 500;
constexpr int longestShortcut = 3;  // A projection with its norm, or a pool with a pad.
constexpr int64_t mostProjections = 4;

class BlockReader {
 public:
  BlockReader(const GroupTree& tree, const DataFlow& flow, GroupId group)
      : tree_(tree), flow_(flow), group_(group), items_(tree.itemsIn(group)) {
    std::erase_if(items_, [&](ItemId item) { return tree.nodeOf(item) == nullptr || flow.isCheck(item); });
  }

  // Empty if it cannot be told.
  std::string title() const {
    if (items_.empty()) return "";
    const auto countFor = [&](DataFlow::Purpose purpose) {
      return count([&](ItemId item) { return flow_.purposeOf(item) == purpose; });
    };
    if (countFor(DataFlow::Purpose::Data) == 0)
      return titleOfArithmetic(2 * countFor(DataFlow::Purpose::Mask) > std::ssize(items_)
                                   ? DataFlow::Purpose::Mask
                                   : DataFlow::Purpose::Shapes);
    const int64_t attentions = count([&](ItemId item) { return attends(item); });
    const int residuals = residualsInRow();
    if (attentions == 0) return residuals == 0 ? "" : residuals == 1 ? "Residual block" : "Residual blocks";
    if (attentions > 1) return "";
    if (residuals == 2) return "Transformer layer";
    return residuals == 1 || isAttentionWithProjections() ? "Attention" : "";
  }

 private:
  // Where the ways into an item part, and what lies on them.
  struct Fork {
    ItemId item = noId;
    std::vector<ItemId> between;
  };

  template <class Test>
  int64_t count(const Test& test) const {
    return std::ranges::count_if(items_, test);
  }

  bool isInside(ItemId item) const { return item != noId && tree_.isInside(tree_.items[item].group, group_); }

  bool isLayer(ItemId item) const {
    const OpKind kind = flow_.kindOf(item);
    return tree_.categoryOf(item) == Category::Layer || kind == OpKind::Product ||
           kind == OpKind::Attention || (kind == OpKind::Other && flow_.hasMatrix(item));
  }

  bool attends(ItemId item) const {
    const DataFlow::Attention* attention = flow_.attentionAt(item);
    return flow_.kindOf(item) == OpKind::Attention ||
           (attention != nullptr && isInside(attention->scores) && isInside(attention->result));
  }

  bool isAttentionWithProjections() const {
    const auto isForeign = [&](ItemId item) {
      return !flow_.isLight(item) && !isLayer(item) && !attends(item);
    };
    return count(isForeign) == 0 && count([&](ItemId item) { return isLayer(item); }) <= mostProjections + 2;
  }

  // Its item is noId if the ways come from different places outside.
  Fork forkBefore(ItemId join) const {
    std::map<int32_t, ItemId> ways;  // By position.
    Fork fork;
    for (ItemId item = join; isInside(item);) {
      for (const ItemId source : flow_.sourcesOf(item)) ways.emplace(flow_.positionOf(source), source);
      if (ways.size() == 1) fork.item = ways.begin()->second;
      if (ways.size() <= 1) break;
      item = fork.between.emplace_back(ways.rbegin()->second);
      ways.erase(std::prev(ways.end()));
    }
    return fork;
  }

  // Whether one of an Add's two ways is a shortcut past the layers of the other.
  bool isResidual(ItemId join, const Fork& fork) const {
    const std::vector<ItemId> sources = flow_.sourcesOf(join);
    const auto layers = std::ranges::count_if(fork.between, [&](ItemId item) { return isLayer(item); });
    const auto isShortcut = [&](ItemId item) {
      int64_t own = 0;
      for (int step = 0; step < longestShortcut && item != fork.item && flow_.sourcesOf(item).size() == 1;
           ++step) {
        own += isLayer(item) ? 1 : 0;
        item = flow_.sourcesOf(item).front();
      }
      return item == fork.item && own <= 1 && layers > 2 * own;
    };
    return flow_.kindOf(join) == OpKind::Add && sources.size() == 2 &&
           std::ranges::any_of(sources, isShortcut);
  }

  // How many residual steps it is made of, from its end back to its start. 0 if it has layers outside them.
  int residualsInRow() const {
    const auto order = [&](ItemId item) { return flow_.carriesData(item) ? flow_.positionOf(item) : -1; };
    int residuals = 0;
    int64_t layers = 0;
    for (ItemId item = std::ranges::max(items_, {}, order); isInside(item);) {
      const Fork fork = forkBefore(item);
      if (fork.item == noId) return 0;
      if (isResidual(item, fork)) {
        ++residuals;
        layers += std::ranges::count_if(fork.between, [&](ItemId inner) { return isLayer(inner); });
      }
      item = fork.item;
    }
    return layers == count([&](ItemId item) { return isLayer(item); }) ? residuals : 0;
  }

  const GroupTree& tree_;
  const DataFlow& flow_;
  GroupId group_;
  std::vector<ItemId> items_;
};

// What all its blocks are called, or else nothing.
std::string titleOfRepeat(const GroupTree& tree, const Group& repeat) {
  if (!repeat.items.empty()) return "";
  const std::string& title = tree.groups[repeat.groups.front()].title;
  const auto agrees = [&](GroupId block) {
    return !tree.groups[block].isNameless && tree.groups[block].title == title;
  };
  return std::ranges::all_of(repeat.groups, agrees) ? title : "";
}

}  // namespace

void nameBlocks(GroupTree& tree, const DataFlow& flow) {
  for (auto id = static_cast<GroupId>(tree.groups.size()); id-- > 1;) {
    Group& group = tree.groups[id];
    if (!group.isNameless) continue;
    const std::string title = group.kind == GroupKind::Repeat            ? titleOfRepeat(tree, group)
                              : group.itemCount <= mostItemsOfNamedBlock ? BlockReader(tree, flow, id).title()
                                                                         : "";
    if (title.empty()) continue;
    // Its key ends in its title, in brackets.
    group.key.replace(group.key.size() - group.title.size() - 1, group.title.size(), title);
    group.title = title;
    group.isNameless = false;
  }
}

}  // namespace opscope::diagram
