#include <QApplication>
#include <QCheckBox>
#include <QClipboard>
#include <QComboBox>
#include <QLabel>
#include <QPushButton>
#include <QSpinBox>
#include <QTreeWidget>
#include <QtTest/QTest>
#include <cmath>
#include <numeric>

#include <QAction>
#include "core/cuda/support/host_twin.h"
#include "engine/cuda/cuda_device.h"
#include "formats/formats.h"
#include "paint/painter_surface.h"
#include "runner/names.h"
#include "support/testing.h"
#include "support/text_graph.h"
#include "tensor/npy.h"
#include "window/inspector/input_editor.h"
#include "window/inspector/plots.h"
#include "window/inspector/run_panel.h"
#include "window/inspector/tensor_files.h"
#include "window/inspector/tensor_viewer.h"
#include "window/inspector/value_grid.h"

namespace opscope::gui {
namespace {

using test::floats;
using test::isClose;

class Inspector : public testing::Test {
 protected:
  // With no event loop, nothing else would free what is to be deleted later.
  void TearDown() override { QCoreApplication::sendPostedEvents(nullptr, QEvent::DeferredDelete); }

  void SetUp() override {
    panel.resize(1100, 320);
    panel.show();
  }

  void open(const test::TextGraph& graph) {
    model = readModel(MappedFile::inMemory("test.pbtxt", graph.text()));
    run.setModel(model, 0, nullptr, {});
  }
  TensorRef ref(const std::string& name) const { return resolveName(*model, 0, nullptr, name)[0].ref; }
  void settle() {
    do {  // A widget that has just been laid out may start more work.
      ASSERT_TRUE(QTest::qWaitFor([&] { return !panel.busy(); }, 60000));
      QCoreApplication::processEvents();
    } while (panel.busy());
  }
  void show(const Tensor& tensor, const Quantization& quantization = {}) {
    panel.setEnabled(true);
    run.show({{"w", Weight(tensor), quantization}});
    settle();
  }
  void click(const char* name) {
    viewer().findChild<QAbstractButton*>(name)->click();
    settle();
  }
  void runSelection() {
    run.runSelection();
    settle();
  }
  void turnTo(TensorViewer::Page page) {
    viewer().setPage(page);
    settle();
  }
  std::string label(const char* name) const {
    return viewer().findChild<QLabel*>(name)->text().toStdString();
  }
  std::string cell(int64_t row, int64_t column) const {
    return viewer().findChild<ValueGrid*>()->textAt(row, column).toStdString();
  }
  TensorViewer& viewer() const { return *panel.findChild<TensorViewer*>("tensorViewer"); }

