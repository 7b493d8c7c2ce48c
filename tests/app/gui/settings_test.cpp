#include <QDockWidget>
#include <QFile>

#include "app/gui/window_fixture.h"
#include "window/appearance.h"
#include "window/panels/start_page.h"

namespace opscope::gui {
namespace {

// As release 0.2.0 wrote it on a screen of the tests' size, but for the models' folder. Never regenerate it.
constexpr std::string_view settingsOfFirstRelease = R"ini([General]
colorScheme=2
docks=@ByteArray(\0\0\0\xff\0\0\0\0\xfd\0\0\0\x3\0\0\0\0\0\0\x1\xe\0\0\x1S\xfc\x2\0\0\0\x1\xfb\0\0\0\n\0\x64\0o\0\x63\0k\0\x31\x1\0\0\0\x1b\0\0\x1S\0\0\0\xdc\0\xff\xff\xff\0\0\0\x1\0\0\0\x8c\0\0\x1S\xfc\x2\0\0\0\x1\xfb\0\0\0\n\0\x64\0o\0\x63\0k\0\x32\0\0\0\0\x1b\0\0\x1S\0\0\0[\0\xff\xff\xff\0\0\0\x3\0\0\x3\f\0\0\0\xa6\xfc\x1\0\0\0\x1\xfb\0\0\0\n\0\x64\0o\0\x63\0k\0\x38\x1\0\0\0\0\0\0\x3\f\0\0\x1%\0\xff\xff\xff\0\0\x1\xfd\0\0\x1S\0\0\0\x4\0\0\0\x4\0\0\0\b\0\0\0\b\xfc\0\0\0\0)
geometry=@ByteArray(\x1\xd9\xd0\xcb\0\x3\0\0\0\0\0\n\0\0\0\x1e\0\0\x3\x15\0\0\x2M\0\0\0\n\0\0\0\x1e\0\0\x3\x15\0\0\x2M\0\0\0\0\0\0\0\0\x3 \0\0\0\n\0\0\0\x1e\0\0\x3\x15\0\0\x2M)
horizontal=true
recentFiles="/models/second, int8.onnx", /models/first.onnx
showNames=true
showWeights=false
wheelZooms=true
)ini";

using StoredSettings = WindowTest;

TEST_F(StoredSettings, ThoseOfAnEarlierReleaseAreRestored) {
  window.reset();
  QFile file(settings().fileName());
  ASSERT_TRUE(file.open(QIODevice::WriteOnly));
  file.write(settingsOfFirstRelease.data(), std::ssize(settingsOfFirstRelease));
  file.close();
  EXPECT_EQ(savedColorScheme(), ColorScheme::Dark);
  EXPECT_EQ(recentFiles(), (QStringList{"/models/second, int8.onnx", "/models/first.onnx"}));

  startWindow();
  openGraph(diamondGraph());
  EXPECT_EQ(window->size(), QSize(780, 560));
  EXPECT_EQ(window->docks()[0]->width(), 270);
  EXPECT_TRUE(part("outline").isVisible());
  EXPECT_FALSE(part("properties").isVisible());
  EXPECT_TRUE(part("runPanel").isVisible());
  const diagram::Options& options = scene().diagram.options;
  EXPECT_TRUE(options.horizontal);
  EXPECT_TRUE(options.showNames);
  EXPECT_FALSE(options.showWeights);
  const double scale = state().camera().scale;
  turnWheel(canvas().rect().center(), -1);
  EXPECT_LT(state().camera().scale, scale);
}

}  // namespace
}  // namespace opscope::gui
