#include <qtestkeyboard.h>
#include <qtestsupport_core.h>
#include <unistd.h>

#include <QAbstractButton>
#include <QAbstractItemView>
#include <QApplication>
#include <QComboBox>
#include <QFileDialog>
#include <QHelpEvent>
#include <QLabel>
#include <QLineEdit>
#include <QMessageBox>
#include <QScopeGuard>
#include <QTextBrowser>
#include <QTimer>
#include <QToolTip>
#include <csignal>
#include <filesystem>
#include <fstream>

#include "app/gui/window_fixture.h"
#include "app/safety/resource_cap.h"
#include "base/changed_files.h"
#include "base/text.h"
#include "formats/flatbuffer/flat_spec.h"
#include "tensor/npy.h"

// The window and the files around it: dialogs, models that change, saves that fail, and hostile names.
namespace opscope::gui {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

class Files : public WindowTest {
 protected:
  // Types `name` into the file dialog that `ask` opens, or with none, takes its suggestion.
  void answer(const std::function<void()>& ask, const std::string& name, int filter = 0) {
    bool answered = false;
    QTimer timer;
    QObject::connect(&timer, &QTimer::timeout, [&] {
      if (auto* question = qobject_cast<QMessageBox*>(QApplication::activeModalWidget()))
        QTest::keyClick(question, Qt::Key_Return);
      auto* dialog = qobject_cast<QFileDialog*>(QApplication::activeModalWidget());
      if (dialog == nullptr || std::exchange(answered, true)) return;
      dialog->setOption(QFileDialog::DontConfirmOverwrite);
      for (int i = 0; i < filter; ++i)
        QTest::keyClick(dialog->findChild<QComboBox*>("fileTypeCombo"), Qt::Key_Down);
      dialog->findChild<QAbstractItemView*>("listView")->clearSelection();  // As typing does.
      if (!name.empty()) dialog->findChild<QLineEdit*>("fileNameEdit")->setText(QString::fromStdString(name));
      static_cast<QDialog*>(dialog)->accept();
      if (dialog->isVisible()) dialog->reject();
    });
    timer.start(1);
    ask();
    EXPECT_TRUE(answered);
    window->activateWindow();
    settle();
  }

  std::function<void()> menuItem(const char* title) {
    return [this, title] { action(title).trigger(); };
  }

  void saveTensor(const std::string& name, int filter = 0) {
    answer([&] { part("tensorViewer").findChild<QAction*>("saveTensor")->trigger(); }, name, filter);
  }

  void openAndRun(const std::string& graph, const std::string& name, const char* constant) {
    openGraph(graph);
    setFirstInput(constant);
    state().select({node(name)});
    press("Ctrl+R");
  }

  std::vector<std::string> fileNames() const {
    std::vector<std::string> names;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder.path()))
      names.push_back(entry.path().filename());
    std::sort(names.begin(), names.end());
    return names;
  }

  // Each kind of save, over a file that is there.
  void expectSavesToFail(const std::function<void()>& obstruct, const std::string& cause) {
    openAndRun(diamondGraph(), "left", "2");
    const std::string old = "Extracted by opscope";  // Extracting replaces only an earlier part.
    for (const char* name : {"old.npy", "old.csv", "old.png", "old.svg", "old.pb"}) folder.write(name, old);
    const std::vector<std::string> before = fileNames();
    const auto expectFailure = [&](const std::string& name) {
      settle();
      EXPECT_THAT(message(), testing::AllOf(HasSubstr("old."), HasSubstr(cause))) << name;
      EXPECT_EQ(test::readFile(folder.path(name)), old);
      part("messageBar").hide();
    };
    obstruct();
    for (const char* name : {"old.npy", "old.csv", "old.png"}) {
      saveTensor(name);
      expectFailure(name);
    }
    window->exportTo(QString::fromStdString(folder.path("old.svg")));
    expectFailure("old.svg");
    window->extractTo(QString::fromStdString(folder.path("old.pb")), {});
    expectFailure("old.pb");
    EXPECT_EQ(fileNames(), before);
  }

  bool offersReload() {
    return QTest::qWaitFor([&] { return part("changeBar").isVisible(); }, 60'000);
  }

  // All that could go back to the model's file.
  void useEverything() {
    press("Ctrl+Shift+R");
    press("Ctrl+Shift+N");
    state().select({NodeRef{{}, 0}});
    window->extractTo(QString::fromStdString(folder.path("part") + extension), {.withData = true});
    settle();
    choose("overlayPicker", "Fusion plan");
    press("Ctrl+D");
    press("Ctrl+F");
    type("1");
    press("Return");
  }

  std::string extension;
};

