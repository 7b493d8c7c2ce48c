#include <fmt/core.h>

#include <cmath>

#include "base/text.h"
#include "diagram/writers.h"

// DOT and JSON. Both are written as they go: a document tree of a large diagram would take ten times the
// memory.
namespace opscope::diagram {
namespace {

// Printable text has no control characters, so both languages need just these two escaped.
std::string escaped(std::string_view text) {
  std::string result;
  for (const char letter : text) {
    if (letter == '"' || letter == '\\') result += '\\';
    result += letter;
  }
  return result;
}

std::string jsonString(std::string_view text) { return '"' + escaped(printable(text)) + '"'; }

double rounded(double length) { return std::round(length * 100) / 100; }

std::string jsonOf(const Rect& rect) {
  return fmt::format(R"("x": {}, "y": {}, "width": {}, "height": {})", rounded(rect.x), rounded(rect.y),
                     rounded(rect.width), rounded(rect.height));
}

std::string jsonOf(const Tint& tint, const Theme& theme) {
  std::string json;
  if (tint.value && std::isfinite(*tint.value)) json += fmt::format(R"(, "value": {})", *tint.value);
  if (tint.color)
    json += fmt::format(R"(, "color": "{}")", shownColor(*tint.color, tint.adapts, theme).hex());
  if (!tint.text.empty()) json += R"(, "note": )" + jsonString(tint.text);
  return json;
}

std::string jsonOfBox(const Picture& picture, BoxId id) {
  const Box& box = picture.diagram.boxes[id];
  std::string json =
      fmt::format(R"("name": {}, "op": {}, {}, "nodes": {})", jsonString(picture.diagram.nameOf(id)),
                  jsonString(box.title), jsonOf(box.rect), box.rootNodes);
  if (box.group != noId) json += R"(, "closed": true)";
  const Model& model = *picture.diagram.tree->model;
  if (const std::optional<std::string> module = box.node ? modulePathOf(model, *box.node) : std::nullopt)
    json += R"(, "module": )" + jsonString(*module);
  if (!box.refusal.empty()) json += R"(, "refusal": )" + jsonString(box.refusal);
  return picture.shading != nullptr ? json + jsonOf(picture.shading->tints[id], picture.theme) : json;
}

std::string jsonOfEdge(const Model& model, const Edge& edge) {
  std::string json =
      fmt::format(R"("from": {}, "to": {}, "stub": {}, "tensor": {})", edge.from, edge.to, edge.stubbed,
                  edge.tensor ? jsonString(qualifiedName(model, *edge.tensor)) : "null");
  if (!edge.label.text.empty())
    json += fmt::format(R"(, "label": {{"text": {}, {}}})", jsonString(edge.label.text),
                        jsonOf(boundsOf(edge.label)));
  std::vector<std::string> points;
  for (const Point point : flattened(edge.curve))
    points.push_back(fmt::format("[{}, {}]", rounded(point.x), rounded(point.y)));
  return json + R"(, "points": [)" + joined(points, ", ") + "]";
}

void addJsonList(std::string& json, std::string_view key, size_t count,
                 const std::function<std::string(int32_t)>& fields) {
  json += fmt::format(",\n \"{}\": [", key);
  for (size_t i = 0; i < count; ++i)
    json.append(i > 0 ? ",\n  {" : "\n  {").append(fields(static_cast<int32_t>(i))).append("}");
  json += count > 0 ? "\n ]" : "]";
}

// Graphviz reads character entities in labels, so an ampersand is written as one.
std::string dotText(std::string_view text) {
  std::string result;
  for (const char& letter : escaped(text)) result += letter == '&' ? "&amp;" : std::string_view(&letter, 1);
  return result;
}

std::string dotOfBox(const Picture& picture, BoxId id) {
  const Box& box = picture.diagram.boxes[id];
  const Tint* tint = picture.shading != nullptr ? &picture.shading->tints[id] : nullptr;
  std::vector<std::string> lines;
  for (const Row& row : box.rows) {
    std::vector<std::string> runs;
    for (const TextRun& run : row.runs) runs.push_back(dotText(run.text));
    if (runs.empty() && tint != nullptr && !tint->text.empty()) runs.push_back(dotText(tint->text));
    if (!runs.empty()) lines.push_back(joined(runs, " "));
  }
  const Color fill = boxColor(box, picture.theme, tint);
  return fmt::format("  n{} [label=\"{}\", tooltip=\"{}\", fillcolor=\"{}\", fontcolor=\"{}\"];\n", id,
                     joined(lines, "\\n"), dotText(printable(picture.diagram.nameOf(id), 1000)), fill.hex(),
                     textColorOn(fill).hex());
}

// A group's descendants follow it, so frames close in the order of a stack.
std::string dotOfBoxes(const Picture& picture) {
  const Diagram& diagram = picture.diagram;
  std::vector<size_t> levelOfGroup(diagram.tree->groups.size());
  for (size_t i = 0; i < diagram.frames.size(); ++i) levelOfGroup[diagram.frames[i].group] = i + 1;
  for (size_t group = 1; group < levelOfGroup.size(); ++group) {
    if (levelOfGroup[group] == 0) levelOfGroup[group] = levelOfGroup[diagram.tree->groups[group].parent];
  }
  std::vector<std::string> contents(diagram.frames.size() + 1);
  for (BoxId box = 0; box < std::ssize(diagram.boxes); ++box)
    contents[levelOfGroup[diagram.boxes[box].parent]] += dotOfBox(picture, box);

  std::string dot = std::move(contents.front());
  int32_t open = 0;
  for (size_t i = 0; i < diagram.frames.size(); ++i, ++open) {
    for (; open > diagram.frames[i].depth; --open) dot += "  }\n";
    dot += fmt::format("  subgraph cluster_{} {{\n  label=\"{}\";\n{}", i,
                       dotText(diagram.frames[i].title.text), contents[i + 1]);
  }
  for (; open > 0; --open) dot += "  }\n";
  return dot;
}

}  // namespace

std::string toJson(const Picture& picture) {
  const Diagram& diagram = picture.diagram;
  std::string json =
      fmt::format("{{\n \"width\": {},\n \"height\": {}", diagram.bounds.width, diagram.bounds.height);
  addJsonList(json, "boxes", diagram.boxes.size(), [&](int32_t i) { return jsonOfBox(picture, i); });
  addJsonList(json, "groups", diagram.frames.size(), [&](int32_t i) {
    const Frame& frame = diagram.frames[i];
    return fmt::format(R"("name": {}, "title": {}, {}, "nodes": {})",
                       jsonString(diagram.tree->groups[frame.group].key), jsonString(frame.title.text),
                       jsonOf(frame.rect), frame.rootNodes);
  });
  addJsonList(json, "edges", diagram.edges.size(),
              [&](int32_t i) { return jsonOfEdge(*diagram.tree->model, diagram.edges[i]); });
  addJsonList(json, "stubs", diagram.stubs.size(), [&](int32_t i) {
    const Stub& stub = diagram.stubs[i];
    return fmt::format(R"("box": {}, "incoming": {}, "text": {}, {})", stub.box, stub.incoming,
                       jsonString(stub.label.text), jsonOf(stub.rect));
  });
  return json + "\n}\n";
}

std::string toDot(const Picture& picture) {
  const Theme& theme = picture.theme;
  std::string dot = fmt::format(
      "digraph model {{\n"
      "  graph [rankdir={}, bgcolor=\"{}\", color=\"{}\", fontcolor=\"{}\", fontname=Arial, fontsize=11, "
      "labeljust=l, style=rounded];\n"
      "  node [shape=box, style=\"rounded,filled\", color=\"{}\", fontname=Arial, fontsize=11, height=0.3];\n"
      "  edge [color=\"{}\", fontcolor=\"{}\", fontname=Arial, fontsize=10, arrowsize=0.6];\n",
      picture.diagram.options.horizontal ? "LR" : "TB", theme.background.hex(), theme.frameBorder.hex(),
      theme.faintText.hex(), theme.boxBorder.hex(), theme.edge.hex(), theme.faintText.hex());
  dot += dotOfBoxes(picture);
  for (const Edge& edge : picture.diagram.edges) {
    const std::string label = edge.label.text.empty() ? "" : " [label=\" " + dotText(edge.label.text) + "\"]";
    dot += fmt::format("  n{} -> n{}{};\n", edge.from, edge.to, edge.isControl() ? " [style=dashed]" : label);
  }
  return dot + "}\n";
}

}  // namespace opscope::diagram
