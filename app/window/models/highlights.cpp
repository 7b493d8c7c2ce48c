#include "window/models/highlights.h"

#include <numeric>
#include <set>

namespace opscope::gui {
namespace {

using diagram::BoxId;
using diagram::GroupId;
using diagram::ItemId;
using diagram::Link;

void raise(std::vector<Emphasis>& parts, int32_t index, Emphasis emphasis) {
  if (index != noId) parts[index] = std::max(parts[index], emphasis);
}

// Follows links between items, not edges between boxes: a closed group joins paths that never meet.
std::vector<bool> boxesReached(const diagram::Diagram& diagram, std::vector<ItemId> pending,
                               ItemId Link::*near, ItemId Link::*far) {
  const diagram::GroupTree& tree = *diagram.tree;
  std::vector<int32_t> starts(tree.items.size() + 1);
  for (const Link& link : tree.links) ++starts[link.*near];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  std::vector<ItemId> ends(tree.links.size());
  for (const Link& link : tree.links) ends[--starts[link.*near]] = link.*far;

  std::vector<bool> seen(tree.items.size());
  std::vector<bool> boxes(diagram.boxes.size());
  while (!pending.empty()) {
    const ItemId item = pending.back();
    pending.pop_back();
    if (seen[item]) continue;
    seen[item] = true;
    if (diagram.boxOfItem[item] != noId) boxes[diagram.boxOfItem[item]] = true;
    pending.insert(pending.end(), ends.begin() + starts[item], ends.begin() + starts[item + 1]);
  }
  return boxes;
}

void dimOffTrace(Highlights& highlights, const Scene& scene, const std::vector<Target>& selection) {
  const Document& document = *scene.document;
  std::vector<ItemId> seeds;
  for (const Target& target : selection) {
    if (const GroupId group = document.groupOf(target); group != noId) {
      for (const ItemId item : document.tree->itemsIn(group)) seeds.push_back(item);
    } else if (const ItemId item = document.itemOf(target); item != noId) {
      seeds.push_back(item);
    }
  }
  const std::vector<bool> above = boxesReached(scene.diagram, seeds, &Link::to, &Link::from);
  const std::vector<bool> below = boxesReached(scene.diagram, seeds, &Link::from, &Link::to);
  for (size_t box = 0; box < above.size(); ++box) {
    if (!above[box] && !below[box]) highlights.boxes[box] = Emphasis::Dimmed;
  }
  for (size_t id = 0; id < highlights.edges.size(); ++id) {
    const diagram::Edge& edge = scene.diagram.edges[id];
    const bool traced = (above[edge.from] && above[edge.to]) || (below[edge.from] && below[edge.to]);
    if (!traced) highlights.edges[id] = Emphasis::Dimmed;
  }
}

void markTwins(Highlights& highlights, const Scene& scene, const Target& target) {
  const diagram::GroupTree& tree = *scene.diagram.tree;
  if (const GroupId group = scene.document->groupOf(target); group != noId) {
    for (const GroupId twin : tree.twinsOf(group)) {
      raise(highlights.boxes, scene.boxOfGroup[twin], Emphasis::Related);
      raise(highlights.frames, scene.frameOfGroup[twin], Emphasis::Related);
    }
  } else if (const auto* node = std::get_if<NodeRef>(&target);
             node != nullptr && tree.itemOf(*node) != noId) {
    const diagram::Group& parent = tree.groups[tree.items[tree.itemOf(*node)].group];
    if (parent.kind != diagram::GroupKind::Repeat) return;
    for (const ItemId twin : parent.items)
      raise(highlights.boxes, scene.diagram.boxOfItem[twin], Emphasis::Related);
  }
}

void markTensors(Highlights& highlights, const Scene& scene, const std::set<TensorRef>& tensors) {
  std::set<TensorRef> unseen = tensors;
  const auto mark = [&](const auto& parts, std::vector<Emphasis>& emphases) {
    for (size_t i = 0; i < parts.size(); ++i) {
      if (!parts[i].tensor || !tensors.contains(*parts[i].tensor)) continue;
      emphases[i] = Emphasis::Selected;
      unseen.erase(*parts[i].tensor);
    }
  };
  mark(scene.diagram.edges, highlights.edges);
  mark(scene.diagram.boxes, highlights.boxes);
  // A weight, or a tensor inside a closed group.
  for (const TensorRef& tensor : unseen) raise(highlights.boxes, scene.boxOf(tensor), Emphasis::Selected);
}

}  // namespace

Highlights::Highlights(const Scene& scene, const std::vector<Target>& selection,
                       const std::vector<Target>& matches, bool trace)
    : boxes(scene.diagram.boxes.size(), Emphasis::Plain),
      edges(scene.diagram.edges.size(), Emphasis::Plain),
      frames(scene.diagram.frames.size(), Emphasis::Plain) {
  if (trace && !selection.empty()) dimOffTrace(*this, scene, selection);
  for (const Target& match : matches) raise(boxes, scene.boxOf(match), Emphasis::Related);
  if (selection.size() == 1) markTwins(*this, scene, selection.front());
  std::set<TensorRef> tensors;
  for (const Target& target : selection) {
    if (const auto* tensor = std::get_if<TensorRef>(&target)) {
      tensors.insert(*tensor);
    } else if (const BoxId box = scene.boxOf(target); box != noId) {
      boxes[box] = Emphasis::Selected;
      for (const int32_t edge : scene.edgesOfBox[box]) {
        if (edges[edge] == Emphasis::Plain) edges[edge] = Emphasis::Related;
      }
    } else if (const GroupId group = scene.document->groupOf(target); group != noId) {
      raise(frames, scene.frameOfGroup[group], Emphasis::Selected);
      if (scene.frameOfGroup[group] != noId) continue;
      for (const ItemId item : scene.diagram.tree->itemsIn(group)) {
        raise(boxes, scene.diagram.boxOfItem[item], Emphasis::Selected);
      }
    }
  }
  if (!tensors.empty()) markTensors(*this, scene, tensors);
}

Emphasis Highlights::ofStub(const diagram::Stub& stub) const {
  Emphasis strongest = Emphasis::Dimmed;
  for (const int32_t edge : stub.edges) strongest = std::max(strongest, edges[edge]);
  return strongest;
}

}  // namespace opscope::gui
