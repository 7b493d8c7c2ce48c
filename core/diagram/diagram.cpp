#include "diagram/diagram.h"

#include <fmt/core.h>

#include <cmath>
#include <set>

#include "base/text.h"
#include "diagram/boxes.h"
#include "diagram/digraph.h"
#include "diagram/layout/layout.h"

namespace opscope::diagram {
namespace {

constexpr int focusRadius = 3;
constexpr size_t mostFocusItems = 150;
constexpr double labelHeight = 11;
constexpr double widestLabel = 170;
constexpr double stubHeight = 16;
constexpr double widestStubLabel = 130;

// The link as it shows: from what gives the value, through the arguments and results of open calls.
const Link& sourceOf(const GroupTree& tree, const Link& link, const std::vector<BoxId>& boxOfItem) {
  const Link* source = &link;
  while (boxOfItem[source->from] == noId && tree.items[source->from].feed != noId)
    source = &tree.links[tree.items[source->from].feed];
  return *source;
}

// By item: a focused group with its neighbours, or what is near a focused item.
std::vector<bool> itemsInFocus(const GroupTree& tree, const Options& options) {
  const bool focused = options.focusGroup != noId || options.focusItem != noId;
  std::vector<bool> included(tree.items.size(), !focused);
  if (!focused) return included;
  const std::vector<BoxId> none(tree.items.size(), noId);
  std::vector<Arc> arcs;
  for (const Link& link : tree.links) {
    if (tree.items[link.to].feed == noId) arcs.push_back({sourceOf(tree, link, none).from, link.to});
  }
  const Digraph graph(tree.items.size(), arcs);
  std::vector<ItemId> found =
      options.focusItem != noId ? std::vector{options.focusItem} : tree.itemsIn(options.focusGroup);
  for (const ItemId item : found) included[item] = true;
  const size_t most = found.size() + mostFocusItems;
  size_t next = 0;
  for (int step = 0; step < (options.focusItem != noId ? focusRadius : 1); ++step) {
    for (const size_t end = found.size(); next < end; ++next) {
      for (const auto& neighbours : {graph.predecessors(found[next]), graph.successors(found[next])}) {
        for (const ItemId item : neighbours) {
          if (included[item] || found.size() >= most) continue;
          included[item] = true;
          found.push_back(item);
        }
      }
    }
  }
  return included;
}

class DiagramBuilder {
 public:
  DiagramBuilder(Diagram& diagram, const Inference* inference)
      : diagram_(diagram), tree_(*diagram.tree), writer_(tree_, inference, diagram.options) {}

  void build(const Task& task) {
    plan_.horizontal = diagram_.options.horizontal;
    addFrames();
    addBoxes(task);
    addEdges();
    task.throwIfCancelled();
    chooseStubs(plan_);
    addStubs();
    place(layOut(plan_, task));
  }

 private:
  // Where a group's contents go.
  struct Home {
    int32_t level = 0;
    GroupId closed = noId;  // The outermost closed group around them.
    GroupId aside = noId;
    BoxId box = noId;  // Of a closed group.
  };

  void addFrames() {
    homes_.resize(tree_.groups.size());
    for (GroupId id = 1; id < std::ssize(tree_.groups); ++id) {
      const Group& group = tree_.groups[id];
      Home& home = homes_[id] = homes_[group.parent];
      if (group.kind == GroupKind::Aside && diagram_.states[id] != GroupState::Dissolved) home.aside = id;
      if (home.closed == noId && diagram_.states[id] == GroupState::Closed) home.closed = id;
      if (home.closed != noId || diagram_.states[id] != GroupState::Framed) continue;
      const int32_t depth = home.level == 0 ? 0 : diagram_.frames[home.level - 1].depth + 1;
      diagram_.frames.push_back({.group = id, .depth = depth, .title = {headingOf(group), {}, frameFont}});
      plan_.levels.push_back({home.level, textWidth(diagram_.frames.back().title.text, frameFont)});
      home.level = static_cast<int32_t>(diagram_.frames.size());
    }
  }

  BoxId addBox(Box box, GroupId parent) {
    box.parent = parent;
    plan_.nodes.push_back({{box.rect.width, box.rect.height}, homes_[parent].level});
    diagram_.boxes.push_back(std::move(box));
    return static_cast<BoxId>(diagram_.boxes.size()) - 1;
  }

  void addBoxes(const Task& task) {
    const std::vector<bool> included = itemsInFocus(tree_, diagram_.options);
    std::vector<bool> linked(tree_.items.size());
    for (const Link& link : tree_.links) linked[link.from] = linked[link.to] = true;
    diagram_.boxOfItem.assign(tree_.items.size(), noId);
    for (ItemId id = 0; id < std::ssize(tree_.items); ++id) {
      task.throwIfCancelled();
      if (!included[id]) continue;
      const Item& item = tree_.items[id];
      const int64_t rootNodes = item.scope == 0 ? item.nodes : 0;
      const Home& home = homes_[item.group];
      BoxId& box = diagram_.boxOfItem[id];
      if (home.closed != noId) {
        BoxId& shared = homes_[home.closed].box;
        if (shared == noId)
          shared = addBox(writer_.boxOfGroup(home.closed), tree_.groups[home.closed].parent);
        box = shared;
      } else if (tree_.groups[item.group].call == id && !linked[id] && isFramed(item.group)) {
        diagram_.frames[home.level - 1].node = tree_.nodeRef(id);
        diagram_.frames[home.level - 1].rootNodes = rootNodes;
      } else if (item.feed == noId || id == diagram_.options.focusItem) {
        box = addBox(writer_.boxOfItem(id), item.group);
      }
      if (box != noId) diagram_.boxes[box].rootNodes += rootNodes;
    }
  }

