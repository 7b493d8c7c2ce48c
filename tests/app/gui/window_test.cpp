#include <qtestsupport_core.h>

#include <QAbstractButton>
#include <QAbstractItemModelTester>
#include <QAbstractItemView>
#include <QApplication>
#include <QDockWidget>
#include <QLabel>
#include <QLineEdit>
#include <QSemaphore>
#include <QTableView>
#include <QTextBrowser>

#include "app/gui/window_fixture.h"
#include "base/error.h"
#include "support/torch_graph.h"
#include "window/graph/graph_view.h"
#include "window/panels/op_browser.h"

namespace opscope::gui {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::StartsWith;
using testing::StrCaseEq;

constexpr const char* library = R"(library {
  function { signature { name: "twice" input_arg { name: "a" type: DT_FLOAT } output_arg { name: "b" type: DT_FLOAT } }
    node_def { name: "Doubled" op: "AddV2" input: "a" input: "a" } ret { key: "b" value: "Doubled:z:0" } }
  function { signature { name: "unused" input_arg { name: "a" type: DT_FLOAT } output_arg { name: "b" type: DT_FLOAT } }
    node_def { name: "lonely" op: "Neg" input: "a" } ret { key: "b" value: "lonely:y:0" } } })";

class Window : public WindowTest {
 protected:
  std::vector<std::string> find(const char* query) {
    press("Ctrl+F");
    type(query);
    return rowsOf("findResults");
  }
};

TEST_F(Window, OpensClicksRunsAndShowsAValue) {
  openGraph(diamondGraph());
  setFirstInput("2");
  click("left");
  EXPECT_THAT(propertiesText(), AllOf(StartsWith("Relu\nleft"), HasSubstr("scaled"), HasSubstr("sum")));
  press("Ctrl+R");
  EXPECT_THAT(shownValues(), ElementsAre("2", "0", "6"));
  EXPECT_THAT(propertiesText(), AllOf(HasSubstr("0 to 6"), Not(HasSubstr("generated"))));
  choose("inputKind0", "Random");
  press("Ctrl+R");
  EXPECT_THAT(propertiesText(), HasSubstr("generated input"));
}

TEST_F(Window, FindsAModuleRunsItAndShowsItsSource) {
  openGraph(test::layeredNet().bytes(), "model.onnx");
  setFirstInput("1");
  EXPECT_THAT(find("layers.1.mlp"), testing::Contains(HasSubstr("layers.1.mlp")));
  press("Return");
  EXPECT_THAT(propertiesText(),
              AllOf(StartsWith("mlp\nlayers.1.mlp"), HasSubstr("Mlp"), HasSubstr("net.py:20")));
  press("Ctrl+R");
  EXPECT_THAT(shownValues(), ElementsAre("6", "6", "6"));
  find("net.py:41");
  press("Return");
  EXPECT_THAT(propertiesText(), AllOf(StartsWith("Log"), HasSubstr("/home/me/net.py:41, in forward"),
                                      HasSubstr("return x.log()  # <b>"), HasSubstr("reviewed by")));
}

TEST_F(Window, ARunMarksDeadExplodingAndNotFiniteNodes) {
  openGraph(diamondGraph() + nodeText("dead", "Sub", {"x", "x"}) + nodeText("huge", "Exp", {"x"}) +
            nodeText("nan", "Sqrt", {"right"}));
  setFirstInput("20");
  press("Ctrl+Shift+R");
  const auto markOn = [&](const char* name) { return state().boxMarks()[scene().boxOf(node(name))]; };
  for (const auto& [name, health] :
       {std::pair("left", Health::Fine), std::pair("dead", Health::Dead),
        std::pair("huge", Health::Exploding), std::pair("nan", Health::NotFinite)}) {
    ASSERT_NE(markOn(name), nullptr) << name;
    EXPECT_EQ(markOn(name)->health, health) << name;
  }
  type("1");
  EXPECT_EQ(markOn("left"), nullptr);
}

