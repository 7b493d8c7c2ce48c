#include <QApplication>
#include <QComboBox>
#include <QImage>
#include <QInputDialog>
#include <QTimer>
#include <QTreeWidget>

#include "core/formats/tflite/bundle_files.h"
#include "window_fixture.h"

namespace opscope::gui {
namespace {

class DescribedModels : public WindowTest {
 protected:
  std::string writeGreenPixel() {
    QImage image(1, 1, QImage::Format_RGB32);
    image.fill(qRgb(10, 220, 30));
    EXPECT_TRUE(image.save(QString::fromStdString(folder.path("leaf.png"))));
    return folder.path("leaf.png");
  }
};

TEST_F(DescribedModels, ABundleAsksWhichModelToOpen) {
  const std::string path = folder.write(
      "two.task", test::zipped({{"a.tflite", test::addingModel(1)}, {"b.tflite", test::addingModel(2)}}));
  for (const bool accepts : {false, true}) {
    QTimer::singleShot(0, [&] {
      auto& dialog = part<QInputDialog>("bundleDialog");
      dialog.setTextValue("b.tflite");
      dialog.done(accepts ? QDialog::Accepted : QDialog::Rejected);
    });
    window->open(QString::fromStdString(path));
    settle();
    ASSERT_EQ(state().document() != nullptr, accepts);
  }
  EXPECT_EQ(state().document()->path, path + "/b.tflite");
  EXPECT_EQ(state().document()->model->graphs[0].values[1].weight->load().at(0), 2);
}

TEST_F(DescribedModels, TheWindowTakesTheirRangeAndLabelsUntilTheUserChooses) {
  openGraph(test::describedModel(), "model.tflite");
  drop(writeGreenPixel());
  const auto first = [&](int column) {
    const QTreeWidgetItem* row = part<QTreeWidget>("topList").topLevelItem(0);
    return row != nullptr ? row->text(column).toStdString() : "no row";
  };
  EXPECT_EQ(part<QComboBox>("imageRange0").currentText().toStdString(), "From the model");
  EXPECT_EQ(first(3), "green");
  EXPECT_EQ(first(2), "100");
  choose("imageRange0", "0 to 255");
  EXPECT_EQ(first(2), "220");
  EXPECT_EQ(part<QComboBox>("imageRange0").currentText().toStdString(), "0 to 255");
  choose("imageRange0", "From the model");
  EXPECT_EQ(first(2), "100");
}

TEST_F(DescribedModels, SoDoesTheCommandLine) {
  using testing::ContainsRegex, testing::HasSubstr;
  std::vector<std::string> command = {"run",     folder.write("model.tflite", test::describedModel()),
                                      "--input", writeGreenPixel(),
                                      "--top",   "1"};
  const test::ProgramResult stated = test::runOpscope(command);
  EXPECT_THAT(stated.out, ContainsRegex("100 +green"));
  EXPECT_THAT(stated.err, testing::AllOf(HasSubstr("as the model's metadata says"), HasSubstr("en.txt")));
  command.insert(command.end(), {"--image-mean", "0", "--labels", folder.write("mine.txt", "r\ng\nb\n")});
  const test::ProgramResult chosen = test::runOpscope(command);
  EXPECT_THAT(chosen.out, ContainsRegex("220 +g\n"));
  EXPECT_THAT(chosen.err, testing::Not(HasSubstr("metadata")));
}

}  // namespace
}  // namespace opscope::gui
