#include <QClipboard>
#include <QGuiApplication>
#include <random>

#include "app/gui/window_fixture.h"
#include "window/graph/minimap.h"

namespace opscope::gui {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

class CanvasTest : public WindowTest {
 protected:
  Emphasis emphasisOf(const std::string& name) {
    return state().highlights().boxes[scene().boxOf(node(name))];
  }

  // The first box on the screen that is a closed group.
  diagram::GroupId closedGroup() {
    for (const diagram::Box& box : scene().diagram.boxes) {
      if (box.group != noId && state().camera().shows(box.rect)) return box.group;
    }
    throw std::runtime_error("no closed group shows");
  }
};

TEST_F(CanvasTest, ClickSelectsAndCtrlClickAddsOrRemoves) {
  openGraph(diamondGraph());
  click("left");
  EXPECT_THAT(selectedNames(), ElementsAre("left"));
  click("right", Qt::ControlModifier);
  EXPECT_THAT(selectedNames(), ElementsAre("left", "right"));
  press("Ctrl+C");
  EXPECT_EQ(QGuiApplication::clipboard()->text().toStdString(), "left\nright");
  click("left", Qt::ControlModifier);
  EXPECT_THAT(selectedNames(), ElementsAre("right"));
  clickAt({5, 5});
  EXPECT_THAT(selectedNames(), IsEmpty());
}

TEST_F(CanvasTest, ClickOnAnEdgeSelectsItsTensor) {
  openGraph(diamondGraph());
  const diagram::BoxId left = scene().boxOf(node("left"));
  for (const diagram::Edge& edge : scene().diagram.edges) {
    if (edge.from != left) continue;
    const std::vector<diagram::Point> points = diagram::flattened(edge.curve);
    clickAt((onScreen(points[points.size() / 2 - 1]) + onScreen(points[points.size() / 2])) / 2);
  }
  EXPECT_THAT(state().selection(), ElementsAre(outputsOf(*state().document()->model, node("left")).front()));
  EXPECT_THAT(propertiesText(), HasSubstr("float32[d0, 3]"));
}

TEST_F(CanvasTest, ShiftDragAddsARegionAndAPlainDragPans) {
  openGraph(diamondGraph());
  click("x");
  drag({5, pointOn(node("left")).y() - 3}, {canvas().width() - 5, pointOn(node("left")).y() + 3},
       Qt::ShiftModifier);
  EXPECT_THAT(selectedNames(), UnorderedElementsAre("x", "left", "right"));
  const QPoint before = pointOn(node("left"));
  drag(before, before + QPoint(40, 25));
  EXPECT_EQ(pointOn(node("left")), before + QPoint(40, 25));
  EXPECT_EQ(selectedNames().size(), 3);
}

TEST_F(CanvasTest, WheelScrollsAndWithAModifierZoomsAtThePointer) {
  openGraph(diamondGraph());
  const QPoint before = pointOn(node("left"));
  turnWheel(before, 1);
  EXPECT_EQ(pointOn(node("left")), before + QPoint(0, 120));
  turnWheel(before, -1);
  for (const Qt::KeyboardModifier modifier : {Qt::ControlModifier, Qt::ShiftModifier, Qt::NoModifier}) {
    if (modifier == Qt::NoModifier) press("Ctrl+M");
    const double scale = state().camera().scale;
    turnWheel(before, 1, modifier);
    EXPECT_GT(state().camera().scale, scale);
    EXPECT_LE((pointOn(node("left")) - before).manhattanLength(), 2);
  }
}

TEST_F(CanvasTest, KeysZoomAndFitAndTheMinimapShowsWhatIsOutOfView) {
  openGraph(deepGraph(30, false));
  const Minimap& minimap = *canvas().findChild<Minimap*>();
  EXPECT_TRUE(minimap.isVisible());
  press("Space");
  EXPECT_TRUE(state().camera().shows(scene().diagram.bounds));
  EXPECT_FALSE(minimap.isVisible());
  press("Shift+Backspace");
  EXPECT_DOUBLE_EQ(state().camera().scale, 1);
  press("Shift+Up");
  EXPECT_GT(state().camera().scale, 1);
  press("Shift+Down");
  press("Shift+Down");
  EXPECT_LT(state().camera().scale, 1);
}

TEST_F(CanvasTest, ArrowKeysFollowEdgesInBothDirectionsOfFlow) {
  openGraph(diamondGraph());
  click("x");
  press("Down");
  EXPECT_THAT(selectedNames(), ElementsAre("scaled"));
  press("Down");
  const std::vector<std::string> branch = selectedNames();
  press(pointOn(state().selection()[0]).x() < std::max(pointOn(node("left")).x(), pointOn(node("right")).x())
            ? "Right"
            : "Left");
  EXPECT_THAT((std::vector{branch[0], selectedNames()[0]}), UnorderedElementsAre("left", "right"));
  press("Up");
  EXPECT_THAT(selectedNames(), ElementsAre("scaled"));
  press("Ctrl+K");
  EXPECT_LT(pointOn(node("x")).x(), pointOn(node("scaled")).x());
  press("Left");
  EXPECT_THAT(selectedNames(), ElementsAre("x"));
}

TEST_F(CanvasTest, TraceDimsAllButAncestorsAndDescendants) {
  openGraph(diamondGraph());
  click("left");
  press("T");
  EXPECT_EQ(emphasisOf("right"), Emphasis::Dimmed);
  for (const char* name : {"x", "scaled", "sum"}) EXPECT_EQ(emphasisOf(name), Emphasis::Plain) << name;
  press("T");
  EXPECT_EQ(emphasisOf("right"), Emphasis::Plain);
}

TEST_F(CanvasTest, NetronsKeysChangeWhatBoxesShow) {
  openGraph(diamondGraph());
  const auto rows = [&] { return scene().diagram.boxes[scene().boxOf(node("scaled"))].rows.size(); };
  const size_t withWeights = rows();
  press("Ctrl+I");
  EXPECT_EQ(rows(), withWeights - 1);
  press("Ctrl+U");
  EXPECT_TRUE(scene().diagram.options.showNames);
  press("Ctrl+D");
  EXPECT_TRUE(scene().diagram.options.showAttributes);
}

TEST_F(CanvasTest, DoubleClickOpensAndClosesAGroupUnderThePointer) {
  openGraph(deepGraph(60, false));
  const diagram::GroupId group = closedGroup();
  const QPoint pointer = pointOn(GroupRef{group});
  const auto underPointer = [&] {
    return scene().hitAt(state().camera().toScene({1.0 * pointer.x(), 1.0 * pointer.y()}), 1);
  };
  doubleClickAt(pointer);
  EXPECT_EQ(underPointer(), (Hit{Hit::Kind::FrameTitle, scene().frameOfGroup[group]}));
  doubleClickAt(pointer);
  EXPECT_EQ(underPointer(), (Hit{Hit::Kind::Box, scene().boxOfGroup[group]}));
  press("Backspace");
  EXPECT_NE(scene().frameOfGroup[group], noId);
  press("Alt+Right");
  EXPECT_EQ(scene().frameOfGroup[group], noId);
  press("Return");
  EXPECT_NE(scene().frameOfGroup[group], noId);
}

TEST_F(CanvasTest, SelectingARepeatedBlockMarksItsTwins) {
  openGraph(deepGraph(50, true));
  const diagram::GroupId repeat = closedGroup();
  EXPECT_EQ(scene().diagram.tree->groups[repeat].repeats, 50);
  doubleClickAt(pointOn(GroupRef{repeat}));
  clickAt(pointOn(GroupRef{closedGroup()}));
  const std::vector<Emphasis>& boxes = state().highlights().boxes;
  EXPECT_EQ(std::count(boxes.begin(), boxes.end(), Emphasis::Selected), 1);
  EXPECT_EQ(std::count(boxes.begin(), boxes.end(), Emphasis::Related), 49);
}

TEST_F(CanvasTest, AStubJumpsToItsOtherEndAndBackspaceReturns) {
  openGraph(deepGraph(35, false) + nodeText("far", "AddV2", {"layer_34/step_3", "layer_0/step_0"}));
  const auto& stubs = scene().diagram.stubs;
  const auto stub =
      std::find_if(stubs.begin(), stubs.end(), [](const diagram::Stub& one) { return !one.incoming; });
  ASSERT_NE(stub, stubs.end());
  const QPoint place = onScreen(stub->rect.center());
  clickAt(place);
  EXPECT_THAT(selectedNames(), ElementsAre("far"));
  EXPECT_TRUE(canvas().rect().contains(pointOn(node("far"))));
  press("Backspace");
  EXPECT_EQ(onScreen(stub->rect.center()), place);
}

TEST_F(CanvasTest, FocusShowsOnlyANeighbourhood) {
  openGraph(deepGraph(30, false));
  const size_t all = scene().diagram.boxes.size();
  click("layer_0/step_1");
  press("F");
  EXPECT_LT(scene().diagram.boxes.size(), all / 2);
  state().reveal(node("layer_29/step_1"));
  settle();
  EXPECT_EQ(scene().diagram.boxes.size(), all);
}

TEST(SpatialIndex, FindsWhatAScanFinds) {
  std::mt19937 random(1);
  const auto rect = [&](unsigned size) {
    return diagram::Rect{1.0 * (random() % 1000), 1.0 * (random() % 1000), 1.0 + random() % size,
                         1.0 + random() % size};
  };
  std::vector<diagram::Rect> rects(2000);
  for (diagram::Rect& one : rects) one = rect(40);
  const SpatialIndex index(rects);
  for (int query = 0; query < 100; ++query) {
    const diagram::Rect area = rect(600);
    std::vector<int32_t> expected;
    for (int32_t i = 0; i < std::ssize(rects); ++i) {
      if (rects[i].overlaps(area)) expected.push_back(i);
    }
    std::vector<int32_t> found = index.overlapping(area);
    std::sort(found.begin(), found.end());
    ASSERT_EQ(found, expected);
  }
}

}  // namespace
}  // namespace opscope::gui