TEST_F(Window, ExtractsTheSelectionWithItsData) {
  openGraph(diamondGraph());
  setFirstInput("4");
  click("left");
  window->extractTo(QString::fromStdString(folder.path("part.pb")),
                    {.randomWeights = false, .withData = true});
  settle();
  EXPECT_EQ(message(), "");
  EXPECT_THAT(textOfBar("reportBar"), HasSubstr("expected outputs are in"));
  const test::ProgramResult part =
      test::runOpscope({"run", folder.path("part.pb"), "--input", folder.path("part.inputs.npz"), "--json"});
  EXPECT_THAT(part.out, HasSubstr(R"("name": "left:0")"));
  EXPECT_THAT(part.out, HasSubstr(R"("max": 12.0)"));  // 4 times the largest weight.
}

TEST_F(Window, FindNanSelectsTheCulpritAndShowsItsResult) {
  openGraph(diamondGraph() + nodeText("root", "Sqrt", {"scaled"}) +
            nodeText("end", "AddV2", {"root", "sum"}));
  setFirstInput("0");
  press("Ctrl+Shift+N");
  EXPECT_THAT(textOfBar("reportBar"), Not(IsEmpty()));
  EXPECT_THAT(selectedNames(), IsEmpty());
  setFirstInput("4");
  EXPECT_EQ(textOfBar("reportBar"), "");
  press("Ctrl+Shift+N");
  EXPECT_THAT(selectedNames(), ElementsAre("root"));
  EXPECT_EQ(textOfBar("reportBar"), "Culprit: node 'root' (Sqrt) gives 1 NaN in 3 elements.");
  EXPECT_THAT(findingsText(), AllOf(HasSubstr("'root:0'[0, 1] = NaN"), HasSubstr("'scaled:0'[0, 1] = -8")));
  EXPECT_THAT(shownValues("viewerBeside"), ElementsAre("4", "-8", "12"));
  EXPECT_THAT(shownValues(), ElementsAre("2", StrCaseEq("nan"), StartsWith("3.46")));
}

TEST_F(Window, FindOverflowRoundsToFloat16) {
  openGraph(diamondGraph());
  setFirstInput("30000");
  press("Ctrl+Shift+H");
  EXPECT_THAT(selectedNames(), ElementsAre("scaled"));
  EXPECT_THAT(shownValues(), ElementsAre("30000", "-60000", StrCaseEq("inf")));
}

TEST_F(Window, ComparingSelectsTheDivergenceOnBothSidesAndLinksSelections) {
  openGraph(diamondGraph() + nodeText("good", "Square", {"right"}) +
            nodeText("end", "AddV2", {"good", "sum"}));
  setFirstInput("2");
  window->compareWith(QString::fromStdString(folder.write(
      "b.pbtxt",
      nodeText("end", "AddV2", {"bad", "sum"}) + nodeText("bad", "Abs", {"right"}) + diamondGraph())));
  settle();
  GraphState& other = window->otherView().state();
  const auto selectedInOther = [&] { return other.document()->nameOf(other.selection().at(0)); };
  EXPECT_TRUE(window->otherView().isVisible());
  EXPECT_THAT(textOfBar("reportBar"), StartsWith("Diverges"));
  EXPECT_THAT(selectedNames(), ElementsAre("good"));
  EXPECT_EQ(selectedInOther(), "bad");
  EXPECT_THAT(shownValues(), ElementsAre("2", "12", "30"));
  EXPECT_EQ(other.shading()->legend.title.find("Own error"), 0);

  state().select({node("left")});
  settle();
  EXPECT_EQ(selectedInOther(), "left");
  EXPECT_THAT(shownValues(), ElementsAre("0", "0", "0"));
  press("Ctrl+W");
  EXPECT_FALSE(window->otherView().isVisible());
  EXPECT_EQ(state().shading(), nullptr);
  EXPECT_NE(state().scene(), nullptr);
}

TEST_F(Window, AClickOnAWeightShowsItsValues) {
  openGraph(diamondGraph());
  const diagram::Box& box = scene().diagram.boxes[scene().boxOf(node("scaled"))];
  clickAt(onScreen({box.rect.center().x, box.rect.y + box.rows.back().top + 5}));
  EXPECT_THAT(shownValues(), ElementsAre("1", "-2", "3"));
}

