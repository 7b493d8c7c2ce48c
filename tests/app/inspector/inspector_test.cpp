#include <QApplication>
#include <QCheckBox>
#include <QClipboard>
#include <QLabel>
#include <QPushButton>
#include <QSpinBox>
#include <QtTest/QTest>
#include <cmath>
#include <numeric>

#include "formats/formats.h"
#include "inspector/input_editor.h"
#include "inspector/plots.h"
#include "inspector/run_panel.h"
#include "inspector/tensor_viewer.h"
#include "inspector/value_grid.h"
#include "runner/names.h"
#include "support/testing.h"
#include "support/text_graph.h"
#include "tensor/npy.h"

namespace opscope::gui {
namespace {

using test::floats;
using test::isClose;

class Inspector : public testing::Test {
 protected:
  void SetUp() override {
    panel.resize(1100, 320);
    panel.show();
  }

  void open(const test::TextGraph& graph) {
    model = readModel(MappedFile::inMemory("test.pbtxt", graph.text()));
    panel.setModel(model, 0, nullptr, {});
  }
  TensorRef ref(const std::string& name) const { return resolveName(*model, 0, nullptr, name)[0].ref; }
  void settle() {
    ASSERT_TRUE(QTest::qWaitFor([&] { return !panel.busy(); }, 60000));
  }
  void show(const Tensor& tensor, const Quantization& quantization = {}) {
    panel.setEnabled(true);
    panel.showWeight("w", Weight(tensor), quantization);
    settle();
  }
  void click(const char* name) {
    panel.findChild<QAbstractButton*>(name)->click();
    settle();
  }
  std::string label(const char* name) const { return panel.findChild<QLabel*>(name)->text().toStdString(); }
  std::string cell(int64_t row, int64_t column) const {
    return panel.findChild<ValueGrid*>()->textAt(row, column).toStdString();
  }
  TensorViewer& viewer() const { return *panel.findChild<TensorViewer*>(); }