  // A call of an empty function has nothing to put in a frame but its own box.
  bool isFramed(GroupId call) const {
    return diagram_.states[call] == GroupState::Framed && tree_.groups[call].itemCount > 1;
  }

  std::string labelOf(const Link& link, const std::string& type) const {
    if (!diagram_.options.showNames) return elided(type, labelFont, widestLabel);
    const std::string name = printable(tree_.graphOf(link.scope).valueName(link.value));
    return elidedAtStart(name, labelFont, widestLabel) + (type.empty() ? "" : "  ") + type;
  }

  // An edge before it is labelled. Between closed groups it may stand for several tensors.
  struct Connection {
    BoxId from = noId;
    BoxId to = noId;
    const Link* source = nullptr;
    bool control = false;
    bool aside = false;
    int32_t tensors = 1;
  };

  std::vector<Connection> connections() const {
    std::vector<Connection> found;
    std::set<std::tuple<BoxId, BoxId, ScopeId, ValueId>> seen;
    std::map<std::pair<BoxId, BoxId>, size_t> merged;
    for (const Link& link : tree_.links) {
      const Link& source = sourceOf(tree_, link, diagram_.boxOfItem);
      const BoxId from = diagram_.boxOfItem[source.from];
      const BoxId to = diagram_.boxOfItem[link.to];
      if (from == noId || to == noId || (from == to && diagram_.boxes[from].group != noId)) continue;
      // What is set aside must not shape the picture: its edges are stubs when it is open, and gone when not.
      const GroupId fromAside = homes_[tree_.items[source.from].group].aside;
      const GroupId toAside = homes_[tree_.items[link.to].group].aside;
      const auto isClosed = [&](GroupId aside) { return aside != noId && homes_[aside].closed != noId; };
      if (fromAside != toAside && (isClosed(fromAside) || isClosed(toAside))) continue;

      const bool control = link.value == noId;
      if (!seen.emplace(from, to, control ? noId : source.scope, control ? noId : source.value).second)
        continue;
      const bool merges =
          !control && (diagram_.boxes[from].group != noId || diagram_.boxes[to].group != noId);
      const size_t index = merges ? merged.try_emplace({from, to}, found.size()).first->second : found.size();
      if (index < found.size()) {
        ++found[index].tensors;
      } else {
        found.push_back({from, to, &source, control, fromAside != toAside});
      }
    }
    return found;
  }

  std::vector<Connection> withoutImpliedControl(const std::vector<Connection>& all) const {
    std::vector<Arc> arcs;
    std::vector<bool> control;
    for (const Connection& connection : all) {
      arcs.push_back({connection.from, connection.to});
      control.push_back(connection.control);
    }
    // A Merge does not wait for all its inputs.
    std::vector<bool> merges;
    for (const Box& box : diagram_.boxes) {
      const Node* node = box.item != noId ? tree_.nodeOf(box.item) : nullptr;
      merges.push_back(node != nullptr && node->role == Role::Merge);
    }
    const std::vector<bool> implied = impliedArcs(arcs, control, merges);
    std::vector<Connection> kept;
    for (size_t i = 0; i < all.size(); ++i) {
      if (!implied[i]) kept.push_back(all[i]);
    }
    return kept;
  }

  void addEdges() {
    std::map<std::tuple<BoxId, ScopeId, ValueId>, int32_t> bundles;
    for (const Connection& connection : withoutImpliedControl(connections())) {
      const Link& source = *connection.source;
      Edge edge = {connection.from, connection.to};
      if (!connection.control) {
        edge.tensor = {tree_.instances[source.scope].scope, source.value};
        const bool several = connection.tensors > 1;
        edge.type = several ? fmt::format("{} tensors", connection.tensors)
                            : typeLabel(writer_.typeOf(source.scope, source.value));
        edge.label = {several ? edge.type : labelOf(source, edge.type), {}, labelFont, true};
      }
      const auto index = static_cast<int32_t>(plan_.edges.size());
      const std::tuple key = {edge.from, source.scope, connection.control ? noId : source.value};
      const Node* node = tree_.nodeOf(source.from);
      plan_.edges.push_back(
          {.from = edge.from,
           .to = edge.to,
           .bundle = connection.tensors > 1 ? index : bundles.try_emplace(key, index).first->second,
           .label = {textWidth(edge.label.text, labelFont), labelHeight},
           .closesLoop = node != nullptr && node->role == Role::NextIteration,
           .stubbed = connection.aside});
      diagram_.edges.push_back(std::move(edge));
    }
  }