TEST_F(Window, ANodeThatCannotRunIsListedAndItsOutputCanBeFed) {
  openGraph(diamondGraph() + nodeText("odd", "Mystery", {"sum"}) + nodeText("after", "Neg", {"odd"}));
  EXPECT_THAT(scene().diagram.boxes[scene().boxOf(node("odd"))].refusal, Not(IsEmpty()));
  showFindings();
  EXPECT_THAT(findingsText(), HasSubstr("Mystery cannot run"));
  clickLink("odd", "findings");
  EXPECT_THAT(propertiesText(), AllOf(StartsWith("Mystery"), HasSubstr("Cannot run")));
  clickLink("Feed its output");
  EXPECT_THAT(part("inputKind0").accessibleName().toStdString(), HasSubstr("odd"));
  choose("inputKind0", "Numbers");
  fill(part<QLineEdit>("inputNumbers0"), "1, 2, 3");
  select("after");
  press("Ctrl+R");
  EXPECT_THAT(shownValues(), ElementsAre("-1", "-2", "-3"));
}

TEST_F(Window, AFailureSelectsItsNodeUnlessAClickLedToIt) {
  openGraph(diamondGraph() + nodeText("odd", "Mystery", {"sum"}) + nodeText("after", "Neg", {"odd"}));
  for (const char* keys : {"Ctrl+R", "Ctrl+Shift+N"}) {
    press(keys);
    EXPECT_THAT(selectedNames(), ElementsAre("odd")) << keys;
    state().select({node("after")});
    settle();
    EXPECT_THAT(selectedNames(), ElementsAre("after"));
  }
}

TEST_F(Window, ABadFileGivesOneMessageAndKeepsTheModel) {
  openGraph(diamondGraph());
  const ScenePtr before = state().scene();
  openGraph("<html><b>not found</b>", "page.pb");
  EXPECT_THAT(message(), AllOf(HasSubstr("page.pb"), HasSubstr("HTML")));
  EXPECT_EQ(state().scene(), before);
  press("Esc");
  EXPECT_EQ(message(), "");
}

TEST_F(Window, FindMatchesNamesOpsTypesShapesAndAttributesInAnyCase) {
  openGraph(diamondGraph() +
            nodeText("leak", "LeakyRelu", {"sum"}, R"(attr { key: "alpha" value { f: 0.125 } })"));
  EXPECT_THAT(find("SCAL"), ElementsAre("scaled"));
  EXPECT_THAT(find("relu"), ElementsAre("left", "leak"));
  EXPECT_THAT(find("float32[3]"), ElementsAre("weights"));
  EXPECT_THAT(find("neg d0x3"), ElementsAre("right"));
  EXPECT_THAT(find("nothing"), IsEmpty());
  EXPECT_THAT(find("alpha=0.125"), ElementsAre("leak"));
  press("Return");
  EXPECT_THAT(selectedNames(), ElementsAre("leak"));
  EXPECT_TRUE(canvas().hasFocus());
}

TEST_F(Window, FindWorksWithoutALayoutAndOpensClosedGroups) {
  QObject::connect(
      &state(), &GraphState::viewChanged, window.get(), [&] { state().cancel(); },
      static_cast<Qt::ConnectionType>(Qt::QueuedConnection | Qt::SingleShotConnection));
  openGraph(deepGraph(60, false));
  ASSERT_EQ(state().scene(), nullptr);
  EXPECT_THAT(find("layer_41/step_2"), ElementsAre("layer_41/step_2"));
  press("Down");
  EXPECT_EQ(scene().diagram.boxes[scene().boxOf(node("layer_41/step_2"))].node, node("layer_41/step_2"));
  EXPECT_TRUE(canvas().rect().contains(pointOn(node("layer_41/step_2"))));
}

TEST_F(Window, FindAndThePickerReachFunctions) {
  openGraph(diamondGraph() + nodeText("call", "twice", {"sum"}) + library);
  EXPECT_THAT(find("doubled"), testing::Contains("call/Doubled"));
  EXPECT_THAT(find("lonely"), ElementsAre("lonely"));
  press("Return");
  EXPECT_EQ(entryTitle(*state().document()->model, state().document()->entry), "unused");
  EXPECT_THAT(selectedNames(), ElementsAre("lonely"));
  press("Backspace");
  EXPECT_EQ(state().document()->entry, Entry());
  choose("entryPicker", "twice");
  click("Doubled");
  EXPECT_THAT(propertiesText(), StartsWith("AddV2"));
}