  int argumentCount = 1;
  std::string programName = "inspector_test";
  char* arguments = programName.data();
  QApplication application{argumentCount, &arguments};
  RunState run;
  RunPanel panel{run};
  ModelPtr model;
  test::ScratchFolder folder;
};

TEST_F(Inspector, RunsTheSelectionAndFollowsIt) {
  test::TextGraph graph;
  graph.node("y", "Neg", {graph.node("square", "Square", {graph.input("x", {2})})});
  open(graph);
  size_t marked = 0;
  QObject::connect(&run, &RunState::marksAdded,
                   [&](const std::vector<TensorMark>& marks) { marked = marks.size(); });
  runSelection();
  EXPECT_NE(label("tensorOrigin").find("generated"), std::string::npos);
  EXPECT_EQ(marked, 2);

  run.setInput(0, InputSource{.path = folder.write("x.npy", encodeNpy(floats({2}, {3, 4})))});
  EXPECT_EQ(cell(0, 0), "");
  runSelection();
  EXPECT_EQ(cell(0, 1), "-16");
  EXPECT_EQ(label("tensorOrigin"), "");
  run.setSelection({ref("square")});
  settle();
  EXPECT_EQ(cell(0, 0), "9");
}

TEST_F(Inspector, FeedingAnOutputGetsPastAnUnknownOp) {
  test::TextGraph graph;
  graph.node("y", "Neg", {graph.node("odd", "Mystery", {graph.input("x", {2})})});
  open(graph);
  runSelection();
  EXPECT_NE(label("tensorMessage").find("node 'odd' (Mystery)"), std::string::npos);
  run.feed({{"", ref("odd"), {.path = folder.write("odd.npy", encodeNpy(floats({1}, {7})))}}});
  runSelection();
  EXPECT_EQ(cell(0, 0), "-7");
}

TEST_F(Inspector, SlicesAnyRankAndFindsTheNextNan) {
  std::vector<double> values(2L * 4 * 4 * 3);
  std::iota(values.begin(), values.end(), 0);
  values[((1 * 4 + 2) * 4 + 3) * 3 + 1] = NAN;
  show(floats({2, 4, 4, 3}, values));
  turnTo(TensorViewer::Page::Values);
  EXPECT_EQ(cell(1, 2), "67");  // It starts at the slice with the NaN.
  viewer().findChild<QSpinBox*>("position3")->setValue(2);
  settle();
  EXPECT_EQ(cell(1, 2), "68");
  click("nextNonFinite");
  EXPECT_EQ(label("pointedElement"), "[1, 2, 3, 1] = NaN");
  turnTo(TensorViewer::Page::Heatmap);
  EXPECT_EQ(viewer().findChild<PictureView*>()->picture().image.pixel(3, 2), paint::toQt(nanColour).rgb());
  turnTo(TensorViewer::Page::Channels);
  const TensorPicture& sheet = viewer().findChild<PictureView*>()->picture();
  EXPECT_EQ(sheet.tiles, 3);
  EXPECT_EQ(sheet.elementAt({sheet.tile.width() + sheet.gap + 3, 2}), ((1 * 4 + 2) * 4 + 3) * 3 + 1);
}

TEST_F(Inspector, ShowsStoredOrRealValuesAndCopiesThem) {
  show(Tensor::fromInts(DType::Int8, {2, 2}, {1, 2, 3, 4}), {.scales = {0.5}, .zeroPoints = {1}});
  EXPECT_EQ(cell(1, 1), "4");
  click("realValues");
  EXPECT_EQ(cell(1, 1), "1.5");
  viewer().findChild<ValueGrid*>()->setCurrent(0, 1, true);
  viewer().findChild<QAction*>("copyCells")->trigger();
  settle();
  EXPECT_EQ(QApplication::clipboard()->text(), "0\t0.5");
}

TEST_F(Inspector, TheGridReachesTheLastOfAHundredMillionElements) {
  Tensor large = Tensor::zeros(DType::UInt8, {100'000'000});
  large.mutableValues<uint8_t>().back() = 9;
  ValueGrid grid;
  grid.setSlice(DeviceTensor::onHost(large), Slice::initial(large.shape()), {});
  grid.show();
  QTest::keyClick(&grid, Qt::Key_End);
  ASSERT_TRUE(QTest::qWaitFor([&] { return !grid.job().busy(); }, 60000));
  EXPECT_EQ(grid.textAt(0, grid.currentElement()), "9");
}

TEST_F(Inspector, ALongSliceIsReadInPiecesInItsOrder) {
  constexpr int64_t length = 300'000;
  Ints values(2 * length);
  std::iota(values.begin(), values.end(), 0);
  const DeviceTensor tensor = DeviceTensor::onHost(Tensor::of({2, length}, values));
  Slice slice = Slice::initial(tensor.shape());
  const auto readAll = [&] {
    Ints all;
    slice.readInPieces(tensor, slice.allCells(), Task::none(), [&](const Tensor& piece) {
      for (const int64_t value : piece.values<int64_t>()) all.push_back(value);
    });
    return all;
  };
  EXPECT_TRUE(readAll() == values);
  slice.setPlaneAxis(true, 1);
  for (int64_t i = 0; i < 2 * length; ++i) values[i] = i / 2 + i % 2 * length;
  EXPECT_TRUE(readAll() == values);
}

TEST_F(Inspector, EachBinHoldsEquallyManyWholeNumbers) {
  Ints values(198);
  std::iota(values.begin(), values.end(), -100);
  const ViewerEntry entry{"w", Weight(Tensor::fromInts(DType::Int8, {198}, values)), {.scales = {0.1}}};
  for (const bool real : {false, true})
    EXPECT_EQ(summarize(entry, real, Task::none()).histogram.counts, Ints(66, 3));
}

TEST_F(Inspector, ManyInputsWithDefaultsAreListedOnRequest) {
  test::TextGraph graph;
  for (const std::string name : {"a", "b", "c", "d"}) {
    graph.node(name, "PlaceholderWithDefault", {graph.floats(name + "0", {1}, {1})},
               {{"dtype", "type: DT_FLOAT"}, {"shape", test::shapeAttribute({1})}});
  }
  graph.input("x", {2});
  InputEditor editor(run);
  open(graph);
  const auto rows = [&] { return editor.widget()->findChildren<QComboBox*>(); };
  ASSERT_EQ(rows().size(), 1);
  EXPECT_EQ(rows()[0]->accessibleName(), "Source of x:0");
  editor.findChild<QAbstractButton*>("moreInputs")->click();
  EXPECT_EQ(rows().size(), 5);
}

class InspectorOnGpu : public Inspector {
 protected:
  int64_t newlyCopiedBytes() { return gpu->downloadedBytes.exchange(0); }

