#include <QComboBox>
#include <filesystem>

#include "app/gui/window_fixture.h"
#include "support/onnx_graph.h"

namespace opscope::gui {
namespace {

using RuntimeWindow = WindowTest;

TEST_F(RuntimeWindow, ItsTensorsAreShownOnlyOnceItIsChosen) {
  // In place of Python, a script that answers with a tensor of sevens.
  test::OnnxGraph graph;
  graph.output(graph.node("y", "Neg", {graph.input("x", {3})}));
  openGraph(graph.bytes(), "a.onnx");
  test::runOpscope({"run", folder.path("a.onnx"), "--fill", "x=-7", "--save", folder.path("0.npy")});
  const std::string python =
      folder.write("python", fmt::format("#!/bin/sh\ncd '{}' && python3 -m zipfile -c \"$2/results.npz\" "
                                         "0.npy\necho {{}} >\"$2/answer.json\"\n",
                                         folder.path("")));
  std::filesystem::permissions(python, std::filesystem::perms::owner_all);
  qputenv("OPSCOPE_PYTHON", QByteArray::fromStdString(python));
  setFirstInput("2");
  const auto runOn = [&](const QString& device) {
    auto* picker = window->findChild<QComboBox*>("devicePicker");
    Q_EMIT picker->activated(picker->findText(device));
    select("y");
    press("Ctrl+R");
    EXPECT_EQ(picker->currentText(), device);
    return shownValues();
  };
  EXPECT_THAT(runOn("CPU"), testing::ElementsAre("-2", "-2", "-2"));
  EXPECT_THAT(runOn("ONNX Runtime"), testing::ElementsAre("7", "7", "7"));
  EXPECT_THAT(runOn("CPU"), testing::ElementsAre("-2", "-2", "-2"));
  qunsetenv("OPSCOPE_PYTHON");
}

}  // namespace
}  // namespace opscope::gui