TEST_F(Window, TheOutlineAndTheGraphFollowEachOther) {
  auto& outline = part<QAbstractItemView>("outline");
  const QAbstractItemModelTester tester(outline.model(),
                                        QAbstractItemModelTester::FailureReportingMode::Fatal);
  openGraph(deepGraph(2, false) + library);
  EXPECT_THAT(rowsOf("outline"), testing::IsSupersetOf({"x", "layer_0", "layer_1", "Functions and bodies"}));
  click("layer_0/step_2");
  EXPECT_EQ(outline.currentIndex().data().toString().toStdString(), "step_2");
  clickRow("outline", 0);
  EXPECT_THAT(selectedNames(), ElementsAre("x"));
}

TEST_F(Window, PropertiesLeadAlongEdgesAndToTheOpBrowser) {
  openGraph(diamondGraph());
  click("left");
  clickLink("sum");
  EXPECT_THAT(selectedNames(), ElementsAre("sum"));
  clickLink("AddV2");
  const auto* sheet = window->findChild<OpBrowser*>()->findChild<QTextBrowser*>();
  EXPECT_THAT(sheet->toPlainText().toStdString(),
              AllOf(StartsWith("AddV2\ntensorflow"), HasSubstr("Inputs")));
}

TEST_F(Window, TheDimensionEditorChangesShapes) {
  openGraph(diamondGraph());
  click("left");
  press("Ctrl+Return");
  EXPECT_THAT(propertiesText(),
              AllOf(StartsWith("model.pbtxt"), HasSubstr("parameters"), HasSubstr("FLOPs")));
  fill(part<QLineEdit>("dimension"), "5");
  press("Return");
  click("sum");
  EXPECT_THAT(propertiesText(), HasSubstr("float32[5, 3]"));
}

TEST_F(Window, AnOverlayColoursBoxesAndFillsASortableTable) {
  openGraph(diamondGraph());
  choose("overlayPicker", "Parameters");
  EXPECT_EQ(state().shading()->tints[scene().boxOf(node("scaled"))].value, 3);
  choose("overlayPicker", "Time in opscope");
  EXPECT_THAT(rowsOf("overlayTable"), testing::Contains("left"));
  drop(folder.write("times.csv", "left,9\nright,100\nsum,20\n"));
  EXPECT_EQ(state().shading()->tints[scene().boxOf(node("right"))].value, 100);
  drop(folder.write("other.csv", "stranger,1\n"));
  EXPECT_THAT(message(), HasSubstr("other.csv"));
  EXPECT_THAT(rowsOf("overlayTable"), ElementsAre("right", "sum", "left"));
  part<QTableView>("overlayTable").sortByColumn(0, Qt::AscendingOrder);
  EXPECT_THAT(rowsOf("overlayTable"), ElementsAre("left", "right", "sum"));
  choose("overlayPicker", "No overlay");
  EXPECT_EQ(state().shading(), nullptr);
}

TEST_F(Window, ReloadReadsTheFileAgainAndCloseOffersItAsRecent) {
  openGraph(diamondGraph());
  folder.write("model.pbtxt", diamondGraph() + nodeText("added", "Neg", {"sum"}));
  press("F5");
  EXPECT_NE(scene().boxOf(node("added")), noId);
  press("Ctrl+W");
  EXPECT_EQ(state().document(), nullptr);
  EXPECT_THAT(rowsOf("recentFiles"), ElementsAre("model.pbtxt"));
  clickRow("recentFiles", 0);
  EXPECT_NE(state().scene(), nullptr);
}

