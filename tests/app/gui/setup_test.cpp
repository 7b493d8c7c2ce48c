#include <QLineEdit>
#include <QTabBar>
#include <QTreeWidget>

#include "app/gui/window_fixture.h"
#include "formats/formats.h"
#include "inputs/chosen_inputs.h"
#include "runner/names.h"
#include "window/inspector/tensor_viewer.h"

namespace opscope::gui {
namespace {

using SetUpWindow = WindowTest;

TEST_F(SetUpWindow, RunsWithTheInputsAndLabelsOfTheCommandLine) {
  const std::string path = folder.write("model.pbtxt", diamondGraph());
  const ModelPtr model = openModel(path);
  const auto ref = [&](const char* name) { return resolveName(*model, 0, nullptr, name)[0].ref; };
  const RunSetup setup{.model = model,
                       .inputs = {{"x", ref("x"), {.kind = InputSource::Kind::Numbers, .numbers = "5,-4,2"}}},
                       .tensors = {ref("scaled")},
                       .labels = {{"ant", "bee", "cat"}}};
  window->openAsSetUp(QString::fromStdString(path), std::make_shared<const RunSetup>(setup));
  settle();
  EXPECT_THAT(shownValues(), testing::ElementsAre("5", "8", "6"));
  part("tensorViewer").findChild<QTabBar*>()->setCurrentIndex(static_cast<int>(TensorViewer::Page::Top));
  settle();
  EXPECT_EQ(part<QTreeWidget>("topList").topLevelItem(0)->text(3).toStdString(), "bee");
  part("tensorViewer").findChild<QTabBar*>()->setCurrentIndex(static_cast<int>(TensorViewer::Page::Values));
  fill(part<QLineEdit>("inputNumbers0"), "1, 2, 3");
  press("Ctrl+R");
  EXPECT_THAT(shownValues(), testing::ElementsAre("1", "-4", "9"));
}

}  // namespace
}  // namespace opscope::gui