  // A box gets one stub for all its stubbed inputs, and one for its outputs. Stubs are laid out like boxes.
  void addStubs() {
    std::map<std::pair<BoxId, bool>, std::vector<int32_t>> ends;
    for (int32_t i = 0; i < std::ssize(diagram_.edges); ++i) {
      Edge& edge = diagram_.edges[i];
      edge.stubbed = plan_.edges[i].stubbed;
      if (!edge.stubbed) continue;
      ends[{edge.from, false}].push_back(i);
      ends[{edge.to, true}].push_back(i);
    }
    for (auto& [end, edges] : ends) {
      Stub stub = {.box = end.first, .incoming = end.second, .edges = std::move(edges)};
      stub.label = {stubLabel(stub), {}, labelFont, true};
      const auto tag = static_cast<int32_t>(plan_.nodes.size());
      const double width = 2 * std::ceil(textWidth(stub.label.text, labelFont) / 2 + boxPadding);
      plan_.nodes.push_back({{width, stubHeight}, plan_.nodes[stub.box].level});
      const Edge& first = diagram_.edges[stub.edges.front()];
      const bool labelled = !stub.incoming && !first.isControl();
      plan_.edges.push_back({stub.incoming ? tag : stub.box, stub.incoming ? stub.box : tag,
                             static_cast<int32_t>(plan_.edges.size()),
                             labelled ? plan_.edges[stub.edges.front()].label : Size()});
      diagram_.stubs.push_back(std::move(stub));
    }
  }

  std::string stubLabel(const Stub& stub) const {
    const std::string_view way = stub.incoming ? "from" : "to";
    if (stub.edges.size() > 1) return fmt::format("{} {} places", way, stub.edges.size());
    const Edge& edge = diagram_.edges[stub.edges.front()];
    const std::string name = printable(diagram_.nameOf(stub.incoming ? edge.from : edge.to));
    return fmt::format("{} {}", way, elidedAtStart(name, labelFont, widestStubLabel));
  }

  void place(Layout layout) {
    diagram_.bounds = layout.levels.front();
    for (size_t i = 0; i < diagram_.frames.size(); ++i) {
      Frame& frame = diagram_.frames[i];
      frame.rect = layout.levels[i + 1];
      frame.title.at =
          frame.rect.corner() + Point{frameTitleIndent, baselineIn(0, frameTitleHeight, frameFont)};
    }
    for (size_t i = 0; i < diagram_.boxes.size(); ++i) diagram_.boxes[i].rect = layout.nodes[i];
    for (size_t i = 0; i < diagram_.stubs.size(); ++i) {
      Stub& stub = diagram_.stubs[i];
      stub.rect = layout.nodes[diagram_.boxes.size() + i];
      stub.label.at = stub.rect.corner() + Point{boxPadding, baselineIn(0, stubHeight, labelFont)};
      stub.curve = std::move(layout.curves[diagram_.edges.size() + i]);
      // The first of its edges shows its type there.
      if (const auto& corner = layout.labels[diagram_.edges.size() + i])
        layout.labels[stub.edges.front()] = corner;
    }
    for (size_t i = 0; i < diagram_.edges.size(); ++i) {
      Edge& edge = diagram_.edges[i];
      edge.curve = std::move(layout.curves[i]);
      if (layout.labels[i]) {
        edge.label.at = *layout.labels[i] + Point{0, baselineIn(0, labelHeight, labelFont)};
      } else {
        edge.label = {};
      }
    }
  }

  Diagram& diagram_;
  const GroupTree& tree_;
  BoxWriter writer_;
  std::vector<Home> homes_;  // By group.
  Plan plan_;                // Its nodes are the boxes, then the stubs; its edges likewise.
};

}  // namespace

BoxId Diagram::boxOf(const NodeRef& node) const {
  const ItemId item = tree->itemOf(node);
  return item == noId ? noId : boxOfItem[item];
}

BoxId Diagram::boxOf(const TensorRef& tensor) const {
  const ItemId item = tree->itemOf(tensor);
  return item == noId ? noId : boxOfItem[sourceOf(*tree, {.from = item}, boxOfItem).from];
}

std::string Diagram::nameOf(BoxId box) const {
  return boxes[box].item != noId ? tree->nameOf(boxes[box].item) : tree->groups[boxes[box].group].key;
}

std::vector<NodeRef> Diagram::nodesOf(BoxId box) const {
  std::vector<NodeRef> nodes;
  for (const ItemId item :
       boxes[box].group != noId ? tree->itemsIn(boxes[box].group) : std::vector{boxes[box].item}) {
    if (std::optional<NodeRef> node = tree->nodeRef(item)) nodes.push_back(std::move(*node));
  }
  return nodes;
}

Diagram buildDiagram(GroupTreePtr tree, const Inference* inference, const Options& options,
                     const Task& task) {
  task.report("Laying out");
  Diagram diagram = {.tree = std::move(tree), .options = options};
  diagram.states = groupStates(*diagram.tree, options);
  DiagramBuilder(diagram, inference).build(task);
  return diagram;
}

}  // namespace opscope::diagram