TEST_F(Window, WorkThatOverlapsEndsInWhatWasAskedLast) {
  openGraph(diamondGraph());
  state().setDims({{"d0", 20'000}});  // Enough for kernels to use several threads.
  settle();
  setFirstInput("2");
  window->compareWith(QString::fromStdString(folder.path("model.pbtxt")));
  for (const char* name : {"sum", "right", "scaled", "left", "sum", "right"}) {
    state().select({node(name)});
    action("Run Every Node").trigger();
    action("Find NaN").trigger();
    window->exportTo(QString::fromStdString(folder.path("graph.png")));
    QTest::qWait(20);
    action("Reload").trigger();
    QTest::qWait(20);
  }
  window->open(QString::fromStdString(folder.path("model.pbtxt")));
  settle();
  setFirstInput("3");
  state().select({node("left")});
  press("Ctrl+R");
  EXPECT_THAT(shownValues(), ElementsAre("3", "0", "9"));
  action("Run Every Node").trigger();  // The window closes while this runs.
}

TEST_F(Window, ADroppedFileOpens) {
  drop(folder.write("dropped.pbtxt", diamondGraph()));
  EXPECT_THAT(window->windowTitle().toStdString(), StartsWith("dropped.pbtxt"));
}

TEST_F(Window, EscapeDeselectsThenClosesThePanelUntilTheNextSelection) {
  openGraph(diamondGraph());
  click("left");
  press("Esc");
  EXPECT_THAT(selectedNames(), IsEmpty());
  press("Esc");
  EXPECT_FALSE(part("properties").isVisible());
  click("left");
  EXPECT_TRUE(part("properties").isVisible());
}

TEST_F(Window, RemembersItsDocksAndOptions) {
  openGraph(diamondGraph());
  press("Ctrl+K");
  trigger("Navigate");
  window->close();
  startWindow();
  openGraph(diamondGraph());
  EXPECT_FALSE(part("outline").isVisible());
  EXPECT_TRUE(scene().diagram.options.horizontal);
}

TEST_F(Window, TheThemeReachesTheCanvas) {
  openGraph(diamondGraph());
  trigger("Dark");
  EXPECT_LT(canvas().grab().toImage().pixelColor(3, 3).lightness(), 60);
  trigger("Light");
  EXPECT_GT(canvas().grab().toImage().pixelColor(3, 3).lightness(), 200);
}

TEST_F(Window, ExportsEachKindOfFileWithTheSameBytesEachTime) {
  openGraph(diamondGraph());
  const auto exported = [&](const std::string& name) {
    window->exportTo(QString::fromStdString(folder.path(name)));
    settle();
    return message().empty() ? test::readFile(folder.path(name)) : message();
  };
  for (const auto& [name, mark] :
       {std::pair("a.svg", "<svg"), std::pair("a.PNG", "\x89PNG"), std::pair("a.pdf", "(D:20000101000000"),
        std::pair("a.dot", "digraph"), std::pair("a.json", "\"boxes\"")}) {
    const std::string content = exported(name);
    EXPECT_NE(content.find(mark), std::string::npos) << name;
    EXPECT_TRUE(exported(name) == content) << name;
  }
  const QImage image(QString::fromStdString(folder.path("a.PNG")));
  const diagram::Box& box = scene().diagram.boxes[scene().boxOf(node("left"))];
  const QColor header = image.pixelColor(2 * box.rect.center().x, 2 * (box.rect.y + 3));
  EXPECT_EQ(header.name().toStdString(), diagram::lightTheme().header(box.category).hex());
  EXPECT_THAT(exported("a.gif"), HasSubstr("must end in"));
}

TEST(WindowCommand, WithoutADisplayExplainsAndExitsWithTwo) {
  for (const char* name : {"DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"}) qunsetenv(name);
  const test::ProgramResult result = test::runOpscope({"--sample"});
  EXPECT_EQ(result.status, 2);
  EXPECT_THAT(result.err, HasSubstr("display"));
}

TEST(Job, DropsStaleAndCancelledResultsAndReportsFailures) {
  Job job;
  std::vector<std::string> seen;
  const auto note = [&](const std::string& text) { seen.push_back(text); };
  const auto finish = [&] { ASSERT_TRUE(QTest::qWaitFor([&] { return !job.busy(); }, 60'000)); };
  QObject::connect(&job, &Job::failed, &job, [&](const QString& text) { note(text.toStdString()); });
  QSemaphore started;
  const auto startSlowWork = [&] {
    job.start([&](const Task&) { return started.release(), std::string("stale"); }, note);
    started.acquire();
  };
  startSlowWork();
  job.start([](const Task&) { return std::string("latest"); }, note);
  finish();
  startSlowWork();
  job.cancel();
  job.start([](const Task&) -> std::string { malformed("broken"); }, note);
  finish();
  EXPECT_THAT(seen, ElementsAre("latest", "broken"));
}

}  // namespace
}  // namespace opscope::gui