TEST_F(Files, TheDialogsOpenFeedExportExtractAndCompare) {
  const std::string model = folder.write("my model.pbtxt", diamondGraph());
  answer(menuItem("Open…"), model);
  EXPECT_THAT(propertiesText(), HasSubstr(formatBytes(static_cast<double>(fs::file_size(model)))));
  folder.write("x.npy", encodeNpy(test::floats({1, 3}, {5, 6, 7})));
  answer([&] { choose("inputKind0", "File…"); }, folder.path("x.npy"));
  state().select({node("scaled")});
  press("Ctrl+R");
  EXPECT_THAT(shownValues(), ElementsAre("5", "-12", "21"));

  answer(menuItem("Export…"), "");
  answer(menuItem("Export…"), "", 2);
  answer(menuItem("Extract Selection…"), "cut");
  saveTensor("");
  saveTensor("slice", 1);
  saveTensor("picture.PNG");
  EXPECT_THAT(fileNames(), testing::IsSupersetOf({"my model.svg", "my model.pdf", "cut.pb", "picture.PNG"}));
  EXPECT_TRUE(test::isClose(readNpy(folder.path("scaled_0.npy")), test::floats({1, 3}, {5, -12, 21})));
  EXPECT_EQ(test::readFile(folder.path("slice.csv")), "5,-12,21\n");
  // Just pressing Return hands on neither the weights nor the inputs.
  EXPECT_THAT(test::readFile(folder.path("cut.pb")),
              Not(HasSubstr(std::string(asText(test::floats({2}, {-2, 3}).bytes())))));
  EXPECT_THAT(textOfBar("reportBar"), HasSubstr("made random"));
  EXPECT_FALSE(fs::exists(folder.path("cut.inputs.npz")));
  saveTensor("x.npy");
  EXPECT_THAT(message(), HasSubstr("has read this file"));
  EXPECT_FALSE(QImage(QString::fromStdString(folder.path("picture.PNG"))).isNull());

  answer(menuItem("Open Overlay…"), folder.write("times.csv", "left,9\n"));
  EXPECT_THAT(rowsOf("overlayTable"), ElementsAre("left"));
  answer(menuItem("Compare With…"), model);
  EXPECT_THAT(textOfBar("reportBar"), StartsWith("Same"));
}

TEST_F(Files, AFullDiskGivesAnErrorAndLeavesTheOldFile) {
  std::optional<test::ResourceCap> cap;
  std::signal(SIGXFSZ, SIG_IGN);  // A write past the limit then fails part of the way, as on a full disk.
  expectSavesToFail([&] { cap.emplace(RLIMIT_FSIZE, 4); }, "too large");
}

TEST_F(Files, AReadOnlyFolderGivesAnErrorAndLeavesTheOldFile) {
  const uid_t user = geteuid();
  const auto restore = qScopeGuard([&] {
    EXPECT_EQ(seteuid(user), 0);
    fs::permissions(folder.path(), fs::perms::owner_all);
  });
  const auto obstruct = [&] {
    constexpr uid_t nobody = 65534;  // Root may write anywhere.
    fs::permissions(folder.path(), static_cast<fs::perms>(0555));
    EXPECT_EQ(seteuid(user == 0 ? nobody : user), 0);
  };
  expectSavesToFail(obstruct, "Permission denied");
}