  int argumentCount = 1;
  std::string programName = "inspector_test";
  char* arguments = programName.data();
  QApplication application{argumentCount, &arguments};
  RunPanel panel;
  ModelPtr model;
  test::ScratchFolder folder;
};

TEST_F(Inspector, RunsTheSelectionAndFollowsIt) {
  test::TextGraph graph;
  graph.node("y", "Neg", {graph.node("square", "Square", {graph.input("x", {2})})});
  open(graph);
  size_t marked = 0;
  QObject::connect(&panel, &RunPanel::marksAdded,
                   [&](const std::vector<TensorMark>& marks) { marked = marks.size(); });
  click("runButton");
  EXPECT_NE(label("tensorOrigin").find("generated"), std::string::npos);
  EXPECT_EQ(marked, 2);

  panel.findChild<InputEditor*>()->setSource(
      0, InputSource{.path = folder.write("x.npy", encodeNpy(floats({2}, {3, 4})))});
  EXPECT_EQ(cell(0, 0), "");
  click("runButton");
  EXPECT_EQ(cell(0, 1), "-16");
  EXPECT_EQ(label("tensorOrigin"), "");
  panel.setSelection({ref("square")});
  settle();
  EXPECT_EQ(cell(0, 0), "9");
}

TEST_F(Inspector, FeedingAnOutputGetsPastAnUnknownOp) {
  test::TextGraph graph;
  graph.node("y", "Neg", {graph.node("odd", "Mystery", {graph.input("x", {2})})});
  open(graph);
  click("runButton");
  EXPECT_NE(label("tensorMessage").find("node 'odd' (Mystery)"), std::string::npos);
  panel.offerFeed(ref("odd"));
  panel.findChild<InputEditor*>()->setSource(
      0, InputSource{.path = folder.write("odd.npy", encodeNpy(floats({1}, {7})))});
  click("runButton");
  EXPECT_EQ(cell(0, 0), "-7");
}

TEST_F(Inspector, SlicesAnyRankAndFindsTheNextNan) {
  std::vector<double> values(2L * 4 * 4 * 3);
  std::iota(values.begin(), values.end(), 0);
  values[((1 * 4 + 2) * 4 + 3) * 3 + 1] = NAN;
  show(floats({2, 4, 4, 3}, values));
  EXPECT_EQ(cell(1, 2), "18");
  panel.findChild<QSpinBox*>("position3")->setValue(2);
  EXPECT_EQ(cell(1, 2), "20");
  click("nextNonFinite");
  EXPECT_EQ(label("pointedElement"), "[1, 2, 3, 1] = NaN");
  viewer().setPage(TensorViewer::Page::Heatmap);
  settle();
  EXPECT_EQ(panel.findChild<PictureView*>()->picture().image.pixel(3, 2), nanColour);
  viewer().setPage(TensorViewer::Page::Channels);
  settle();
  const TensorPicture& sheet = panel.findChild<PictureView*>()->picture();
  EXPECT_EQ(sheet.tiles, 3);
  EXPECT_EQ(sheet.elementAt({sheet.tile.width() + sheet.gap + 3, 2}), ((1 * 4 + 2) * 4 + 3) * 3 + 1);
}

TEST_F(Inspector, ShowsStoredOrRealValuesAndCopiesAndSavesThem) {
  show(Tensor::fromInts(DType::Int8, {2, 2}, {1, 2, 3, 4}), {.scales = {0.5}, .zeroPoints = {1}});
  EXPECT_EQ(cell(1, 1), "4");
  click("realValues");
  EXPECT_EQ(cell(1, 1), "1.5");
  panel.findChild<ValueGrid*>()->setCurrent(0, 1, true);
  click("copyCells");
  EXPECT_EQ(QApplication::clipboard()->text(), "0\t0.5");
  for (const char* name : {"t.npy", "t.CSV", "t.png"}) {
    viewer().saveAs(QString::fromStdString(folder.path(name)));
    settle();
  }
  EXPECT_TRUE(isClose(readNpy(folder.path("t.npy")), floats({2, 2}, {0, 0.5, 1, 1.5})));
  EXPECT_EQ(test::readFile(folder.path("t.CSV")), "0,0.5\n1,1.5\n");
  EXPECT_FALSE(QImage(QString::fromStdString(folder.path("t.png"))).isNull());
}

TEST_F(Inspector, TheGridReachesTheLastOfAHundredMillionElements) {
  Tensor large = Tensor::zeros(DType::UInt8, {100'000'000});
  large.mutableValues<uint8_t>().back() = 9;
  ValueGrid grid;
  grid.setSlice(large, Slice::initial(large.shape()), {});
  grid.show();
  QTest::keyClick(&grid, Qt::Key_End);
  EXPECT_EQ(large.at(grid.currentElement()), 9);
}

TEST_F(Inspector, AnImageBecomesTheInputThatTheModelTakes) {
  test::TextGraph graph;
  graph.input("first", {1, 3, 2, 2});
  graph.input("pixels", {1, 2, 2, 3}, "DT_UINT8");
  open(graph);
  QImage image(8, 8, QImage::Format_RGB32);
  image.fill(qRgb(10, 20, 30));
  InputSource source{.path = folder.path("photo.png")};
  ASSERT_TRUE(image.save(QString::fromStdString(source.path)));
  EXPECT_EQ(loadInput(source, *model, ref("pixels"), "", {}).tensor.toInts(),
            (Ints{10, 20, 30, 10, 20, 30, 10, 20, 30, 10, 20, 30}));
  source.image = {.bgr = true, .mean = parseNumberList("10, 0, 0"), .scale = parseNumberList("1/10")};
  EXPECT_TRUE(isClose(loadInput(source, *model, ref("first"), "", {}).tensor,
                      floats({1, 3, 2, 2}, {2, 2, 2, 2, 2, 2, 2, 2, 1, 1, 1, 1})));
}

}  // namespace
}  // namespace opscope::gui
