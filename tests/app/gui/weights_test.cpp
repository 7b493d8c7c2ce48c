#include <QAbstractItemModelTester>
#include <QTreeView>
#include <cmath>

#include "app/gui/window_fixture.h"
#include "core/formats/weights/made_files.h"
#include "window/weights/tensor_table.h"

namespace opscope::gui {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class WeightsWindow : public WindowTest {
 protected:
  static std::string fileWith(double last) {
    return test::safetensorsOf({{"fc.bias", test::floats({3}, {1, 2, 3})},
                                {"fc.weight", test::floats({3}, {4, 5, last})},
                                {"scale", test::floats({3}, {7, 8, 9})}});
  }
};

TEST_F(WeightsWindow, ShowsATreeWithStatisticsAndValues) {
  openGraph(fileWith(6), "a.safetensors");
  auto& tree = part<QTreeView>("tensorTree");
  const QAbstractItemModelTester tester(tree.model(), QAbstractItemModelTester::FailureReportingMode::Fatal);
  EXPECT_THAT(rowsOf("tensorTree"), ElementsAre("fc", "scale"));
  tree.viewport()->repaint();
  settle();
  EXPECT_EQ(tree.model()->index(1, TensorTable::Mean).data().toString().toStdString(), "8");
  clickRow("tensorTree", 1);
  EXPECT_THAT(shownValues(), ElementsAre("7", "8", "9"));
  press("Ctrl+F");
  type("WEIGHT");
  EXPECT_THAT(rowsOf("tensorFindings"), ElementsAre(HasSubstr("fc.weight")));
  press("Ctrl+R");
  EXPECT_THAT(message(), HasSubstr("needs a graph"));
}

TEST_F(WeightsWindow, FindsNanAndGivesWayToAGraph) {
  openGraph(fileWith(NAN), "a.safetensors");
  press("Ctrl+Shift+N");
  EXPECT_THAT(rowsOf("tensorFindings"), ElementsAre(HasSubstr("fc.weight")));
  EXPECT_THAT(shownValues(), ElementsAre("4", "5", "NaN"));
  openGraph(diamondGraph());
  EXPECT_FALSE(part("tensorTree").isVisible());
  click("left");
  EXPECT_THAT(selectedNames(), ElementsAre("left"));
}

TEST_F(WeightsWindow, ComparesTwoFilesAndShowsTheLargestDifference) {
  openGraph(fileWith(6), "a.safetensors");
  window->compareWith(QString::fromStdString(folder.write("b.safetensors", fileWith(2))));
  settle();
  EXPECT_THAT(rowsOf("tensorFindings").at(0), HasSubstr("fc.weight"));
  EXPECT_THAT(shownValues(), ElementsAre("0", "0", "4"));
}

}  // namespace
}  // namespace opscope::gui