TEST_F(Files, ADecimalCommaLocaleGivesTheSameNumbers) {
  QLocale::setDefault(QLocale(QLocale::German));
  const auto restore = qScopeGuard([] { QLocale::setDefault(QLocale::system()); });
  startWindow();
  for (const char* half : {"0,5", "0.5"}) {
    openAndRun(diamondGraph(), "scaled", half);
    EXPECT_THAT(shownValues(), ElementsAre("0.5", "-1", "1.5"));
  }
  EXPECT_THAT(textOfLabel("tensorStatistics"), HasSubstr("max 1.5"));
  saveTensor("slice.csv");
  EXPECT_EQ(test::readFile(folder.path("slice.csv")), "0.5,-1,1.5\n");
}

TEST_F(Files, AConstantThatIsNoNumberIsRefused) {
  QLocale::setDefault(QLocale::c());
  openAndRun(diamondGraph(), "scaled", "1,000");
  EXPECT_THAT(shownValues(), ElementsAre(HasSubstr("'1,000' is not a number")));
}

void expectNoMarkup(const QString& richText) { EXPECT_THAT(richText.toStdString(), Not(HasSubstr("<img"))); }

TEST_F(Files, MarkupInNamesStaysTextEverywhere) {
  const std::string name = "<img src=a>&b", input = name + "in", op = name + "op";
  const std::string placeholder = R"(attr { key: "dtype" value { type: DT_FLOAT } }
    attr { key: "shape" value { shape { dim { size: 3 } } } })";
  openGraph(nodeText(input, "Placeholder", {}, placeholder) + nodeText(name, "Neg", {input}) +
                nodeText(name + "odd", op, {name}),
            name + ".pbtxt");
  choose("overlayPicker", "FLOPs");
  click(name);
  press("Ctrl+R");
  press("Ctrl+F");
  type("img");
  window->open(QString::fromStdString(folder.path(name + "missing")));
  settle();
  EXPECT_THAT(propertiesText(), HasSubstr(name));
  EXPECT_THAT(message(), HasSubstr(name));

  int labelsWithTheName = 0;
  for (const QLabel* label : window->findChildren<QLabel*>()) {
    labelsWithTheName += label->text().contains("<img") ? 1 : 0;
    if (label->textFormat() != Qt::PlainText) expectNoMarkup(label->text());
  }
  EXPECT_GE(labelsWithTheName, 3);
  for (const QWidget* widget : window->findChildren<QWidget*>()) expectNoMarkup(widget->toolTip());
  for (const QTextBrowser* sheet : window->findChildren<QTextBrowser*>()) expectNoMarkup(sheet->toHtml());
  for (const QAbstractItemView* view : window->findChildren<QAbstractItemView*>()) {
    for (int row = 0; row < view->model()->rowCount(); ++row)
      expectNoMarkup(view->model()->index(row, 0).data(Qt::ToolTipRole).toString());
  }
  QHelpEvent hover(QEvent::ToolTip, pointOn(node(name)), {});
  QCoreApplication::sendEvent(&canvas(), &hover);
  EXPECT_THAT(QToolTip::text().toStdString(), HasSubstr("&lt;img"));

  saveTensor("");
  answer(menuItem("Export…"), "");
  EXPECT_THAT(fileNames(), testing::IsSupersetOf({"_img src_a__b_0.npy", "_img src_a__b.svg"}));
}

TEST_F(Files, NoNameLeadsOutOfTheFolderAndNoStringBecomesAFormula) {
  openGraph(R"(node { name: "../up" op: "Const" attr { key: "dtype" value { type: DT_STRING } }
    attr { key: "value" value { tensor { dtype: DT_STRING tensor_shape { dim { size: 2 } }
      string_val: "=1+1" string_val: "a,\"b" } } } })");
  press("Ctrl+R");
  saveTensor("", 1);
  EXPECT_EQ(test::readFile(folder.path("_._up_0.csv")), "\"'=1+1\",\"a,\"\"b\"\n");
}

