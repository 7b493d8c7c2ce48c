#include <QAbstractButton>
#include <QDialog>
#include <QLineEdit>
#include <QTextBrowser>
#include <QTimer>
#include <QTreeWidget>
#include <filesystem>

#include "app/gui/window_fixture.h"
#include "support/onnx_graph.h"
#include "tensor/npy.h"
#include "window/graph/graph_view.h"
#include "window/panels/op_browser.h"

// What the window finds and keeps, and what a newcomer meets first.
namespace opscope::gui {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

class Findings : public WindowTest {
 protected:
  static std::string leaky(double alpha) {
    test::OnnxGraph graph;
    graph.output(graph.node("leak", "LeakyRelu", {graph.input("x", {3})}, {{"alpha", alpha}}));
    return graph.bytes();
  }
  void compareLeaks(const char* input) {
    openGraph(leaky(0.25), "a.onnx");
    setFirstInput(input);
    window->compareWith(QString::fromStdString(folder.write("b.onnx", leaky(0.26))));
    settle();
  }
  void setComparison(const char* field, const std::string& text) {
    QTimer::singleShot(0, [&] {
      auto* dialog = window->findChild<QLineEdit*>(field)->window();
      dialog->findChild<QLineEdit*>(field)->setText(QString::fromStdString(text));
      for (QAbstractButton* button : dialog->findChildren<QAbstractButton*>()) {
        if (button->text().remove(u'&') == "OK") button->click();
      }
    });
    trigger("Comparison Settings…");
  }
  void openSample() {
    part<QAbstractButton>("sample").click();
    settle();
  }
};

TEST_F(Findings, AVerdictOutlastsKeysAndOtherVerdictsAndSaysWhenItIsOld) {
  openGraph(diamondGraph() + nodeText("root", "Sqrt", {"scaled"}) +
            nodeText("end", "AddV2", {"root", "sum"}));
  setFirstInput("4");
  press("Ctrl+Shift+N");
  EXPECT_EQ(state().shading()->tints[scene().boxOf(node("root"))].text, "starts here");
  EXPECT_EQ(state().shading()->tints[scene().boxOf(node("end"))].text, "NaN or Inf");
  for (int i = 0; i < 4; ++i) press("Esc");
  clickLink("root", "findings");
  EXPECT_THAT(selectedNames(), ElementsAre("root"));
  window->compareWith(QString::fromStdString(folder.path("model.pbtxt")));
  settle();
  EXPECT_THAT(findingsText(),
              AllOf(HasSubstr("Culprit"), HasSubstr("Comparison"), Not(HasSubstr("earlier inputs"))));
  setFirstInput("0");
  EXPECT_THAT(findingsText(), HasSubstr("Find NaN (earlier inputs)"));
}

TEST_F(Findings, DeadChannelsAreListed) {
  test::OnnxGraph graph;
  const std::string filters = graph.constant("filters", {4, 1, 1, 1}, {1, -1, -1, -1});
  graph.output(
      graph.node("active", "Relu", {graph.node("conv", "Conv", {graph.input("x", {1, 1, 8, 8}), filters})}));
  openGraph(graph.bytes(), "model.onnx");
  setFirstInput("1");
  press("Ctrl+R");
  EXPECT_THAT(findingsText(), AllOf(HasSubstr("Dead channels"), HasSubstr("'active'"), HasSubstr("75%")));
}

TEST_F(Findings, AFailedRunIsListedAndItsNodeMarked) {
  openGraph(diamondGraph() + nodeText("odd", "Mystery", {"sum"}));
  press("Ctrl+R");
  EXPECT_THAT(findingsText(), HasSubstr("The run failed"));
  EXPECT_EQ(state().failedNode(), node("odd"));
}

TEST_F(Findings, AComparisonMarksTheAttributeThatDiffersAndTakesTolerances) {
  compareLeaks("-1");
  EXPECT_THAT(textOfBar("reportBar"), StartsWith("Diverges"));
  EXPECT_THAT(propertiesText(), AllOf(HasSubstr("≠ alpha"), HasSubstr("0.25"), HasSubstr("0.26")));
  setComparison("rtol", "0.5");
  EXPECT_THAT(textOfBar("reportBar"), Not(StartsWith("Diverges")));
  trigger("Compare Structure");
  EXPECT_THAT(findingsText(), AllOf(HasSubstr("1 change in structure"), HasSubstr("alpha")));
}

TEST_F(Findings, AComparisonTakesAFolderOfSamples) {
  compareLeaks("1");
  EXPECT_THAT(textOfBar("reportBar"), Not(StartsWith("Diverges")));
  std::filesystem::create_directory(folder.path("samples"));
  folder.write("samples/1.npy", encodeNpy(test::floats({3}, {1, 2, 3})));
  folder.write("samples/2.npy", encodeNpy(test::floats({3}, {-1, -2, -3})));
  setComparison("samples", folder.path("samples"));
  EXPECT_THAT(textOfBar("reportBar"), StartsWith("Diverges"));
  EXPECT_THAT(shownValues(), ElementsAre(StartsWith("0.0"), StartsWith("0.0"), StartsWith("0.0")));
}

TEST_F(Findings, AComparisonTakesARuntimesDump) {
  openGraph(leaky(0.25), "a.onnx");
  setFirstInput("-4");
  test::writeNpz(folder.path("dump.npz"), {{"leak", test::floats({3}, {-1, -1, 0})}});
  setComparison("dump", folder.path("dump.npz"));
  EXPECT_THAT(textOfBar("reportBar"), StartsWith("Diverges"));
  EXPECT_THAT(shownValues(), ElementsAre("0", "0", "-1"));
}

TEST_F(Findings, TheReportIsOfTheLatestVerdict) {
  compareLeaks("-1");
  window->exportReportTo(QString::fromStdString(folder.path("report.html")));
  settle();
  EXPECT_THAT(test::readFile(folder.path("report.html")), AllOf(HasSubstr("Diverges"), HasSubstr("<svg")));
}

TEST_F(Findings, TheSampleOpensAlreadyRunAndOffersABadConversion) {
  openSample();
  EXPECT_THAT(textOfLabel("tensorStatistics"), StartsWith("float32[1, 64, 64, 4]"));
  part<QAbstractButton>("sampleCompare").click();
  settle();
  EXPECT_THAT(findingsText(), AllOf(HasSubstr("Diverges"), HasSubstr("dilations")));
}

TEST_F(Findings, TheSampleOffersANanToFind) {
  openSample();
  part<QAbstractButton>("sampleNan").click();
  settle();
  EXPECT_THAT(selectedNames(), ElementsAre("contrast/Sqrt"));
}

TEST_F(Findings, HelpExplainsTheSelectedOpAndListsTheKeys) {
  openGraph(leaky(0.25), "a.onnx");
  click("leak");
  press("F1");
  EXPECT_THAT(window->findChild<OpBrowser*>()->findChild<QTextBrowser*>()->toPlainText().toStdString(),
              AllOf(StartsWith("LeakyRelu\nonnx"), HasSubstr("alpha")));
  trigger("Keys");
  EXPECT_EQ(part<QTreeWidget>("keyList").findItems("Ctrl+Y", Qt::MatchRecursive, 1).size(), 1);
}

}  // namespace
}  // namespace opscope::gui