  std::shared_ptr<test::HostTwin> gpu = std::make_shared<test::HostTwin>();
  std::shared_ptr<Device> device = cuda::makeDevice(gpu);
};

TEST_F(InspectorOnGpu, TheViewerCopiesBackOnlyFiguresAndWhatIsInView) {
  constexpr int64_t side = 64, channels = 4, batch = 16, planeBytes = side * side * 4;
  test::TextGraph graph;
  graph.node("y", "Neg", {graph.input("x", {batch, side, side, channels})});
  open(graph);
  std::vector<double> values(batch * side * side * channels, 1);
  values[(1 * side + 2) * channels] = -7;
  values.back() = NAN;
  const Tensor x = floats({batch, side, side, channels}, values);
  const auto figureBytes = static_cast<int64_t>(x.byteSize()) / 25;

  Workbench bench(model, {.feeds = {{ref("x"), x}}, .device = device});
  const std::vector<ViewerEntry> entries = bench.run({ref("y")}, Task::none()).entries;
  EXPECT_EQ(newlyCopiedBytes(), 0);
  run.show(entries);
  settle();
  EXPECT_EQ(viewer().page(), TensorViewer::Page::Heatmap);
  turnTo(TensorViewer::Page::Top);
  EXPECT_NE(label("tensorStatistics").find("1 NaN     min -1     max 7"), std::string::npos);
  EXPECT_EQ(viewer().findChild<QTreeWidget*>("topList")->topLevelItem(0)->text(1), "[0, 1, 2, 0]");
  click("nextNonFinite");
  EXPECT_EQ(label("pointedElement"), "[15, 63, 63, 3] = NaN");
  EXPECT_LT(newlyCopiedBytes(), figureBytes + planeBytes);

  for (const auto& [page, planes] :
       {std::pair(TensorViewer::Page::Heatmap, 1), {TensorViewer::Page::Channels, 4}}) {
    turnTo(page);
    EXPECT_EQ(newlyCopiedBytes() / planeBytes, planes);
    const QImage& image = viewer().findChild<PictureView*>()->picture().image;
    EXPECT_EQ(image.pixel(image.rect().bottomRight()), paint::toQt(nanColour).rgb());
  }
  saveTensor(folder.path("y.npy"), summarize(entries[0], false, Task::none()), {}, {}, Task::none());
  EXPECT_GE(newlyCopiedBytes(), x.byteSize());
  EXPECT_EQ(readNpy(folder.path("y.npy")).at((1 * side + 2) * channels), 7);
}

TEST_F(InspectorOnGpu, RealValuesAndMarksAreWorkedOutThere) {
  constexpr int64_t count = 200'000;
  test::TextGraph graph;
  graph.node("y", "Neg", {graph.input("x", {count}, "DT_INT8")});
  open(graph);
  auto quantized = std::make_shared<Model>(*model);
  quantized->graphs[0].values[ref("y").value].quantization = {.scales = {0.5}, .zeroPoints = {-4}};
  Workbench bench(quantized, {.feeds = {{ref("x"), Tensor::zeros(DType::Int8, {count})}}, .device = device});
  run.show(bench.run({ref("y")}, Task::none()).entries);
  settle();
  turnTo(TensorViewer::Page::Values);
  newlyCopiedBytes();  // The line needed every element.
  viewer().findChild<QCheckBox*>("realValues")->click();
  const std::vector<TensorMark> marks =
      bench.marks(false, Task::none());  // While the viewer uses the device too.
  settle();
  EXPECT_EQ(cell(0, 0), "2");
  ASSERT_EQ(marks.size(), 1);
  EXPECT_EQ(marks[0].statistics.mean, 2);
  EXPECT_LT(newlyCopiedBytes(), count / 3);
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