std::string sameDiffFile() {
  const FlatSpec id = FlatSpec().scalar<int32_t>(0, 1);
  const FlatSpec floats = FlatSpec()
                              .ints(0, {1, 64, 1, 1, 1, 'c'}, DType::Int64)
                              .bytes(1, asBytes(std::string(256, '?')))
                              .scalar<int8_t>(2, 5);
  const FlatSpec negate =
      FlatSpec().scalar<int32_t>(0, 2).scalar<int8_t>(2, 21).tables(6, {id}).string(16, "neg");
  return FlatSpec()
      .tables(1, {FlatSpec().table(0, id).string(1, "w").table(4, floats)})
      .tables(2, {negate})
      .finish();
}

std::string msliteFile() {
  std::string largest;  // It has weights.
  for (const auto& [key, tensor] : readNpz(test::testFile("core/formats/mslite/recorded/onnx.npz"))) {
    if (key.ends_with("/model") && tensor.byteSize() > largest.size()) largest = asText(tensor.bytes());
  }
  return largest;
}

int refusedWeights(const Model& model) {
  int count = 0;
  for (const Graph& graph : model.graphs) {
    for (const ValueInfo& value : graph.values)
      count += value.weight && test::failsWith("has changed", [&] { value.weight->load(); }) ? 1 : 0;
  }
  return count;
}

TEST_F(Files, AModelOfEachFormatMayBeShortenedRewrittenOrRemovedWhileOpen) {
  const std::map<std::string, std::string> models{
      {".pb", test::readFile(test::testFile("core/formats/tensorflow/recorded/dataflow/model.pb"))},
      {".onnx", test::readFile(test::testFile("app/export/profiled.onnx"))},
      {".tflite", test::readFile(test::testFile("core/formats/tflite/recorded.tflite"))},
      {".ms", msliteFile()},
      {".fb", sameDiffFile()}};
  for (const auto& [ending, content] : models) {
    SCOPED_TRACE(extension = ending);
    openGraph(content, "model" + ending);
    for (const std::string& damaged : {std::string(), std::string(content.size(), '\xff')}) {
      const DocumentPtr before = state().document();
      ASSERT_FALSE(part("changeBar").isVisible());
      std::ofstream(folder.path("model" + ending)) << damaged;  // In place, as export scripts write.
      ASSERT_TRUE(offersReload());
      useEverything();
      EXPECT_GT(refusedWeights(*before->model), 0);
      EXPECT_FALSE(fs::exists(folder.path("part" + ending)));
      press("F5");
      EXPECT_EQ(state().document()->model, before->model);
      folder.write("model" + ending, content);
      part<QAbstractButton>("reloadButton").click();
      settle();
      EXPECT_EQ(refusedWeights(*state().document()->model), 0);
    }
    fs::remove(folder.path("model" + ending));
    ASSERT_TRUE(offersReload());
    EXPECT_EQ(refusedWeights(*state().document()->model), 0);  // What is open can still be read.
  }
}

TEST(ChangedFiles, AFileThatShrinksDuringAWalkGivesAnError) {
  const test::ScratchFolder folder;
  const FilePtr file = MappedFile::open(folder.write("model", std::string(1 << 17, 'x')));
  const FilePtr beside = MappedFile::open(folder.write("index", std::string(1 << 17, 'x')));
  for (const FilePtr& shrinking : {beside, file}) {
    EXPECT_TRUE(test::failsWith("has changed", [&] {
      walkMapping(*file, [&] {
        fs::resize_file(shrinking->path(), 0);
        EXPECT_EQ(shrinking->bytes().back(), std::byte{0});
      });
    }));
  }
}

}  // namespace
}  // namespace opscope::gui
