#include <QClipboard>
#include <QComboBox>
#include <QGuiApplication>
#include <QLabel>
#include <QLineEdit>
#include <QProcess>
#include <QTabBar>
#include <QTreeWidget>
#include <filesystem>

#include "app/gui/window_fixture.h"
#include "support/onnx_graph.h"
#include "support/text_graph.h"
#include "tensor/npy.h"
#include "window/inspector/value_grid.h"

// Feeding and altering tensors, and asking why a value is what it is.
namespace opscope::gui {
namespace {

using test::floats;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

class WhatIf : public WindowTest {
 protected:
  void openDifference() {
    test::TextGraph graph;
    graph.node("y", "Sub", {graph.input("a", {3}), graph.input("b", {3})});
    openGraph(graph.text());
  }
  void runDiamondAt(const std::string& name) {
    openGraph(diamondGraph());
    setFirstInput("2");
    select(name);
    press("Ctrl+R");
  }
  void pickCell(int64_t column) {
    auto* grid = part("tensorViewer").findChild<ValueGrid*>();
    grid->setFocus();
    grid->setCurrent(0, column);
  }
  std::string pageInView() {
    const auto* tabs = part("tensorViewer").findChild<QTabBar*>();
    return tabs->tabText(tabs->currentIndex()).toStdString();
  }
};

TEST_F(WhatIf, ADroppedArchiveOrFolderFillsEveryInput) {
  openDifference();
  test::writeNpz(folder.path("in.npz"), {{"b", floats({3}, {1, 1, 1})}, {"a", floats({3}, {5, 6, 7})}});
  drop(folder.path("in.npz"));
  EXPECT_THAT(shownValues(), ElementsAre("4", "5", "6"));
  std::filesystem::create_directory(folder.path("set"));
  folder.write("set/a.npy", encodeNpy(floats({3}, {0, 0, 0})));
  folder.write("set/b.npy", encodeNpy(floats({3}, {1, 2, 3})));
  drop(folder.path("set"));
  EXPECT_THAT(shownValues(), ElementsAre("-1", "-2", "-3"));
  drop(folder.write("stranger.npy", encodeNpy(floats({3}, {0, 0, 0}))));
  EXPECT_THAT(message(), HasSubstr("named after none"));
}

TEST_F(WhatIf, ADroppedImageIsPreviewedAndItsClassNamed) {
  test::OnnxGraph graph;
  graph.output(graph.node("scores", "Flatten",
                          {graph.node("mean", "GlobalAveragePool", {graph.input("image", {1, 3, 8, 8})})}));
  folder.write("labels.txt", "red\ngreen\nblue\n");
  openGraph(graph.bytes(), "model.onnx");
  QImage image(16, 16, QImage::Format_RGB32);
  image.fill(qRgb(10, 255, 30));
  ASSERT_TRUE(image.save(QString::fromStdString(folder.path("leaf.png"))));
  drop(folder.path("leaf.png"));
  EXPECT_FALSE(part<QLabel>("imagePreview").pixmap().isNull());
  EXPECT_EQ(pageInView(), "Top");
  const auto first = [&](int column) {
    return part<QTreeWidget>("topList").topLevelItem(0)->text(column).toStdString();
  };
  EXPECT_EQ(first(3), "green");
  EXPECT_EQ(first(2), "255");
  choose("imageRange0", "0 to 1");
  EXPECT_EQ(first(2), "1");
}

TEST_F(WhatIf, TheViewerChoosesItsPageByWhatTheTensorIs) {
  test::OnnxGraph graph;
  const std::string filters = graph.constant("filters", {6, 2, 3, 3}, test::seededValues(108, 1));
  graph.node("root", "Abs", {graph.node("conv", "Conv", {graph.input("x", {1, 2, 10, 10}), filters})});
  graph.node("weights", "Softmax", {graph.input("scores", {1, 4, 5, 5})});
  graph.output(graph.node("mixed", "MatMul", {"weights", graph.input("values", {1, 4, 5, 2})}));
  graph.output(graph.node("flat", "Flatten", {"root"}));
  openGraph(graph.bytes(), "model.onnx");
  for (const auto& [name, page] : {std::pair("root", "Channels"), {"weights", "Heads"}, {"flat", "Line"}}) {
    select(name);
    press("Ctrl+R");
    EXPECT_EQ(pageInView(), page) << name;
  }
  select("conv");
  EXPECT_EQ(part<QComboBox>("rowsAxis").currentText().toStdString(), "H (8)");
  const diagram::Box& box = scene().diagram.boxes[scene().boxOf(node("conv"))];
  state().reveal(node("conv"));
  settle();
  clickAt(onScreen({box.rect.center().x, box.rect.y + box.rows.back().top + 5}));
  EXPECT_EQ(pageInView(), "Filters");
}

TEST_F(WhatIf, ZeroingAndClampingShowTheChangeDownstream) {
  runDiamondAt("left");
  trigger("Zero This Tensor");
  fill(part<QLineEdit>("inputNumbers0"), ":, 2");
  press("Return");
  EXPECT_THAT(shownValues(), ElementsAre("2", "0", "0"));
  select("sum");  // It was [0, 4, 0].
  EXPECT_THAT(shownValues(), ElementsAre("0", "4", "-6"));
  EXPECT_THAT(textOfLabel("tensorStatistics"), StartsWith("changed by 150%"));
  EXPECT_THAT(findingsText(), HasSubstr("'sum:0' changes by 150%"));
  EXPECT_EQ(state().shading()->tints[scene().boxOf(node("sum"))].value, 1.5);
  EXPECT_FALSE(state().shading()->tints[scene().boxOf(node("right"))].value.has_value());

  choose("inputKind0", "Clamped");
  fill(part<QLineEdit>("inputNumbers0"), "1, 3");
  press("Return");
  EXPECT_THAT(shownValues(), ElementsAre("0", "5", "-3"));
  choose("inputKind0", "Upstream");
  press("Ctrl+R");
  EXPECT_THAT(shownValues(), ElementsAre("0", "4", "0"));
  EXPECT_EQ(state().shading(), nullptr);
}

TEST_F(WhatIf, TheViewerZeroesTheChannelInView) {
  runDiamondAt("scaled");
  pickCell(1);
  part("tensorViewer").findChild<QAction*>("zeroChannel")->trigger();
  settle();
  EXPECT_THAT(shownValues(), ElementsAre("2", "0", "6"));
}

TEST_F(WhatIf, ARegionRunsOnItsOwnInputsAndShowsItsResult) {
  runDiamondAt("left");
  state().select({node("left"), node("sum"), node("right")});
  trigger("Run the Selection on Its Own Inputs");
  choose("inputKind0", "Numbers");
  fill(part<QLineEdit>("inputNumbers0"), "[[-1, 5, -3]]");
  press("Return");
  EXPECT_THAT(shownValues(), ElementsAre("1", "0", "3"));
}

TEST_F(WhatIf, TheCopiedCommandLineGivesTheSameNumbers) {
  runDiamondAt("left");
  trigger("Zero This Tensor");
  select("sum");
  trigger("For Run");
  QStringList words = QProcess::splitCommand(QGuiApplication::clipboard()->text().replace(u'\'', u'"'));
  ASSERT_EQ(words.takeFirst(), "opscope");
  std::vector<std::string> arguments;
  for (const QString& word : words + QStringList{"--json"}) arguments.push_back(word.toStdString());
  const test::ProgramResult result = test::runOpscope(arguments);
  EXPECT_THAT(shownValues(), ElementsAre("-2", "4", "-6"));
  EXPECT_THAT(result.out, AllOf(HasSubstr(R"("min": -6.0)"), HasSubstr(R"("max": 4.0)"))) << result.err;
}

TEST_F(WhatIf, WhyListsTheLargestTermsAndStepsBackAlongThem) {
  test::TextGraph graph;
  graph.node("twice", "AddV2", {graph.input("x", {1, 3}), "x"});
  graph.node("y", "MatMul", {"twice", graph.floats("w", {3, 2}, {1, 1, 1, -50, 1, 3})});
  openGraph(graph.text());
  drop(folder.write("x.npy", encodeNpy(floats({1, 3}, {1, 2, 3}))));
  pickCell(1);
  press("Ctrl+Y");
  EXPECT_THAT(textOfSheet("whySources"),
              AllOf(StartsWith("y:0[0, 1] = -180"), HasSubstr("3 terms"), HasSubstr("Term 1 is -200"),
                    HasSubstr("w:0[1, 1] = -50"), HasSubstr("Term 2 is 18")));
  press("Ctrl+B");
  EXPECT_THAT(selectedNames(), ElementsAre("twice"));
  EXPECT_THAT(textOfSheet("whySources"), StartsWith("twice:0[0, 1] = 4"));
  clickLink("x:0", "whySources");
  EXPECT_THAT(textOfSheet("whySources"),
              AllOf(StartsWith("x:0[0, 1] = 2"), HasSubstr("No node computes it")));
}

TEST_F(WhatIf, SteppingBackFollowsANan) {
  openGraph(diamondGraph() + nodeText("root", "Sqrt", {"scaled"}) +
            nodeText("end", "AddV2", {"sum", "root"}));
  setFirstInput("4");
  press("Ctrl+R");
  pickCell(1);
  press("Ctrl+Y");
  press("Ctrl+B");
  EXPECT_THAT(textOfSheet("whySources"),
              AllOf(StartsWith("root:0[0, 1] = NaN"), HasSubstr("scaled:0[0, 1] = -8")));
}

TEST_F(WhatIf, ANodesInputsOrAPinnedTensorStandBesideTheResult) {
  runDiamondAt("left");
  press("Ctrl+Shift+I");
  EXPECT_THAT(shownValues("viewerBeside"), ElementsAre("2", "-4", "6"));
  press("Ctrl+P");
  setFirstInput("1");
  press("Ctrl+R");
  EXPECT_THAT(shownValues("viewerBeside"), ElementsAre("2", "0", "6"));
  EXPECT_THAT(shownValues(), ElementsAre("1", "0", "3"));
}

}  // namespace
}  // namespace opscope::gui
