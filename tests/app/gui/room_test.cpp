#include <QAbstractItemView>
#include <QApplication>
#include <QComboBox>

#include "app/gui/window_fixture.h"

// How the panes share the window, and the ways between them.
namespace opscope::gui {
namespace {

using testing::ElementsAre;

class Room : public WindowTest {
 protected:
  double shareOf(const QWidget& widget) {
    return widget.isVisible() ? widget.width() * widget.height() / (1280.0 * 720) : 0;
  }
};

TEST_F(Room, TheGraphHasMostOfItUntilThereIsAResult) {
  openGraph(diamondGraph());
  EXPECT_GE(shareOf(canvas()), 0.7);
  press("Ctrl+R");
  EXPECT_TRUE(part("tensorViewer").isVisible());
  press("Ctrl+J");
  EXPECT_GE(shareOf(canvas()) + shareOf(part("legend")), 0.7);
}

TEST_F(Room, OneKeyEnlargesWhatHasTheFocus) {
  openGraph(diamondGraph());
  click("left");
  press("Ctrl+R");
  const double before = shareOf(canvas());
  press("F11");
  EXPECT_GE(shareOf(canvas()), 0.8);
  press("Esc");
  EXPECT_EQ(shareOf(canvas()), before);
  press("F6");
  press("F11");
  EXPECT_GE(shareOf(part("tensorViewer")), 0.8);
}

TEST_F(Room, AClickOnASignOpensOrClosesAGroup) {
  openGraph(deepGraph(60, false));
  const Target layer = state().document()->targetOfGroup(state().document()->tree->groupWithKey("layer_1"));
  state().reveal(layer);
  settle();
  const auto isOpen = [&] {
    return scene().diagram.boxes[scene().boxOf(node("layer_1/step_0"))].node == node("layer_1/step_0");
  };
  for (const bool opens : {true, false}) {
    clickAt(onScreen(signOf(scene().rectOf(layer).value()).center()));
    EXPECT_EQ(isOpen(), opens);
  }
}

TEST_F(Room, EnterInFindSelectsAgain) {
  openGraph(diamondGraph());
  press("Ctrl+F");
  type("right");
  press("Return");
  clickAt({3, 3});
  press("Ctrl+F");
  press("Return");
  EXPECT_THAT(selectedNames(), ElementsAre("right"));
}

}  // namespace
}  // namespace opscope::gui
