#include <algorithm>

#include "analysis/overlays/readers.h"

// What TFLite's benchmark tool writes as CSV: tables between lines of prose, with no quoting.
namespace opscope::diagram {
namespace {

using Cells = std::vector<std::string_view>;

Cells cellsOf(std::string_view line) {
  Cells cells;
  for (size_t start = 0, end = 0; start <= line.size(); start = end + 1) {
    end = std::min(line.find(',', start), line.size());
    cells.push_back(trimmed(line.substr(start, end - start)));
  }
  return cells;
}

// An op's type may hold commas, so cells are counted from the end.
std::optional<double> numberUnder(std::string_view title, const Cells& titles, const Cells& cells) {
  const auto fromEnd = titles.end() - std::find(titles.begin(), titles.end(), title);
  return fromEnd == 0 ? std::nullopt : parseDouble(*(cells.end() - fromEnd));
}

// An operator goes by its outputs and its index, with tabs for commas: "[conv1/Relu\t other]:3". The tool
// looks every name up in the main subgraph, so in the others only the index is right. A delegate goes by the
// outputs of all that it took over.
OverlayFile::Record recordFor(std::string_view type, std::string_view name, GraphId subgraph) {
  OverlayFile::Record record{.names = {std::string(name)}};
  const size_t end = name.rfind("]:");
  if (!name.starts_with('[') || end == std::string_view::npos) return record;
  record.tflite = {.index = parseIndex(name.substr(end + 2)).value_or(noId),
                   .subgraph = subgraph,
                   .op = std::string(type.substr(0, type.find('/')))};
  if (subgraph != 0 || type.find("Delegate") != std::string_view::npos) return record;
  std::string& outputs = record.tflite->outputs = name.substr(1, end - 1);
  record.names.push_back(outputs.substr(0, outputs.find('\t')));
  std::replace(outputs.begin(), outputs.end(), '\t', ',');
  return record;
}

}  // namespace

// The tables headed "Run Order" list every node of a subgraph. Those about initialization time no nodes.
OverlayFile readTfliteProfile(std::string_view text) {
  constexpr std::string_view subgraphHeading = "Subgraph (index: ";
  OverlayFile file = {.overlay = {.title = "TFLite's time", .unit = Overlay::Unit::Milliseconds},
                      .callsIncludeBodies = true};
  bool initializing = false;
  bool inRunOrder = true;
  GraphId subgraph = 0;
  Cells titles;
  while (!text.empty()) {
    const std::string_view line = takeLine(text);
    if (line.find("Profiling Info for") != std::string_view::npos) {
      initializing = line.find("Initialization") != std::string_view::npos;
      subgraph = 0;
    } else if (line.starts_with(subgraphHeading)) {
      const std::string_view rest = line.substr(subgraphHeading.size());
      subgraph = parseIndex(rest.substr(0, rest.find_first_of(",)"))).value_or(noId);
    } else if (line.find("=====") != std::string_view::npos) {
      inRunOrder = line.find("Run Order") != std::string_view::npos;
    }
    if (initializing || !inRunOrder || subgraph == noId) continue;
    const Cells cells = cellsOf(line);
    if (cells.front() == "node type") titles = cells;
    if (titles.empty() || titles.back() != "name" || cells.size() < titles.size()) continue;
    if (const std::optional<double> average = numberUnder("avg_ms", titles, cells)) {
      file.records.push_back(recordFor(cells.front(), cells.back(), subgraph));
      file.records.back().entry.value =
          *average * std::max(numberUnder("times called", titles, cells).value_or(1), 1.0);
    }
  }
  return file;
}

}  // namespace opscope::diagram
