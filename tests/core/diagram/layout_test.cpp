#include <cmath>
#include <random>

#include "diagram/layout/piece.h"
#include "diagram/writers.h"
#include "sketch.h"

namespace opscope::test {
namespace {

using namespace diagram;

struct RandomModel {
  GroupTreePtr tree;
  Inference inference;
  std::multiset<std::string> edges;
};

// Mostly near edges, with some long ones, cycles, self-loops, control edges, weights and name scopes.
RandomModel randomModel(uint32_t seed, uint32_t size) {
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
    for (int count = below(8) == 0 ? 0 : 1 + below(3); count > 0; --count)
      sources.insert(below(20) == 0 ? below(size) : std::max(to - 1 - below(5), 0));
    Node& node = sketch.graph().nodes[to];
    for (const int32_t from : sources) {
      (below(8) == 0 ? node.controlInputs : node.inputs).push_back(from);
      result.edges.insert(sketch.graph().nodes[from].name + ">" + node.name);
    }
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
    for (const Box& box : drawn.boxes)
      ASSERT_EQ(frame.rect.overlaps(box.rect), drawn.tree->isInside(box.parent, frame.group));
  }
  std::vector<int> stubEnds(drawn.edges.size());
  for (const Stub& stub : drawn.stubs) {
    const Rect& box = drawn.boxes[stub.box].rect;
    expectClear(stub.curve, stub.incoming ? stub.rect : box, stub.incoming ? box : stub.rect, boxes,
                drawn.bounds);
    for (const int32_t edge : stub.edges) ++stubEnds[edge];
  }
  for (size_t i = 0; i < drawn.edges.size(); ++i) {
    const Edge& edge = drawn.edges[i];
    ASSERT_EQ(stubEnds[i], edge.stubbed ? 2 : 0);
    if (!edge.stubbed)
      expectClear(edge.curve, drawn.boxes[edge.from].rect, drawn.boxes[edge.to].rect, boxes, drawn.bounds);
  }
}

TEST(Layout, RandomGraphsHaveNoOverlapsAndLoseNoEdge) {
  for (uint32_t seed = 0; seed < 24; ++seed) {
    SCOPED_TRACE(seed);
    const uint32_t size = seed == 0 ? 170 : 1 + 2 * seed;
    const RandomModel model = randomModel(seed, size);
    for (const int expand : {expandAll, 99, 1}) {
      const Diagram drawn =
          buildDiagram(model.tree, &model.inference, {.expand = expand, .horizontal = seed % 3 == 2});
      expectSound(drawn);
      EXPECT_EQ(nodesShown(drawn), size);
      if (expand > 1) {
        EXPECT_EQ(edgesOf(drawn), model.edges);
      }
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
  const Diagram drawn = draw(sketch.tree());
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

TEST(Layout, SweepsUncrossAndKeepApart) {
  const Piece crossed = {{3, 3}, {40, 40, 40, 80, 8, 40}, {0, 5, 1, 1, 4, 1, 2, 3, 1}};
  const Positions x = placeBySweeps(crossed, Task::none());
  EXPECT_TRUE(x[0] < x[1] && x[1] < x[2]);
  EXPECT_GE(x[4] - x[5], 24 + 17.9);
  EXPECT_GE(x[3] - x[4], 44 + 17.9);
}

TEST(Layout, APieceThatEndsGraphvizLosesNoOther) {
  const Piece good = {{1, 2}, {0, 40, 40}, {0, 1, 1, 0, 2, 1}};
  const Piece noSuchSlot = {{1, 3}, {0, 40, 40, 40}, {0, 9, 1}};
  const auto results = placeWithGraphviz({&good, &noSuchSlot}, Task::none());
  EXPECT_FALSE(results[1]);
  ASSERT_TRUE(results[0]);
  EXPECT_GE(std::abs((*results[0])[1] - (*results[0])[2]), 40 + 17);
}

TEST(Layout, CanBeCancelled) {
  const Piece piece = {{1, 2}, {0, 40, 40}, {0, 1, 1, 0, 2, 1}};
  Task task;
  task.cancel();
  EXPECT_THROW(placeWithGraphviz({&piece}, task), Cancelled);
}

TEST(Layout, AnEmptyGraphDraws) {
  const Diagram drawn = draw(Sketch().tree());
  EXPECT_TRUE(drawn.boxes.empty());
  EXPECT_THAT(toSvg({drawn, darkTheme()}), testing::EndsWith("</svg>\n"));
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
