// Frames a second while the canvas pans, zooms and follows the timeline over 100,000 open boxes, beside
// QGraphicsScene on the same picture. Exits with 1 if a target is missed.

#include <fmt/core.h>

#include <QApplication>
#include <QElapsedTimer>
#include <QGraphicsScene>
#include <QPainter>

#include <QMouseEvent>
#include "model/catalog.h"
#include "paint/painter_surface.h"
#include "window/graph/graph_view.h"
#include "window/panels/timeline_bar.h"
#include "window/panels/timeline_strip.h"

namespace opscope::gui {
namespace {

constexpr int boxCount = 100'000;
constexpr QSize viewSize(1600, 1000);

// Side by side, `towers` chains of residual blocks.
ModelPtr generateModel(int towers) {
  auto model = std::make_shared<Model>();
  model->formatId = "tensorflow";
  model->catalog = Catalog::shipped(model->formatId);
  Graph& graph = model->graphs.emplace_back();
  const auto add = [&](const char* op, std::vector<ValueId> inputs) {
    const std::string name = fmt::format("n{}", graph.nodes.size());
    const ValueId output = graph.addValue({.name = name});
    graph.addNode({.name = name, .op = op, .inputs = std::move(inputs), .outputs = {output}});
    return output;
  };
  for (int tower = 0; tower < towers; ++tower) {
    ValueId last = graph.addValue(
        {.name = fmt::format("x{}", tower), .declared = {DType::Float32, Dims{1, 56, 56, 64}}});
    graph.inputs.push_back(last);
    for (int block = 0; block < boxCount / towers / 5; ++block) {
      last = add("AddV2", {add("Softmax", {add("Relu", {last})}), add("Neg", {add("Tanh", {last})})});
    }
    graph.outputs.push_back(last);
  }
  linkModel(*model);
  return model;
}

double framesPerSecond(const std::function<void(int frame)>& draw) {
  draw(0);
  QElapsedTimer timer;
  timer.start();
  int frames = 0;
  while (timer.elapsed() < 1000) draw(++frames);
  return frames * 1e9 / static_cast<double>(timer.nsecsElapsed());
}

// Each frame is at another place and another scale, so that nothing drawn before can serve again.
Camera cameraAt(Camera camera, const Scene& scene, double scale, int frame) {
  camera.fit(scene.diagram.bounds);
  if (scale > 0) camera.scale = scale;
  camera.scale *= 1 - 0.001 * (frame % 40);
  camera.centerOn(scale > 0 ? scene.boxes.rect(boxCount / 2 + frame % 1000).center()
                            : scene.diagram.bounds.center());
  return camera;
}

// The peer draws only a rectangle for each box and a straight line for each edge.
void fillPeer(QGraphicsScene& peer, const diagram::Diagram& diagram) {
  for (const diagram::Box& box : diagram.boxes) peer.addRect(paint::toQt(box.rect), Qt::NoPen, Qt::darkBlue);
  for (const diagram::Edge& edge : diagram.edges) {
    if (!edge.curve.empty()) peer.addLine({paint::toQt(edge.curve.front()), paint::toQt(edge.curve.back())});
  }
}

// The mouse drags along the timeline, and the graph follows it.
bool measureScrubbing(GraphView& view) {
  RunState run;
  TimelineBar bar(view.state(), run);
  bar.resize(viewSize.width(), 60);
  bar.show();
  Q_EMIT view.state().documentChanged();
  std::vector<TensorMark> marks;
  for (const NodeRef& node : view.state().document()->order) {
    const TensorRef tensor = outputsOf(*view.state().document()->model, node).at(0);
    marks.push_back({.tensor = tensor, .statistics = {.count = 1, .min = -1, .max = 1.0 + node.node % 97}});
  }
  view.state().addMarks(marks, false);
  view.state().setCamera(cameraAt(view.state().camera(), *view.state().scene(), 1, 0));
  const double rate = framesPerSecond([&](int frame) {
    QMouseEvent move(QEvent::MouseMove, QPointF(frame * 7 % bar.strip().width(), 10), QPointF(), Qt::NoButton,
                     Qt::LeftButton, {});
    QCoreApplication::sendEvent(&bar.strip(), &move);
    bar.repaint();
    view.repaint();
  });
  fmt::print("  {:<12} {:6.0f} frames a second (target 60)\n", "scrubbing", rate);
  return rate >= 60;
}

bool measure(int towers) {
  GraphView view;
  view.resize(viewSize);
  view.show();
  GraphState& state = view.state();
  state.setDocument(makeDocument("generated", generateModel(towers), {}, {}, Task::none()));
  state.expand(diagram::expandAll);
  while (state.job().busy()) QCoreApplication::processEvents(QEventLoop::WaitForMoreEvents);
  if (!state.scene()) throw std::runtime_error("the layout failed");
  const Scene& scene = *state.scene();
  fmt::print("{} towers: {} boxes, {} edges, {:.0f} by {:.0f} pixels\n", towers, scene.diagram.boxes.size(),
             scene.diagram.edges.size(), scene.diagram.bounds.width, scene.diagram.bounds.height);

  struct Zoom {
    const char* name;
    double scale;  // 0 fits the whole picture.
    double target;
  };
  bool met = true;
  double rate = 0;
  for (const Zoom zoom : {Zoom{"actual size", 1, 60}, Zoom{"half size", 0.5, 30}, Zoom{"a tenth", 0.1, 30},
                          Zoom{"all in view", 0, 30}}) {
    rate = framesPerSecond([&](int frame) {
      state.setCamera(cameraAt(state.camera(), scene, zoom.scale, frame));
      view.repaint();
    });
    met = met && rate >= zoom.target;
    fmt::print("  {:<12} {:6.0f} frames a second (target {:.0f})\n", zoom.name, rate, zoom.target);
  }
  QGraphicsScene peer;
  fillPeer(peer, scene.diagram);
  QImage image(viewSize, QImage::Format_RGB32);
  const double peerRate = framesPerSecond([&](int /*frame*/) {
    QPainter painter(&image);
    peer.render(&painter);
  });
  fmt::print("  all in view, {:.0f} times the rate of QGraphicsScene ({:.1f})\n", rate / peerRate, peerRate);
  return measureScrubbing(view) && met;
}

}  // namespace
}  // namespace opscope::gui

int main(int argc, char** argv) try {
  const QApplication application(argc, argv);
  const bool deep = opscope::gui::measure(1);
  const bool wide = opscope::gui::measure(200);
  return deep && wide ? 0 : 1;
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 2;
}
