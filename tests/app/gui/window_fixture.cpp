#include "app/gui/window_fixture.h"

#include <fmt/core.h>
#include <qtest_widgets.h>
#include <qtestkeyboard.h>
#include <qtestmouse.h>

#include <QAbstractItemView>
#include <QAction>
#include <QComboBox>
#include <QLabel>
#include <QLineEdit>
#include <QTextBrowser>

#include <QDropEvent>
#include <QMimeData>
#include <QTabWidget>
#include "window/appearance.h"
#include "window/graph/canvas.h"
#include "window/graph/graph_view.h"
#include "window/inspector/value_grid.h"

namespace opscope::gui {
namespace {

class QtEnvironment : public testing::Environment {
 public:
  void SetUp() override {
    qputenv("QT_QPA_PLATFORM", "offscreen");
    qputenv("XDG_CONFIG_HOME", config_.path().c_str());
    application_ = std::make_unique<QApplication>(count_, arguments_.data());
    // The offscreen platform warns of each thing that it does not do.
    qInstallMessageHandler([](QtMsgType, const QMessageLogContext&, const QString& text) {
      if (!text.startsWith("This plugin does not support")) std::fprintf(stderr, "%s\n", qPrintable(text));
    });
    applyAppearance(ColorScheme::Light);
  }
  void TearDown() override { application_.reset(); }

 private:
  test::ScratchFolder config_;
  std::string name_ = "gui_test";
  std::array<char*, 2> arguments_{name_.data(), nullptr};
  int count_ = 1;
  std::unique_ptr<QApplication> application_;
};

const auto* const environment = testing::AddGlobalTestEnvironment(new QtEnvironment);

constexpr const char* input = R"(node { name: "x" op: "Placeholder"
  attr { key: "dtype" value { type: DT_FLOAT } }
  attr { key: "shape" value { shape { dim { size: -1 } dim { size: 3 } } } } }
)";

}  // namespace

std::string nodeText(const std::string& name, const std::string& op, const std::vector<std::string>& inputs,
                     const std::string& attributes) {
  std::string text = fmt::format(R"(node {{ name: "{}" op: "{}" )", name, op);
  for (const std::string& source : inputs) text += fmt::format(R"(input: "{}" )", source);
  return text + R"(attr { key: "T" value { type: DT_FLOAT } } )" + attributes + " }\n";
}

std::string diamondGraph() {
  const std::string weights =
      R"(node { name: "weights" op: "Const" attr { key: "dtype" value { type: DT_FLOAT } }
    attr { key: "value" value { tensor { dtype: DT_FLOAT tensor_shape { dim { size: 3 } } float_val: [1, -2, 3] } } } })";
  return input + weights + nodeText("scaled", "Mul", {"x", "weights"}) +
         nodeText("left", "Relu", {"scaled"}) + nodeText("right", "Neg", {"scaled"}) +
         nodeText("sum", "AddV2", {"left", "right"});
}

std::string deepGraph(int layers, bool alike) {
  const std::array ops{"Relu", "Tanh", "Sigmoid", "Neg", "Abs", "Square", "Softplus"};
  std::string text = input;
  std::string last = "x";
  for (int layer = 0; layer < layers; ++layer) {
    for (int step = 0, kind = alike ? 0 : layer; step < 4; ++step, kind /= 3) {
      const std::string name = fmt::format("layer_{}/step_{}", layer, step);
      text += nodeText(name, ops[step + kind % 3], {std::exchange(last, name)});
    }
  }
  return text;
}

void WindowTest::SetUp() {
  settings().clear();
  qputenv("XDG_STATE_HOME", stateFolder.path().c_str());
  startWindow();
}

void WindowTest::startWindow() {
  window = std::make_unique<MainWindow>();
  if (!settings().contains("geometry")) window->resize(1280, 720);
  window->show();
  window->activateWindow();
  ASSERT_TRUE(QTest::qWaitForWindowActive(window.get()));
}

