#include "diagram/groups/data_flow.h"

#include <algorithm>
#include <unordered_map>

namespace opscope::diagram {
namespace {

constexpr size_t mostItemsAroundSoftmax = 16;
constexpr int mostStepsToSoftmax = 4;
constexpr size_t maskPosition = 3;

Dag dataDagOf(const GroupTree& tree) {
  std::vector<Arc> arcs;
  for (const Link& link : tree.links) {
    if (link.value != noId) arcs.push_back({link.from, link.to});
  }
  const auto ends = [](Arc arc) { return std::pair(arc.from, arc.to); };
  std::sort(arcs.begin(), arcs.end(), [&](Arc a, Arc b) { return ends(a) < ends(b); });
  arcs.erase(std::unique(arcs.begin(), arcs.end(), [&](Arc a, Arc b) { return ends(a) == ends(b); }),
             arcs.end());
  return withoutCycles(tree.items.size(), arcs);
}

bool isMatrix(const ValueInfo& value) {
  const auto isLong = [](Dim size) { return !size.is(1); };
  const TensorType type = value.weight ? value.weight->type() : value.declared;
  return type.dtype != DType::Bool && type.shape && std::ranges::count_if(*type.shape, isLong) > 1;
}

}  // namespace

const ValueInfo* storedInput(const GroupTree& tree, ItemId item, size_t position) {
  const std::vector<ValueId>& inputs = tree.nodeOf(item)->inputs;
  if (position >= inputs.size() || inputs[position] == noId) return nullptr;
  const Instance::Stored stored = tree.instances[tree.items[item].scope].stored[inputs[position]];
  return stored.value == noId ? nullptr : &tree.graphOf(stored.scope).values[stored.value];
}

DataFlow::DataFlow(const GroupTree& tree)
    : dag_(dataDagOf(tree)), positions_(positionsIn(dag_.order)), facts_(tree.items.size()) {
  std::unordered_map<std::string_view, OpKind> kinds;
  for (const ItemId item : dag_.order) {
    if (const Node* node = tree.nodeOf(item)) {
      const auto [known, isNew] = kinds.try_emplace(node->op);
      if (isNew) known->second = kindOfOp(node->op);
      facts_[item].kind = known->second;
      for (size_t i = 0; i < node->inputs.size() && !hasMatrix(item); ++i) {
        const ValueInfo* stored = storedInput(tree, item, i);
        facts_[item].hasMatrix = stored != nullptr && isMatrix(*stored);
      }
    }
    facts_[item].basis = basisOf(tree, item);
  }
  for (ItemId item = 0; item < std::ssize(facts_); ++item) {
    if (kindOf(item) != OpKind::Softmax) continue;
    const Attention attention = {productNear(item, true), item, productNear(item, false)};
    if (attention.scores != noId && attention.result != noId) attentions_.push_back(attention);
  }
  for (size_t i = dag_.order.size(); i-- > 0;)
    facts_[dag_.order[i]].purpose = findPurpose(tree, dag_.order[i]);
  for (const ItemId item : dag_.order) {
    if (isCheck(item) && !inputsOf(item).empty()) facts_[item].purpose = purposeOf(inputsOf(item).front());
  }
}

bool DataFlow::carriesData(ItemId item) const {
  return facts_[item].basis >= Basis::Inputs && purposeOf(item) == Purpose::Data;
}

std::vector<ItemId> DataFlow::sourcesOf(ItemId item) const {
  std::vector<ItemId> sources;
  std::ranges::copy_if(inputsOf(item), std::back_inserter(sources),
                       [&](ItemId input) { return carriesData(input); });
  return sources;
}

std::vector<ItemId> DataFlow::usersOf(ItemId item) const {
  std::vector<ItemId> users;
  std::ranges::copy_if(readersOf(item), std::back_inserter(users),
                       [&](ItemId reader) { return !isCheck(reader); });
  return users;
}

const DataFlow::Attention* DataFlow::attentionAt(ItemId softmax) const {
  const auto found = std::ranges::lower_bound(attentions_, softmax, {}, &Attention::softmax);
  return found != attentions_.end() && found->softmax == softmax ? &*found : nullptr;
}

DataFlow::Basis DataFlow::basisOf(const GroupTree& tree, ItemId item) const {
  if (kindOf(item) == OpKind::Measure) return Basis::Sizes;
  if (inputsOf(item).empty() && tree.categoryOf(item) == Category::Terminal) return Basis::Inputs;
  Basis basis = Basis::Constants;
  for (const ItemId input : inputsOf(item)) basis = std::max(basis, facts_[input].basis);
  return isLight(item) || basis == Basis::Constants ? basis : Basis::Layers;
}

ItemId DataFlow::productNear(ItemId softmax, bool before) const {
  std::vector<ItemId> found = {softmax};
  for (size_t done = 0; done < found.size(); ++done) {
    for (const ItemId item : before ? inputsOf(found[done]) : readersOf(found[done])) {
      if (found.size() > mostItemsAroundSoftmax) return noId;
      if (kindOf(item) == OpKind::Product && sourcesOf(item).size() == 2) return item;
      if (isLight(item) && facts_[item].basis == Basis::Layers) found.push_back(item);
    }
  }
  return noId;
}

bool DataFlow::readsAsMask(const GroupTree& tree, ItemId reader, ItemId item) const {
  if (kindOf(reader) == OpKind::Attention) {
    const std::vector<ValueId>& inputs = tree.nodeOf(reader)->inputs;
    return inputs.size() > maskPosition && inputs[maskPosition] != noId &&
           tree.instances[tree.items[reader].scope].itemOfValue[inputs[maskPosition]] == item;
  }
  if ((kindOf(reader) != OpKind::Add && kindOf(reader) != OpKind::Select) ||
      facts_[reader].basis != Basis::Layers)
    return false;
  for (int step = 0; step < mostStepsToSoftmax && isLight(reader) && !readersOf(reader).empty(); ++step)
    reader = readersOf(reader).back();
  return attentionAt(reader) != nullptr;
}

// The purposes of its users are known.
DataFlow::Purpose DataFlow::findPurpose(const GroupTree& tree, ItemId item) const {
  const Basis basis = facts_[item].basis;
  if (!isLight(item) || basis == Basis::Layers) return Purpose::Data;
  const std::vector<ItemId> users = usersOf(item);
  const auto allUsers = [&](const auto& test) { return !users.empty() && std::ranges::all_of(users, test); };
  if (allUsers(
          [&](ItemId user) { return purposeOf(user) == Purpose::Mask || readsAsMask(tree, user, item); }))
    return Purpose::Mask;
  const bool servesShapes =
      basis == Basis::Constants && allUsers([&](ItemId user) { return purposeOf(user) != Purpose::Data; });
  return basis == Basis::Sizes || servesShapes ? Purpose::Shapes : Purpose::Data;
}

}  // namespace opscope::diagram
