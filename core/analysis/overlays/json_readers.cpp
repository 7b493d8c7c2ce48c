#include <nlohmann/json.hpp>

#include "analysis/overlays/readers.h"
#include "base/error.h"
#include "base/text.h"

namespace opscope::diagram {
namespace {

using Json = nlohmann::json;

// Null where there is no such member.
const Json& member(const Json& object, const char* key) {
  static const Json null;
  const auto found = object.find(key);
  return found == object.end() ? null : *found;
}

std::string textOf(const Json& json) { return json.is_string() ? json.get<std::string>() : ""; }

std::vector<Overlay::Stop> stopsOf(const Json& list, const char* key) {
  std::vector<Overlay::Stop> stops;
  for (const Json& entry : list) {
    if (!member(entry, key).is_number())
      malformed("each threshold needs a number as its \"value\", and each gradient entry as its \"stop\"");
    if (const auto color = parseColor(textOf(member(entry, "bgColor"))))
      stops.push_back({member(entry, key).get<double>(), *color});
  }
  std::stable_sort(stops.begin(), stops.end(),
                   [](const Overlay::Stop& a, const Overlay::Stop& b) { return a.at < b.at; });
  return stops;
}

// A key is a tensor's name or a node's id, which for a TFLite operator is its index.
void addNodeData(const Json& data, const std::string& graph, OverlayFile& file) {
  for (const auto& [name, result] : member(data, "results").items()) {
    const Json& value = result.is_object() ? member(result, "value") : result;
    Overlay::Entry entry = {.color = parseColor(textOf(member(result, "bgColor")))};
    if (value.is_number()) {
      entry.value = value.get<double>();
    } else if (value == "NaN" || value == "Infinity" || value == "-Infinity") {
      entry.value = parseDouble(textOf(value));
    } else if (!value.is_null()) {
      entry.text = value.is_string() ? textOf(value) : value.is_boolean() ? value.dump() : value.type_name();
    }
    file.records.push_back({{name}, std::move(entry), graph});
    if (const std::optional<int32_t> index = parseIndex(name)) file.records.back().tflite = {.index = *index};
  }
  Overlay& overlay = file.overlay;
  if (overlay.title.empty()) overlay.title = textOf(member(data, "name"));
  if (overlay.gradient.empty()) overlay.gradient = stopsOf(member(data, "gradient"), "stop");
  if (overlay.thresholds.empty()) overlay.thresholds = stopsOf(member(data, "thresholds"), "value");
}

// The data of one graph, or an object of such data by graph.
OverlayFile readModelExplorer(const Json& json) {
  OverlayFile file;
  const auto isNodeData = [](const Json& data) { return member(data, "results").is_object(); };
  if (isNodeData(json)) addNodeData(json, "", file);
  for (const auto& [graph, data] : (json.contains("graphsData") ? json["graphsData"] : json).items()) {
    if (!isNodeData(json) && isNodeData(data)) addNodeData(data, graph, file);
  }
  if (file.records.empty())
    malformed("it is JSON, but has neither \"results\" by name nor an ONNX Runtime profile");
  // As in Model Explorer, a gradient wins. Thresholds are meant for one node's value, not for a sum.
  if (!file.overlay.gradient.empty()) file.overlay.thresholds.clear();
  if (!file.overlay.thresholds.empty()) file.overlay.rollUp = Overlay::RollUp::Maximum;
  colorByText(file.records);
  return file;
}

// ONNX Runtime's optimisers name a new node after a node or tensor that it replaces.
std::vector<std::string> originalNames(std::string_view name) {
  std::vector<std::string> names = {std::string(name)};
  const auto keep = [&](size_t start, size_t end) {
    name = name.substr(start, end - start);
    names.emplace_back(name);
  };
  for (const std::string_view suffix : {"_token_", "_nchwc", "_quant"}) {
    if (const size_t found = name.rfind(suffix); found != std::string_view::npos) keep(0, found);
  }
  if (name.ends_with('/')) keep(0, name.size() - 1);
  if (name.ends_with("Fusion") && name.rfind('/') != std::string_view::npos) keep(0, name.rfind('/'));
  for (const std::string_view prefix : {"fused ", "InsertedPrecisionFreeCast_"}) {
    if (name.starts_with(prefix)) keep(prefix.size(), name.size());
  }
  return names;
}

// The first run is cold, so each node gets its median over the runs.
OverlayFile readOnnxRuntime(const Json& events) {
  constexpr std::string_view suffix = "_kernel_time";
  std::map<std::string, std::map<size_t, double>> microseconds;  // By name, then by run.
  size_t run = 0;
  for (const Json& event : events) {
    const std::string name = textOf(member(event, "name"));
    if (name == "model_run") ++run;
    if (!name.ends_with(suffix) || !member(event, "dur").is_number()) continue;
    microseconds[name.substr(0, name.size() - suffix.size())][run] += event["dur"].get<double>();
  }
  if (microseconds.empty())
    malformed("it is a list, but has none of the kernel times of an ONNX Runtime profile");
  OverlayFile file = {.overlay = {.title = "ONNX Runtime's time", .unit = Overlay::Unit::Milliseconds},
                      .callsIncludeBodies = true};
  for (const auto& [name, runs] : microseconds) {
    std::vector<double> times;
    for (const auto& entry : runs) times.push_back(entry.second);
    std::sort(times.begin(), times.end());
    file.records.push_back({originalNames(name), {.value = times[(times.size() - 1) / 2] / 1000}});
  }
  return file;
}

// Python writes NaN, Infinity and -Infinity, which JSON lacks. They become texts.
std::string withWordsQuoted(std::string_view text) {
  std::string quoted;
  bool inString = false;
  while (!text.empty()) {
    size_t length = inString && text[0] == '\\' ? std::min<size_t>(2, text.size()) : 1;
    inString = inString != (text[0] == '"');
    for (const std::string_view word : {"NaN", "Infinity", "-Infinity"}) {
      if (!inString && text.starts_with(word)) length = word.size();
    }
    const std::string_view quote = !inString && length > 1 ? "\"" : "";
    quoted.append(quote).append(text.substr(0, length)).append(quote);
    text.remove_prefix(length);
  }
  return quoted;
}

}  // namespace

OverlayFile readJsonOverlay(std::string_view text) {
  Json json;
  try {
    json = Json::parse(withWordsQuoted(text));
  } catch (const Json::exception& error) {
    const std::string_view what = error.what();
    malformed("it is not valid JSON: {}", printable(what.substr(what.find(' ') + 1), 200));
  }
  if (json.contains("traceEvents")) return readOnnxRuntime(json["traceEvents"]);
  return json.is_array() ? readOnnxRuntime(json) : readModelExplorer(json);
}

}  // namespace opscope::diagram