void WindowTest::settle() {
  const auto idle = [&] {
    const QList<Job*> jobs = window->findChildren<Job*>();
    return !window->busy() && std::none_of(jobs.begin(), jobs.end(), [](Job* job) { return job->busy(); });
  };
  do {  // A widget that has just been laid out may start more work.
    ASSERT_TRUE(QTest::qWaitFor(idle, 120'000));
    QCoreApplication::processEvents();
    QCoreApplication::sendPostedEvents(nullptr, QEvent::DeferredDelete);
  } while (!idle());
}

void WindowTest::openGraph(const std::string& text, const std::string& fileName) {
  window->open(QString::fromStdString(folder.write(fileName, text)));
  settle();
}

GraphState& WindowTest::state() { return window->graphView().state(); }
QWidget& WindowTest::canvas() { return window->graphView().canvas(); }

QWidget& WindowTest::partNamed(const char* name) {
  const QList<QWidget*> widgets = window->findChildren<QWidget*>(name);
  // The parts for a second model are hidden until there is one.
  const auto visible =
      std::find_if(widgets.begin(), widgets.end(), [](const QWidget* one) { return one->isVisible(); });
  QWidget* widget = visible != widgets.end() ? *visible : widgets.value(0);
  if (widget == nullptr) throw std::runtime_error(std::string("the window has no ") + name);
  return *widget;
}

NodeRef WindowTest::node(const std::string& name) {
  const Document& document = *state().document();
  for (const Scope& scope : document.scopes) {
    for (NodeId id = 0; id < std::ssize(document.model->graphs[scope.graph()].nodes); ++id) {
      if (document.nameOf(NodeRef{scope, id}) == name) return {scope, id};
    }
  }
  throw std::runtime_error("the model has no node " + name);
}

QPoint WindowTest::onScreen(diagram::Point point) {
  return paint::toQt(state().camera().toScreen(point)).toPoint();
}

QPoint WindowTest::pointOn(const Target& target) {
  const diagram::Rect rect = scene().rectOf(target).value();
  return onScreen({rect.center().x, rect.y + 10});
}

void WindowTest::click(const std::string& name, Qt::KeyboardModifiers modifiers) {
  clickAt(pointOn(node(name)), modifiers);
}

void WindowTest::clickAt(QPoint point, Qt::KeyboardModifiers modifiers) {
  ASSERT_TRUE(canvas().rect().contains(point));
  canvas().setFocus();
  QTest::mouseClick(&canvas(), Qt::LeftButton, modifiers, point);
  settle();
}

void WindowTest::doubleClickAt(QPoint point) {
  clickAt(point);
  QTest::mouseDClick(&canvas(), Qt::LeftButton, {}, point);
  QTest::mouseRelease(&canvas(), Qt::LeftButton, {}, point);
  settle();
}

void WindowTest::drag(QPoint from, QPoint to, Qt::KeyboardModifiers modifiers) {
  QTest::mousePress(&canvas(), Qt::LeftButton, modifiers, from);
  QMouseEvent move(QEvent::MouseMove, to, canvas().mapToGlobal(to), Qt::NoButton, Qt::LeftButton, modifiers);
  QCoreApplication::sendEvent(&canvas(), &move);
  QTest::mouseRelease(&canvas(), Qt::LeftButton, modifiers, to);
  settle();
}

void WindowTest::turnWheel(QPoint at, int notches, Qt::KeyboardModifiers modifiers) {
  QWheelEvent event(at, canvas().mapToGlobal(at), {}, {0, 120 * notches}, {}, modifiers, Qt::NoScrollPhase,
                    false);
  QCoreApplication::sendEvent(&canvas(), &event);
}

void WindowTest::press(const char* keys) {
  QWidget* focused = QApplication::focusWidget();
  QTest::keySequence(focused != nullptr ? focused : window.get(), QKeySequence(keys));
  settle();
}

void WindowTest::type(const char* text) {
  QTest::keyClicks(QApplication::focusWidget(), text);
  settle();
}

void WindowTest::fill(QLineEdit& field, const char* text) {
  field.setFocus();
  field.selectAll();
  type(text);
}

void WindowTest::setFirstInput(const char* constant) {
  choose("inputKind0", "Constant");
  fill(part<QLineEdit>("inputValue0"), constant);
}

void WindowTest::choose(const char* picker, const QString& item) {
  auto& box = part<QComboBox>(picker);
  ASSERT_GE(box.findText(item), 0) << item.toStdString();
  box.setCurrentText(item);
  Q_EMIT box.activated(box.currentIndex());
  settle();
}

void WindowTest::clickLink(const QString& text, const char* sheetName) {
  auto& sheet = part<QTextBrowser>(sheetName);
  QTextCursor cursor = sheet.document()->find(text, 0, QTextDocument::FindCaseSensitively);
  while (!cursor.isNull() && !cursor.charFormat().isAnchor()) cursor = sheet.document()->find(text, cursor);
  ASSERT_FALSE(cursor.isNull()) << "no link " << text.toStdString() << " in " << textOfSheet(sheetName);
  cursor.setPosition(cursor.selectionStart());
  sheet.setTextCursor(cursor);
  QTest::mouseClick(sheet.viewport(), Qt::LeftButton, {}, sheet.cursorRect().center() + QPoint(3, 0));
  settle();
}

void WindowTest::clickRow(const char* view, int row) {
  auto& list = part<QAbstractItemView>(view);
  list.doItemsLayout();
  QTest::mouseClick(list.viewport(), Qt::LeftButton, {},
                    list.visualRect(list.model()->index(row, 0)).center());
  settle();
}

QAction& WindowTest::action(const QString& menuItem) {
  for (QAction* action : window->findChildren<QAction*>()) {
    if (action->text().remove(u'&') == menuItem) return *action;
  }
  throw std::runtime_error("no menu item " + menuItem.toStdString());
}

void WindowTest::trigger(const QString& menuItem) {
  action(menuItem).trigger();
  settle();
}

void WindowTest::showFindings() {
  for (QTabWidget* tabs : window->findChildren<QTabWidget*>()) {
    if (tabs->isAncestorOf(&part("findings"))) tabs->setCurrentIndex(1);
  }
  settle();
}

void WindowTest::drop(const std::string& path) {
  QMimeData data;
  data.setUrls({QUrl::fromLocalFile(QString::fromStdString(path))});
  const QPoint at(window->width() / 2, 90);
  // Qt 6.4 takes only a QPoint, which 6.12 deprecates.
  QT_WARNING_PUSH
  QT_WARNING_DISABLE_DEPRECATED
  QDragEnterEvent enter(at, Qt::CopyAction, &data, Qt::LeftButton, {});
  QT_WARNING_POP
  QDropEvent release(at, Qt::CopyAction, &data, Qt::LeftButton, {});
  QCoreApplication::sendEvent(window.get(), &enter);
  QCoreApplication::sendEvent(window.get(), &release);
  settle();
}

void WindowTest::select(const std::string& name) {
  state().select({node(name)});
  settle();
}

std::vector<std::string> WindowTest::selectedNames() {
  std::vector<std::string> names;
  for (const Target& target : state().selection()) names.push_back(state().document()->nameOf(target));
  return names;
}

std::vector<std::string> WindowTest::rowsOf(const char* view) {
  const QAbstractItemModel& model = *part<QAbstractItemView>(view).model();
  std::vector<std::string> rows(model.rowCount());
  for (int row = 0; row < std::ssize(rows); ++row)
    rows[row] = model.index(row, 0).data().toString().toStdString();
  return rows;
}

std::string WindowTest::textOfSheet(const char* name) {
  return part<QTextBrowser>(name).toPlainText().toStdString();
}
std::string WindowTest::textOfLabel(const char* name) { return part<QLabel>(name).text().toStdString(); }

std::vector<std::string> WindowTest::shownValues(const char* viewer) {
  const auto& grid = *part(viewer).findChild<ValueGrid*>();
  if (!grid.isVisible()) return {part(viewer).findChild<QLabel*>("tensorMessage")->text().toStdString()};
  return {grid.textAt(0, 0).toStdString(), grid.textAt(0, 1).toStdString(), grid.textAt(0, 2).toStdString()};
}

std::string WindowTest::textOfBar(const char* name) {
  return part(name).isVisible() ? part(name).findChild<QLabel*>()->text().toStdString() : "";
}

}  // namespace opscope::gui
