#include <cmath>
#include <random>

#include "diagram/boxes.h"
#include "diagram/layout/piece.h"
#include "diagram/writers.h"
#include "sketch.h"

namespace opscope::test {
namespace {

using namespace diagram;

struct RandomModel {
  GroupTreePtr tree;
  Inference inference;
  size_t dataEdges = 0;
};

// Mostly near edges, with some long ones, cycles, self-loops, control edges, weights and name scopes.
// A braided one is narrow, but has no rank of one slot, so that its pieces meet at wider seams.
RandomModel randomModel(uint32_t seed, uint32_t size, bool braided = false) {
  std::mt19937 random(seed);
  const auto below = [&](uint32_t bound) { return static_cast<int32_t>(random() % bound); };
  Sketch sketch;
  for (uint32_t i = 0; i < size; ++i) {
    const std::string scope =
        below(5) == 0 ? "" : "s" + std::to_string(i / 12) + "/t" + std::to_string(below(2)) + "/";
    sketch.node(std::string(1 + below(14), static_cast<char>('A' + below(3))),
                scope + "n" + std::to_string(i), {});
  }
  RandomModel result;
  for (int32_t to = 0; to < static_cast<int32_t>(size); ++to) {
    std::set<int32_t> sources;
    if (braided && to >= 2) sources = {to - 1, to - 2};
    for (int count = below(8) == 0 ? 0 : 1 + below(3); count > 0; --count)
      sources.insert(below(braided ? 60 : 20) == 0 ? below(size) : std::max(to - 1 - below(5), 0));
    Node& node = sketch.graph().nodes[to];
    for (const int32_t from : sources) {
      (below(8) == 0 ? node.controlInputs : node.inputs).push_back(from);
    }
    result.dataEdges += node.inputs.size();
    if (below(3) == 0) node.inputs.push_back(sketch.weight({below(9) + 1, 3}));
  }
  result.inference.graph = 0;
  for (size_t i = 0; i < sketch.graph().values.size(); ++i)
    result.inference.types.push_back({DType::Float32, Dims(below(5), 224)});
  result.tree = sketch.tree();
  return result;
}

// Whether a straight line comes inside the rectangle.
bool enters(Point a, Point b, const Rect& rect) {
  double first = 0;
  double last = 1;
  const auto clip = [&](double start, double change, double low, double high) {
    if (change == 0 && (start <= low || start >= high)) last = -1;
    if (change == 0) return;
    first = std::max(first, std::min((low - start) / change, (high - start) / change));
    last = std::min(last, std::max((low - start) / change, (high - start) / change));
  };
  clip(a.x, b.x - a.x, rect.x, rect.right());
  clip(a.y, b.y - a.y, rect.y, rect.bottom());
  return first < last;
}

void expectClear(const Curve& curve, const Rect& from, const Rect& to, const std::vector<Rect>& obstacles,
                 const Rect& bounds) {
  ASSERT_EQ(curve.size() % 3, 1U);
  EXPECT_TRUE(from.grown(0.01).contains(curve.front()) && to.grown(0.01).contains(curve.back()));
  const std::vector<Point> points = flattened(curve);
  for (size_t i = 1; i < points.size(); ++i) {
    ASSERT_TRUE(bounds.contains(points[i]));
    for (const Rect& rect : obstacles) ASSERT_FALSE(enters(points[i - 1], points[i], rect));
  }
}

void expectSound(const Diagram& drawn) {
  std::vector<Rect> boxes;
  for (const Box& box : drawn.boxes) boxes.push_back(box.rect.grown(-0.01));
  for (const Stub& stub : drawn.stubs) boxes.push_back(stub.rect.grown(-0.01));
  std::vector<Rect> all = boxes;
  for (const Frame& frame : drawn.frames) all.push_back(boundsOf(frame.title));
  for (const Edge& edge : drawn.edges) {
    if (!edge.label.text.empty()) all.push_back(boundsOf(edge.label).grown(-0.3));
  }
  for (size_t i = 0; i < all.size(); ++i) {
    ASSERT_TRUE(drawn.bounds.contains(all[i].corner()) &&
                drawn.bounds.contains({all[i].right(), all[i].bottom()}));
    for (size_t k = 0; k < i; ++k)
      ASSERT_FALSE(all[i].overlaps(all[k])) << i << " and " << k << " of " << boxes.size();
  }
  for (const Frame& frame : drawn.frames) {
    ASSERT_TRUE(frame.rect.contains(frame.title.at) && boundsOf(frame.title).right() < frame.rect.right());
    for (const Box& box : drawn.boxes)
      ASSERT_EQ(frame.rect.overlaps(box.rect), drawn.tree->isInside(box.parent, frame.group));
  }
  std::vector<int> stubEnds(drawn.edges.size());
  for (const Stub& stub : drawn.stubs) {
    const Rect& box = drawn.boxes[stub.box].rect;
    expectClear(stub.curve, stub.incoming ? stub.rect : box, stub.incoming ? box : stub.rect, all,
                drawn.bounds);
    for (const int32_t edge : stub.edges) ++stubEnds[edge];
  }
  for (size_t i = 0; i < drawn.edges.size(); ++i) {
    const Edge& edge = drawn.edges[i];
    ASSERT_EQ(stubEnds[i], edge.stubbed ? 2 : 0);
    if (!edge.stubbed)
      expectClear(edge.curve, drawn.boxes[edge.from].rect, drawn.boxes[edge.to].rect, all, drawn.bounds);
  }
}

bool leadsTo(const Diagram& drawn, BoxId from, BoxId to) {
  std::set<BoxId> reached = {from};
  for (size_t before = 0; before < reached.size();) {
    before = reached.size();
    for (const Edge& edge : drawn.edges) {
      if (reached.contains(edge.from)) reached.insert(edge.to);
    }
  }
  return reached.contains(to);
}

// Where groups are closed, one edge may stand for several. A longer way will do for a control edge.
void expectEveryLinkDrawn(const Diagram& drawn) {
  std::set<std::pair<BoxId, BoxId>> joined;
  for (const Edge& edge : drawn.edges) joined.emplace(edge.from, edge.to);
  for (const Link& link : drawn.tree->links) {
    const std::pair ends = {drawn.boxOfItem[link.from], drawn.boxOfItem[link.to]};
    ASSERT_TRUE(ends.first == ends.second || joined.contains(ends) ||
                (link.value == noId && leadsTo(drawn, ends.first, ends.second)));
  }
}

bool cross(const std::vector<Point>& one, const std::vector<Point>& other) {
  const auto isLeft = [](Point p, Point q, Point r) {
    return (q.x - p.x) * (r.y - p.y) > (q.y - p.y) * (r.x - p.x);
  };
  const auto parts = [&](Point a, Point b, Point c, Point d) { return isLeft(a, b, c) != isLeft(a, b, d); };
  if (one.back().y < other.front().y || other.back().y < one.front().y) return false;
  for (size_t i = 1; i < one.size(); ++i) {
    for (size_t k = 1; k < other.size(); ++k) {
      if (parts(one[i - 1], one[i], other[k - 1], other[k]) &&
          parts(other[k - 1], other[k], one[i - 1], one[i]))
        return true;
    }
  }
  return false;
}

// The pairs of edges that cross and have no box in common, in a graph with no stubs or cycles.
int crossingsOf(const Diagram& drawn) {
  std::vector<std::vector<Point>> lines;
  int crossings = 0;
  for (const Edge& edge : drawn.edges) {
    lines.push_back(flattened(edge.curve));
    for (size_t i = 0; i + 1 < lines.size(); ++i) {
      const Edge& other = drawn.edges[i];
      const bool apart =
          edge.from != other.from && edge.to != other.to && edge.from != other.to && edge.to != other.from;
      crossings += apart && cross(lines.back(), lines[i]) ? 1 : 0;
    }
  }
  return crossings;
}

TEST(Layout, RandomGraphsHaveNoOverlapsAndLoseNoEdge) {
  size_t stubs = 0;
  size_t frames = 0;
  ptrdiff_t closedGroups = 0;
  for (uint32_t seed = 0; seed < 24; ++seed) {
    SCOPED_TRACE(seed);
    const uint32_t size = seed < 3 ? 170 : 2 * seed - 5;
    const RandomModel model = randomModel(seed, size, seed == 1 || seed == 2);
    for (const int expand : {expandAll, 99, 1}) {
      const Diagram drawn =
          buildDiagram(model.tree, &model.inference, {.expand = expand, .horizontal = seed % 3 == 2});
      expectSound(drawn);
      expectEveryLinkDrawn(drawn);
      EXPECT_EQ(nodesShown(drawn), size);
      if (expand > 1) {
        EXPECT_EQ(std::ranges::count(drawn.edges, false, &Edge::isControl), model.dataEdges);
      }
      stubs += drawn.stubs.size();
      frames += drawn.frames.size();
      closedGroups += std::ranges::count_if(drawn.boxes, [](const Box& box) { return box.group != noId; });
    }
  }
  EXPECT_TRUE(stubs > 0 && frames > 0 && closedGroups > 0);
}

TEST(Layout, ALabelBetweenLongEdgesGetsRoom) {
  Sketch sketch;
  const std::vector<ValueId> inputs = {sketch.input("a"), sketch.input("b"), sketch.input("c")};
  ValueId x = sketch.node("Mix", "", inputs);
  for (int i = 0; i < 4; ++i) x = sketch.node("Neg", "", {x});
  // The chain has to stand between the other two.
  const ValueId left = sketch.node("Add", "", {inputs[0], x});
  sketch.node("Add", "", {left, sketch.node("Add", "", {x, inputs[2]})});
  Inference inference = {.graph = 0};
  inference.types.assign(sketch.graph().values.size(), {DType::Float32, Dims(5, 224)});
  const Diagram drawn = buildDiagram(sketch.tree(), &inference, {});
  expectSound(drawn);
  for (const Edge& edge : drawn.edges) {
    if (drawn.boxes[edge.to].title == "Neg") {
      EXPECT_EQ(edge.label.text, edge.type);
    }
  }
}

TEST(Layout, ControlEdgesThatOthersImplyAreLeftOut) {
  Sketch sketch;
  const ValueId a = sketch.node("Op", "a", {});
  const ValueId b = sketch.node("Op", "b", {a});
  sketch.last().controlInputs = {0};
  sketch.node("Op", "c", {});
  sketch.last().controlInputs = {0, 1};
  sketch.node("Op", "d", {sketch.node("Merge", "merge", {b}, Role::Merge)});
  sketch.last().controlInputs = {1};
  EXPECT_THAT(edgesOf(draw(sketch.tree())),
              testing::UnorderedElementsAre("a>b", "b>c", "b>merge", "merge>d", "b>d"));
}

TEST(Layout, KeepSidesMirrorsAllThatIsDrawn) {
  for (uint32_t seed = 0; seed < 6; ++seed) {
    SCOPED_TRACE(seed);
    const RandomModel model = randomModel(seed, seed < 2 ? 170 : 40);
    const bool horizontal = seed % 2 == 1;
    const Diagram drawn =
        buildDiagram(model.tree, &model.inference, {.expand = seed < 4 ? 99 : 1, .horizontal = horizontal});
    Diagram next = drawn;
    keepSides(next, drawn);
    EXPECT_EQ(toSvg({next, lightTheme()}), toSvg({drawn, lightTheme()}));

    Diagram earlier = drawn;
    for (Box& box : earlier.boxes) {
      Rect& rect = box.rect;
      rect = rect.moved(horizontal ? Point{0, drawn.bounds.height - 2 * rect.center().y}
                                   : Point{drawn.bounds.width - 2 * rect.center().x, 0});
    }
    keepSides(next, earlier);
    expectSound(next);
    for (const Edge& edge : next.edges) {
      const auto offsetIn = [&](const Diagram& diagram) {
        const Point from = diagram.boxes[edge.from].rect.center();
        const Point to = diagram.boxes[edge.to].rect.center();
        return horizontal ? to.y - from.y : to.x - from.x;
      };
      ASSERT_TRUE(edge.stubbed || std::abs(offsetIn(next) - offsetIn(earlier)) < 0.01 ||
                  std::abs(offsetIn(next)) < 10);
    }
    for (const Stub& stub : next.stubs) EXPECT_TRUE(stub.rect.contains(stub.label.at));
  }
}

TEST(Layout, KeepSidesLeavesSeparatePartsWhereTheyAre) {
  Sketch sketch;
  sketch.node("Neg", "", {sketch.node("Add", "", {sketch.input("a"), sketch.input("b")})});
  for (const char* name : {"c", "d", "e"}) sketch.node("Abs", "", {sketch.input(name)});
  const Diagram drawn = draw(sketch.tree());
  Diagram earlier = drawn;
  std::swap(earlier.boxes[0].rect, earlier.boxes[1].rect);
  Diagram next = drawn;
  keepSides(next, earlier);
  EXPECT_NE(next.boxes[0].rect.x < next.boxes[1].rect.x, drawn.boxes[0].rect.x < drawn.boxes[1].rect.x);
  EXPECT_EQ(next.boxes[2].rect.corner(), drawn.boxes[2].rect.corner());
}

// Residual blocks of random lengths. Weights are prepared beside each step, so no rank has just one slot.
GroupTreePtr planarNetwork(uint32_t seed) {
  std::mt19937 random(seed);
  Sketch sketch;
  const auto scaled = [&](ValueId x) {
    ValueId scale = sketch.node("Source", "", {});
    for (int step = 0; step < 3; ++step) scale = sketch.node("Prepare", "", {scale});
    return sketch.node("Add", "", {sketch.node("Mul", "", {x, scale}), sketch.node("Shift", "", {scale})});
  };
  ValueId x = sketch.input("x");
  for (int block = 0; block < 40; ++block) {
    const ValueId skip = x;
    for (auto steps = 1 + random() % 3; steps > 0; --steps) x = scaled(sketch.node("Conv", "", {x}));
    x = sketch.node("Add", "", {x, skip});
  }
  // The file's order must not be what uncrosses it.
  std::vector<Node>& nodes = sketch.graph().nodes;
  for (size_t i = 1; i < nodes.size(); ++i) std::swap(nodes[i], nodes[random() % (i + 1)]);
  for (NodeId id = 0; id < std::ssize(nodes); ++id) sketch.graph().values[nodes[id].outputs[0]].producer = id;
  return sketch.tree();
}

TEST(Layout, ALongPlanarGraphOfManyPiecesHasNoCrossingsAndDoesNotDrift) {
  for (uint32_t seed = 0; seed < 5; ++seed) {
    const Diagram drawn = draw(planarNetwork(seed), {.expand = expandAll});
    ASSERT_TRUE(drawn.stubs.empty());
    EXPECT_EQ(crossingsOf(drawn), 0) << seed;
    EXPECT_LT(drawn.bounds.width, 1200) << seed;
  }
}

TEST(Layout, CrossesNoMoreThanItMust) {
  // Three boxes that each read the same three take nine crossings in any order.
  Sketch sketch;
  std::vector<ValueId> layer = {sketch.input("a"), sketch.input("b"), sketch.input("c")};
  for (int i = 0; i < 2; ++i)
    layer = {sketch.node("A", "", layer), sketch.node("B", "", layer), sketch.node("C", "", layer)};
  EXPECT_EQ(crossingsOf(draw(sketch.tree())), 18);
}

TEST(Layout, ChainsMeetTheirPortsOfAFrameUncrossed) {
  for (const bool swapped : {false, true}) {
    Sketch sketch;
    const GraphId function = sketch.beginGraph("f");
    const ValueId left = sketch.node("Neg", "neg", {sketch.input("a")});
    const ValueId right = sketch.node("Abs", "abs", {sketch.input("b")});
    sketch.output(sketch.node("Mul", "mul", {left, right}));
    sketch.backToMain();
    const ValueId x = sketch.input("x");
    std::vector<ValueId> chains = {x, x};
    for (int i = 0; i < 3; ++i)
      chains = {sketch.node("Sin", "", {chains[0]}), sketch.node("Cos", "", {chains[1]})};
    if (swapped) std::swap(chains[0], chains[1]);
    sketch.call("call", function, chains);
    EXPECT_EQ(crossingsOf(draw(sketch.tree())), 0) << swapped;
  }
}

TEST(Layout, WhatPreparesAnInputStandsByItsReader) {
  Sketch sketch;
  const ValueId mask = sketch.input("mask");
  ValueId x = sketch.input("x");
  for (int layer = 0; layer < 10; ++layer) {
    x = sketch.node("Add", "", {x, sketch.node("Scale", "", {sketch.node("Invert", "", {mask})})});
    for (int i = 0; i < 30; ++i) x = sketch.node("Relu", "", {x});
  }
  const Diagram drawn = draw(sketch.tree(), {.expand = expandAll});
  for (const Edge& edge : drawn.edges) {
    if (drawn.nameOf(edge.from) != "mask") {
      EXPECT_LT(drawn.boxes[edge.to].rect.y - drawn.boxes[edge.from].rect.y, 200);
    }
  }
}

TEST(Layout, TheSameModelGivesTheSameBytes) {
  const auto svg = [] {
    const RandomModel model = randomModel(7, 120);
    return toSvg({buildDiagram(model.tree, &model.inference, {}), lightTheme()});
  };
  EXPECT_EQ(svg(), svg());
}

TEST(Layout, StubsOnlyWhatIsLongOrFansOutWidely) {
  Sketch sketch;
  const ValueId mask = sketch.input("mask");
  const ValueId start = sketch.input("x");
  ValueId x = start;
  for (int block = 0; block < 10; ++block) {
    const ValueId skip = x;
    for (int i = 0; i < 8; ++i) x = sketch.node("Relu", "", i == 4 ? std::vector{x, mask} : std::vector{x});
    x = sketch.node("Add", "", {x, skip});
  }
  sketch.node("Add", "end", {x, start});
  const Diagram drawn = draw(sketch.tree(), {.expand = expandAll});
  expectSound(drawn);
  std::multiset<std::string> stubbed;
  for (const Edge& edge : drawn.edges) {
    if (edge.stubbed) stubbed.insert(drawn.nameOf(edge.from));
  }
  EXPECT_EQ(stubbed.count("mask"), 9U);
  EXPECT_EQ(stubbed.count("x"), 1U);
  EXPECT_EQ(stubbed.size(), 10U);
}

TEST(Layout, SeamsDoNotShow) {
  // Two strands that never meet: every seam is two slots wide, and a wrong stitch would cross or bend them.
  Sketch sketch;
  const ValueId x = sketch.input("x");
  std::vector<ValueId> strands = {x, x};
  for (int i = 0; i < 500; ++i) {
    strands = {sketch.node("Left", "", {strands[0]}), sketch.node("Right", "", {strands[1]})};
  }
  sketch.node("Add", "", strands);
  const Diagram drawn = draw(sketch.tree(), {.expand = expandAll});
  for (size_t i = 3; i + 1 < drawn.boxes.size(); ++i)
    ASSERT_NEAR(drawn.boxes[i].rect.x, drawn.boxes[i - 2].rect.x, 1) << i;
}

TEST(Layout, PlacingKeepsTheOrderEvenWhereItCrosses) {
  // Slots 4 and 6 have nothing above them, and 6 nothing below either.
  const Piece crossed = {{3, 4, 2},
                         {40, 40, 40, 80, 8, 40, 16, 40, 40},
                         {{0, 5, 2}, {1, 5, 2}, {2, 3, 3}, {3, 8, 2}, {4, 7, 2}}};
  for (const Positions& x : {placeBySweeps(crossed, Task::none()),
                             placeWithGraphviz({&crossed}, Task::none())[0].value_or(Positions(9))}) {
    for (const size_t slot : {1, 2, 4, 5, 6, 8})
      EXPECT_GE(x[slot] - x[slot - 1], (crossed.widths[slot] + crossed.widths[slot - 1]) / 2.0 + 17) << slot;
  }
}

TEST(Layout, APieceThatEndsGraphvizLosesNoOther) {
  const Piece good = {{1, 2}, {0, 40, 40}, {{0, 1, 1}, {0, 2, 1}}};
  const Piece noSuchSlot = {{1, 9}, {0, 40, 40, 40}, {{0, 9, 1}}};
  const auto results = placeWithGraphviz({&good, &noSuchSlot}, Task::none());
  EXPECT_FALSE(results[1]);
  ASSERT_TRUE(results[0]);
  EXPECT_GE(std::abs((*results[0])[1] - (*results[0])[2]), 40 + 17);
}

TEST(Layout, CanBeCancelled) {
  const Piece piece = {{1, 2}, {0, 40, 40}, {{0, 1, 1}, {0, 2, 1}}};
  Task task;
  task.cancel();
  EXPECT_THROW(placeWithGraphviz({&piece}, task), Cancelled);
}

TEST(Layout, AnEmptyGraphDraws) {
  const Diagram drawn = draw(Sketch().tree());
  EXPECT_TRUE(drawn.boxes.empty());
  EXPECT_THAT(toSvg({drawn, darkTheme()}), testing::EndsWith("</svg>\n"));
}

TEST(Text, AShapeWithAnExpressionIsAList) {
  const auto label = [](DType dtype, const Dims& dims) { return typeLabel({dtype, dims}); };
  const Dim batch = Dim::named("batch");
  EXPECT_EQ(label(DType::Float32, {batch, 16, Dim::unknown()}), "batch×16×?");
  EXPECT_EQ(label(DType::Float32, {batch * 16, 32}), "[16*batch, 32]");
  EXPECT_EQ(label(DType::Int64, {2, Dim::parse("past+seq")}), "int64[2, past + seq]");
  EXPECT_EQ(label(DType::Float32, {Dim::named("h//2"), 3}), "[h//2, 3]");
  EXPECT_EQ(label(DType::Int64, {batch, 16}), "int64[batch×16]");
}

TEST(Text, AnSvgNamesItsElements) {
  Sketch sketch;
  sketch.node("Neg", "net/neg", {sketch.node("Abs", "net/</title>&\x01", {sketch.input("x")})});
  const std::string svg = toSvg({draw(sketch.tree(), {.expand = 1}), lightTheme()});
  for (const char* start : {"<g id=\"frame-0\"><title>net</title>", "<g id=\"edge-0\"><title>x\n1×8</title>",
                            "<g id=\"box-0\"><title>x</title>",
                            "<g id=\"box-1\"><title>net/&lt;/title&gt;&amp;\\x01\nAbs</title>"})
    EXPECT_THAT(svg, testing::HasSubstr(start));
}

TEST(Text, StaysTextAndFitsItsBox) {
  Sketch sketch;
  const std::string awkward = "<b>&\"\x01\xff\\N" + std::string(300, 'W');
  sketch.node(awkward, "名前/" + awkward, {sketch.input(awkward), sketch.weight({2, 2})});
  const Diagram drawn = draw(sketch.tree(), {.showNames = true});
  for (const Box& box : drawn.boxes) {
    for (const Row& row : box.rows) {
      for (const TextRun& run : row.runs) EXPECT_LT(boundsOf(run).right(), box.rect.width);
    }
  }
  const Picture picture = {drawn, lightTheme()};
  EXPECT_THAT(toSvg(picture), testing::HasSubstr(R"(>&lt;b&gt;&amp;"\x01\xff\NWWW)"));
  EXPECT_THAT(toDot(picture), testing::HasSubstr(R"(label="<b>&amp;\"\\x01\\xff\\NWWW)"));
  EXPECT_THAT(toJson(picture), testing::HasSubstr(R"("op": "<b>&\"\\x01\\xff\\NWWW)"));
}

}  // namespace
}  // namespace opscope::test
