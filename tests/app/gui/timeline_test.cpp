#include <qtestmouse.h>

#include <QLineEdit>
#include <QSlider>

#include "app/gui/window_fixture.h"
#include "support/onnx_graph.h"

namespace opscope::gui {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

class TimelineOfNodes : public WindowTest {
 protected:
  // From 2: 4, 16, 256, 65536, its negative, and NaN.
  void runChain() {
    test::OnnxGraph graph;
    std::string last = graph.input("x", {3});
    for (const char* name : {"a", "b", "c", "d"}) last = graph.node(name, "Mul", {last, last});
    graph.output(graph.node("f", "Sqrt", {graph.node("e", "Neg", {last})}));
    openGraph(graph.bytes(), "model.onnx");
    setFirstInput("2");
    press("Ctrl+Shift+R");
  }
  void filter(const char* query) {
    press("Ctrl+T");
    type(query);
    press("Return");
  }
};

TEST_F(TimelineOfNodes, AFilterGoesToTheFirstNodeThatMatches) {
  runChain();
  for (const auto& [query, first] :
       {std::pair("max>1e4", "d"), {"NaN", "f"}, {"abs > 100 neg", "e"}, {"max<=16 max>4", "b"}}) {
    filter(query);
    EXPECT_THAT(selectedNames(), ElementsAre(first)) << query;
  }
  filter("abs>100");
  press("Return");
  EXPECT_THAT(shownValues(), ElementsAre("65536", "65536", "65536"));
  EXPECT_THAT(textOfLabel("timelineReadout"), StartsWith("3 match"));
  filter("size>3");
  EXPECT_THAT(textOfLabel("timelineReadout"), HasSubstr("write a test as"));
}

TEST_F(TimelineOfNodes, NoMatchIsNoAllClearForNodesThatHaveNotRun) {
  runChain();
  setFirstInput("3");
  filter("nan");
  EXPECT_THAT(textOfLabel("timelineReadout"), StartsWith("0 match; 6 have not run"));
}

TEST_F(TimelineOfNodes, TheMouseScrubsAndTheKeysStep) {
  runChain();
  QWidget& strip = part("timeline");
  QTest::mouseClick(&strip, Qt::LeftButton, {}, {strip.width() / 4, 10});
  settle();
  EXPECT_THAT(shownValues(), ElementsAre("16", "16", "16"));
  press("Ctrl+.");
  EXPECT_EQ(textOfLabel("timelineReadout"), "3 of 6: c, 256 to 256");
  QMouseEvent move(QEvent::MouseMove, QPointF(2, 10), QPointF(), Qt::NoButton, Qt::LeftButton, {});
  QCoreApplication::sendEvent(&strip, &move);
  settle();
  EXPECT_THAT(selectedNames(), ElementsAre("a"));
  choose("timelinePlot", "Time");
  EXPECT_THAT(textOfLabel("timelineReadout"), HasSubstr(" ms"));
}

TEST_F(TimelineOfNodes, ATensorInALoopHasASliderForItsIteration) {
  test::OnnxGraph body, graph;
  body.input("i", {}, DType::Int64);
  body.output(body.node("more", "Identity", {body.input("goes", {}, DType::Bool)}));
  body.output(body.node("doubled", "Add", {body.input("value", {3}), "value"}));
  graph.output(graph.node("loop", "Loop",
                          {graph.constant("count", {}, {5}, DType::Int64), "", graph.input("x", {3})},
                          {{"body", &body}}));
  openGraph(graph.bytes(), "model.onnx");
  setFirstInput("1");
  press("Ctrl+F");
  type("doubled");
  press("Return");
  press("Ctrl+R");
  EXPECT_THAT(shownValues(), ElementsAre("32", "32", "32"));
  EXPECT_EQ(part<QSlider>("iteration").maximum(), 5);
  part<QSlider>("iteration").setValue(2);
  settle();
  EXPECT_THAT(shownValues(), ElementsAre("4", "4", "4"));
}

}  // namespace
}  // namespace opscope::gui
