// opscope-layout: runs Graphviz's dot on pieces of a diagram, for core/diagram/layout/graphviz.cpp.
//
// It writes one byte once it knows that dot works. Then it reads pieces until the input ends. A piece is
// 32-bit integers: a Header, each rank's size, each slot's width, and the Joins, sorted. The answer is a
// double for each slot: the x of its middle.

#include <dlfcn.h>
#include <gvc.h>

#include <array>
#include <cstdint>
#include <cstdio>
#include <string>
#include <vector>

#include "pinning.h"

namespace {

using opscope::Join;

struct Header {
  int32_t ranks;
  int32_t slots;
  int32_t joins;
  int32_t spacing;
};

template <class T>
bool readAll(std::vector<T>& values) {
  return std::fread(values.data(), sizeof(T), values.size(), stdin) == values.size();
}

// This program never sets a locale, so it and Graphviz agree on the decimal point.
std::string inches(int32_t points) { return std::to_string(points / 72.0); }

// Older versions of Graphviz take their strings as char*.
Agsym_t* declare(Agraph_t* graph, int kind, std::string name, std::string value) {
  return agattr(graph, kind, name.data(), value.data());
}

void set(void* object, Agsym_t* attribute, std::string value) { agxset(object, attribute, value.data()); }

// Empty if dot fails.
std::vector<double> place(GVC_t* context, int32_t spacing, const std::vector<int32_t>& widths,
                          const std::vector<Join>& joins) {
  Agraph_t* graph = agopen(std::string("piece").data(), Agdirected, nullptr);
  declare(graph, AGRAPH, "nodesep", inches(spacing));
  declare(graph, AGRAPH, "splines", "none");
  declare(graph, AGRAPH, "nslimit", "4");  // Iterations for each node.
  declare(graph, AGNODE, "shape", "box");
  declare(graph, AGNODE, "label", "");
  declare(graph, AGNODE, "fixedsize", "true");
  Agsym_t* width = declare(graph, AGNODE, "width", "0");
  Agsym_t* weight = declare(graph, AGEDGE, "weight", "1");

  Agnode_t* root = agnode(graph, nullptr, 1);
  std::vector<Agnode_t*> nodes;
  for (const int32_t points : widths) {
    nodes.push_back(agnode(graph, nullptr, 1));
    set(nodes.back(), width, inches(points));
  }
  for (const Join& join : joins) {
    Agnode_t* upper = join.upper < 0 ? root : nodes.at(join.upper);
    set(agedge(graph, upper, nodes.at(join.lower), nullptr, 1), weight, std::to_string(join.weight));
  }

  std::vector<double> positions;
  if (gvLayout(context, graph, "dot") == 0) {
    for (Agnode_t* node : nodes) positions.push_back(ND_coord(node).x);
    gvFreeLayout(context, graph);
  }
  agclose(graph);
  return positions;
}

// The wheel has dot's plugin with it, and then nothing of the system's Graphviz is read.
GVC_t* openGraphviz() {
  constexpr const char* name = "gvplugin_dot_layout_LTX_library";
  void* plugin = dlopen("$ORIGIN/../lib/opscope/dot.so", RTLD_NOW);
  if (plugin == nullptr) return gvContext();
  static const std::array<lt_symlist_t, 2> plugins{{{name, dlsym(plugin, name)}, {}}};
  return gvContextPlugins(plugins.data(), 0);
}

}  // namespace

int main() {
  GVC_t* context = openGraphviz();
  if (place(context, 1, {1}, {}).empty()) return 1;
  std::putchar('\n');
  Header header = {};
  while (std::fflush(stdout) == 0 && std::fread(&header, sizeof header, 1, stdin) == 1) {
    std::vector<int32_t> rankSizes(header.ranks);
    std::vector<int32_t> widths(header.slots);
    std::vector<Join> joins(header.joins);
    if (!readAll(rankSizes) || !readAll(widths) || !readAll(joins)) return 1;
    const std::vector<double> positions =
        place(context, header.spacing, widths, opscope::pinned(rankSizes, joins));
    if (positions.empty()) return 1;
    std::fwrite(positions.data(), sizeof(double), positions.size(), stdout);
  }
  return 0;
}
