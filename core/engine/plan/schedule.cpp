#include "engine/plan/schedule.h"

#include <algorithm>
#include <utility>

#include "engine/math/functors.h"

namespace opscope::plan {
namespace {

constexpr OperationId unread = -1;
constexpr OperationId readInMemory = -2;
constexpr size_t mostMembers = 32;  // Keeps a chain's values within the first-level cache, or in registers.

bool isProduct(const Operation& node) {
  return node.kind == Operation::Kind::Other && holds<prim::MatMul, prim::Conv>(node.primitive);
}

bool isAddOrMul(const Operation& node) {
  const auto* binary = std::get_if<prim::Binary>(&node.primitive);
  return binary != nullptr && (binary->kind == BinaryKind::Add || binary->kind == BinaryKind::Mul);
}

// An error is blamed on the last node of its group, so a node that can fail must be the last.
bool canFail(const Operation& node) {
  const auto* binary = std::get_if<prim::Binary>(&node.primitive);
  return binary != nullptr && !isFloat(node.dtype) && math::isDivision(binary->kind);
}

// Which nodes may be computed inside the group of their readers.
std::vector<bool> findFusible(const std::vector<Operation>& nodes, Fusion fusion) {
  std::vector<bool> fusible(nodes.size());
  for (size_t id = 0; id < nodes.size() && fusion != Fusion::None; ++id) {
    const Operation& node = nodes[id];
    if (node.kept || canFail(node)) continue;
    if (fusion == Fusion::All) {
      fusible[id] = isProduct(node) || node.kind == Operation::Kind::Elementwise;
    } else {
      const auto followsProduct = [&](const View& view) -> bool { return fusible[view.node]; };
      fusible[id] =
          holds<prim::MatMul>(node.primitive) ||
          (isAddOrMul(node) && std::any_of(node.operands.begin(), node.operands.end(), followsProduct));
    }
  }
  return fusible;
}

// Gives the members of each group, under the id of its last. A node joins a group that holds all its readers,
// if each reads it densely; so nothing outside a group sees into it, and groups cannot form a cycle.
std::vector<std::vector<OperationId>> findGroups(const std::vector<Operation>& nodes, Fusion fusion) {
  const std::vector<bool> fusible = findFusible(nodes, fusion);
  std::vector<OperationId> readingGroup(nodes.size(), unread);
  std::vector<std::vector<OperationId>> groups(nodes.size());
  for (auto id = static_cast<OperationId>(nodes.size()); id-- > 0;) {
    const Operation& node = nodes[id];
    OperationId last = readingGroup[id];
    if (last == unread && !node.kept) continue;
    const bool joins = last >= 0 && fusible[id] && groups[last].size() < mostMembers &&
                       nodes[last].constant == node.constant &&
                       !(isProduct(node) && isProduct(nodes[groups[last][0]]));
    if (!joins) last = id;
    std::vector<OperationId>& members = groups[last];
    const bool afterHead = !members.empty() && isProduct(nodes[members[0]]);
    members.insert(members.begin() + (afterHead ? 1 : 0), id);
    const bool takesIn =
        node.kind == Operation::Kind::Elementwise && (fusion == Fusion::All || isAddOrMul(node));
    for (const View& view : node.operands) {
      OperationId& reader = readingGroup[view.node];
      const bool inPlace = takesIn && view.layout.isDense(nodes[view.node].size());
      reader = inPlace && (reader == unread || reader == last) ? last : readInMemory;
    }
  }
  return groups;
}

int64_t positionOf(const std::vector<OperationId>& ids, OperationId id) {
  return std::find(ids.begin(), ids.end(), id) - ids.begin();
}

Launch makeStep(const std::vector<Operation>& nodes, std::vector<OperationId> members) {
  Launch step{.members = std::move(members)};
  for (const OperationId member : step.members) {
    for (const View& view : nodes[member].operands) {
      const auto isIn = [&](const std::vector<OperationId>& ids) {
        return positionOf(ids, view.node) < std::ssize(ids);
      };
      if (nodes[member].kind == Operation::Kind::Other || (!isIn(step.members) && !isIn(step.inputs))) {
        step.inputs.push_back(view.node);
      }
    }
  }
  return step;
}

// Puts each fixed step just before its first reader, so that weights do not all wait in memory.
void orderSteps(Schedule& schedule, std::vector<std::vector<OperationId>> groups) {
  const std::vector<Operation>& nodes = schedule.flow.nodes;
  std::vector<std::pair<Launch, size_t>> pending;  // With the next input to look at.
  const auto visit = [&](OperationId last) {
    if (!groups[last].empty()) pending.emplace_back(makeStep(nodes, std::exchange(groups[last], {})), 0);
  };
  for (OperationId id = 0; id < std::ssize(nodes); ++id) {
    const bool waits = nodes[id].constant || nodes[id].operands.empty();
    if (!waits || nodes[id].kept) visit(id);
    while (!pending.empty()) {
      auto& [step, next] = pending.back();
      if (next < step.inputs.size()) {
        visit(step.inputs[next++]);
      } else {
        schedule.steps.push_back(std::move(step));
        pending.pop_back();
      }
    }
  }
}

void findExpiries(Schedule& schedule) {
  std::vector<bool> readLater(schedule.flow.nodes.size());
  for (const View& result : schedule.flow.results) readLater[result.node] = true;
  for (auto step = schedule.steps.rbegin(); step != schedule.steps.rend(); ++step) {
    if (!readLater[step->result()]) step->expired.push_back(step->result());
    for (const OperationId input : step->inputs) {
      if (!readLater[input]) step->expired.push_back(input);
      readLater[input] = true;
    }
  }
}

Chain makeChain(const Schedule& schedule, const Launch& step, bool hasHead) {
  Chain chain;
  const std::vector<OperationId> members(step.members.begin() + (hasHead ? 1 : 0), step.members.end());
  const auto readOf = [&](const View& view) {
    // The head is not among the inputs, so it gets the position past them.
    const Chain::Read read{static_cast<int>(positionOf(step.inputs, view.node)),
                           schedule.node(view.node).dtype, view.layout.merged()};
    const auto found = std::find(chain.reads.begin(), chain.reads.end(), read);
    if (found != chain.reads.end()) return static_cast<int>(found - chain.reads.begin());
    chain.reads.push_back(read);
    return static_cast<int>(chain.reads.size()) - 1;
  };
  for (const OperationId member : members) {
    const Operation& node = schedule.node(member);
    std::vector<int> operands;
    for (const View& view : node.operands) {
      // Steps are numbered after the reads, whose count is not yet known.
      const auto position = static_cast<int>(positionOf(members, view.node));
      operands.push_back(position < std::ssize(members) ? ~position : readOf(view));
    }
    if (node.kind == Operation::Kind::Elementwise)
      chain.steps.push_back({node.primitive, std::move(operands), node.dtype});
  }
  for (Chain::Link& link : chain.steps) {
    for (int& operand : link.operands) {
      if (operand < 0) operand = static_cast<int>(chain.reads.size()) + ~operand;
    }
  }
  return chain;
}

}  // namespace

KernelGroup Schedule::group(const Launch& step) const {
  const Operation &first = node(step.members[0]), &last = node(step.result());
  KernelGroup group{.dtype = last.dtype, .shape = last.shape};
  for (const OperationId input : step.inputs) {
    group.inputs.push_back({node(input).dtype, node(input).shape});
  }
  if (first.kind == Operation::Kind::Other) {
    group.head = first.primitive;
    group.headOperands = first.operands.size();
    group.headType = first.dtype;
    group.encoding = first.encoding;
    group.shape = first.shape;
    for (size_t i = 0; i < group.headOperands; ++i) group.inputs[i].shape = first.operands[i].layout.sizes;
  }
  group.chain = makeChain(*this, step, group.head.has_value());
  return group;
}

Schedule makeSchedule(Dataflow flow, Fusion fusion) {
  Schedule schedule{std::move(flow)};
  orderSteps(schedule, findGroups(schedule.flow.nodes, fusion));
  findExpiries(schedule);
  return schedule;
}

}  // namespace opscope::plan
