#include "window/models/run_state.h"

#include <gmock/gmock.h>
#include <qtestsupport_core.h>

#include <QCoreApplication>
#include <filesystem>
#include <future>

#include "formats/formats.h"
#include "runner/names.h"
#include "support/testing.h"
#include "support/text_graph.h"
#include "tensor/npy.h"

namespace opscope::gui {
namespace {

// With only a QCoreApplication, making a widget would abort.
class Runs : public testing::Test {
 protected:
  void SetUp() override {
    graph.node("root", "Sqrt", {graph.node("negated", "Neg", {graph.input("x", {2})})});
  }

  void open() {
    run.setModel(model = readModel(MappedFile::inMemory("test.pbtxt", graph.text())), 0, nullptr, {});
  }
  TensorRef ref(const std::string& name) const { return resolveName(*model, 0, nullptr, name)[0].ref; }
  void feed(double value) {
    run.setInput(0, InputSource{.kind = InputSource::Kind::Constant, .value = value});
  }
  void finish() {
    ASSERT_TRUE(QTest::qWaitFor([&] { return run.activity() == RunState::Activity::Idle; }, 60000));
  }
  static double firstOf(const std::vector<ViewerEntry>& entries) {
    return std::get<DeviceTensor>(entries.at(0).data).download().at(0);
  }
  double result() {
    finish();
    return firstOf(run.onShow().entries);
  }

  int argumentCount = 1;
  std::string programName = "inspector_test";
  char* arguments = programName.data();
  QCoreApplication application{argumentCount, &arguments};
  test::TextGraph graph;
  ModelPtr model;
  RunState run;
};

TEST_F(Runs, AChangeOfInputOrDeviceDropsWhatWasComputed) {
  open();
  EXPECT_TRUE(run.generatesInputs());
  feed(-9);
  EXPECT_FALSE(run.generatesInputs());
  run.runSelection();
  EXPECT_EQ(result(), 3);
  feed(-9);
  run.setDevice("cpu");
  EXPECT_EQ(result(), 3);
  feed(-16);
  EXPECT_TRUE(run.onShow().entries.empty());
  run.runSelection();
  EXPECT_EQ(result(), 4);
  run.setDevice("abacus");
  run.runSelection();
  finish();
  EXPECT_THAT(run.onShow().message.toStdString(), testing::HasSubstr("abacus"));
}

TEST_F(Runs, FollowsTheSelectionOnlyAfterARunAndWhileWatched) {
  open();
  feed(-9);
  run.setSelection({ref("negated")});
  EXPECT_EQ(run.activity(), RunState::Activity::Idle);
  run.runSelection();
  EXPECT_EQ(result(), 9);
  run.setSelection({ref("root")});
  EXPECT_EQ(result(), 3);
  run.setWatched(false);
  run.setSelection({ref("negated")});
  EXPECT_EQ(result(), 3);
}

TEST_F(Runs, InputsAreReadOnceForRunsCancelsAndHunts) {
  open();
  const test::ScratchFolder folder;
  run.setInput(0, InputSource{.path = folder.write("x.npy", encodeNpy(test::floats({2}, {-4, 1})))});
  run.runSelection();
  EXPECT_EQ(result(), 2);
  std::filesystem::remove(folder.path("x.npy"));
  run.runAll();
  EXPECT_EQ(run.activity(), RunState::Activity::Running);
  run.cancel();
  EXPECT_EQ(run.activity(), RunState::Activity::Idle);
  run.setSelection({ref("negated")});
  EXPECT_EQ(result(), 4);
  for (const DType roundTo : {DType::Float32, DType::Float16})
    EXPECT_EQ(run.workbench()->findNan(roundTo, Task::none()).report.culprit.value().tensor, ref("root"));
}

TEST_F(Runs, ThreadsTakeTurnsAtTheSessionAndCanStopWaiting) {
  open();
  feed(-9);
  Workbench& bench = *run.workbench();
  std::promise<void> entered, released;
  std::once_flag once;
  const Task holding([&](std::string_view, double) {
    std::call_once(once, [&] {
      entered.set_value();
      released.get_future().wait();
    });
  });
  auto first = std::async(std::launch::async, [&] { return bench.run({ref("root")}, holding); });
  entered.get_future().wait();
  std::string stage;
  Task waiting([&](std::string_view now, double) {
    stage = now;
    waiting.cancel();
  });
  EXPECT_THROW(bench.findNan(DType::Float32, waiting), Cancelled);
  EXPECT_THAT(stage, testing::StartsWith("Waiting"));
  released.set_value();
  EXPECT_EQ(firstOf(first.get().entries), 3);
}

TEST_F(Runs, AHuntIgnoresABranchThatOnlyAClickHasAskedFor) {
  graph.node(
      "positive", "Greater",
      {graph.node("total", "Sum", {"root", graph.ints("axis", {1}, {0})}), graph.floats("zero", {}, {0})});
  graph.node("side", "Neg", {graph.node("switch", "Switch", {"x", "positive"})});
  open();
  const RunOptions options{.feeds = {{ref("x"), test::floats({2}, {1, 2})}}};
  EXPECT_TRUE(Workbench(model, options, {}, {ref("side")})
                  .findNan(DType::Float32, Task::none())
                  .report.decidesControlFlow);
  Workbench bench(model, options, {}, {ref("negated")});
  EXPECT_EQ(firstOf(bench.run({ref("side")}, Task::none()).entries), -1);
  EXPECT_FALSE(bench.findNan(DType::Float32, Task::none()).report.culprit);
}

}  // namespace
}  // namespace opscope::gui
