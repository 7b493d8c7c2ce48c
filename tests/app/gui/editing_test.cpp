#include <QInputDialog>
#include <QMessageBox>
#include <QTimer>

#include "app/gui/window_fixture.h"
#include "support/onnx_graph.h"
#include "window/model_editor.h"

namespace opscope::gui {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

using EditingWindow = WindowTest;

TEST_F(EditingWindow, AnEditRunsAtOnceAndCanBeUndoneOrSaved) {
  openGraph(diamondGraph());
  setFirstInput("2");
  const auto runSum = [&] {
    select("sum");
    press("Ctrl+R");
    return shownValues();
  };
  select("right");
  trigger("Remove This Node");
  EXPECT_THAT(runSum(), ElementsAre("4", "-4", "12"));
  trigger("Undo the Last Edit");
  EXPECT_THAT(runSum(), ElementsAre("0", "4", "0"));

  QTimer::singleShot(0, [&] {
    window->findChild<QInputDialog*>()->setTextValue("total");
    window->findChild<QInputDialog*>()->accept();
  });
  trigger("Rename…");
  QTimer::singleShot(0, [&] { window->findChild<QMessageBox*>()->reject(); });
  EXPECT_FALSE(window->close());
  window->findChild<ModelEditor*>()->saveAs(QString::fromStdString(folder.path("edited.pb")));
  settle();
  EXPECT_THAT(test::runOpscope({"info", folder.path("edited.pb")}).out, HasSubstr("total"));
  EXPECT_TRUE(window->close());
}

TEST_F(EditingWindow, TheRankingIsPaintedAndListed) {
  const auto model = [](bool rounds) {
    test::OnnxGraph graph;
    const std::string root = graph.node("root", "Sqrt", {graph.input("x", {64})});
    graph.output(graph.node(
        "y", "Neg",
        {rounds ? graph.cast("wide", graph.cast("narrow", root, DType::Float16), DType::Float32) : root}));
    return graph.bytes();
  };
  openGraph(model(false), "a.onnx");
  window->compareWith(QString::fromStdString(folder.write("b.onnx", model(true))));
  settle();
  trigger("Rank the Layers");
  EXPECT_THAT(findingsText(), HasSubstr("'root': 100%"));
  EXPECT_NEAR(state().shading()->tints[scene().boxOf(node("root"))].value.value_or(0), 1, 0.01);
}

}  // namespace
}  // namespace opscope::gui
