#include "window/models/remembered_work.h"

#include <QLineEdit>
#include <filesystem>

#include "app/gui/window_fixture.h"

namespace opscope::gui {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// As version 1 was first written. Never regenerate it.
constexpr std::string_view workOfVersionOne = R"json({
  "version": 1, "model": "/models/model.pbtxt", "entry": "Main graph", "dims": {"d0": 2}, "labels": "",
  "inputs": [
    {"name": "scaled:0", "kind": "clamped", "path": "", "entry": "", "text": "-1, 4", "value": "0", "seed": "0",
     "image": {"width": 0, "height": 0, "bgr": false, "layout": "", "mean": [], "scale": []}},
    {"name": "x:0", "kind": "constant", "path": "", "entry": "", "text": "", "value": "2", "seed": "1",
     "image": {"width": 0, "height": 0, "bgr": false, "layout": "", "mean": [], "scale": []}}],
  "open": {}, "selection": [{"kind": "node", "name": "right"}], "overlay": "", "shows_tensors": true,
  "view": {"anchor": {"kind": "node", "name": "right"}, "x": 0, "y": 0, "scale": 1.5}})json";

class Remembering : public WindowTest {
 protected:
  void restart() {
    window->close();
    startWindow();
    window->open(QString::fromStdString(folder.path("model.pbtxt")));
    settle();
  }
  void store(std::string_view work) {
    const std::filesystem::path file = workFileOf(folder.path("model.pbtxt"));
    create_directories(file.parent_path());
    test::overwrite(file, work);
  }
};

TEST_F(Remembering, WorkOutlastsAReloadAndARestart) {
  openGraph(deepGraph(60, false));
  fill(part<QLineEdit>("dimension"), "7");
  press("Return");
  setFirstInput("-3");
  choose("overlayPicker", "FLOPs");
  state().reveal(node("layer_0/step_0"));
  press("Ctrl+R");
  turnWheel(canvas().rect().center(), 1, Qt::ControlModifier);
  const double scale = state().camera().scale;
  for (const bool restarts : {false, true}) {
    restarts ? restart() : press("F5");
    EXPECT_THAT(selectedNames(), ElementsAre("layer_0/step_0"));
    EXPECT_EQ(scene().diagram.boxes[scene().boxOf(node("layer_0/step_0"))].node, node("layer_0/step_0"));
    EXPECT_THAT(textOfLabel("tensorStatistics"), testing::StartsWith("float32[7, 3]     min 0     max 0"));
    EXPECT_DOUBLE_EQ(state().camera().scale, scale);
    ASSERT_NE(state().overlay(), nullptr);
    EXPECT_EQ(state().overlay()->title, "FLOPs");
  }
}

TEST_F(Remembering, VersionOneOpensWhole) {
  store(workOfVersionOne);
  openGraph(diamondGraph());
  EXPECT_THAT(shownValues(), ElementsAre("-2", "1", "-4"));
  EXPECT_THAT(textOfLabel("tensorStatistics"), HasSubstr("float32[2, 3]"));
  EXPECT_EQ(state().camera().scale, 1.5);
}

TEST_F(Remembering, WhatTheModelNoLongerHasCostsOnlyItself) {
  store(workOfVersionOne);
  const std::string fixedInput = R"(attr { key: "dtype" value { type: DT_FLOAT } }
    attr { key: "shape" value { shape { dim { size: 3 } } } })";
  openGraph(nodeText("x", "Placeholder", {}, fixedInput) + nodeText("right", "Neg", {"x"}));
  EXPECT_THAT(message(), HasSubstr("Could not restore 'scaled:0'"));
  EXPECT_THAT(shownValues(), ElementsAre("-2", "-2", "-2"));
}

TEST_F(Remembering, ADamagedEntryIsReplacedAndALaterVersionKept) {
  for (const std::string_view work :
       {workOfVersionOne.substr(0, 200), std::string_view(R"({"version": 99})")}) {
    window.reset();
    store(work);
    startWindow();
    openGraph(diamondGraph());
    EXPECT_EQ(message(), "");
    click("left");
    restart();
    EXPECT_EQ(selectedNames().size(), work.size() == 200 ? 1 : 0);
  }
  EXPECT_EQ(test::readFile(workFileOf(folder.path("model.pbtxt"))), R"({"version": 99})");
}

}  // namespace
}  // namespace opscope::gui
