#pragma once

#include <unordered_map>

#include "base/task.h"
#include "formats/mindir/writes.h"

namespace opscope::mindir {

// What all graphs of a file may refer to. The names point into the file.
struct Globals {
  std::unordered_map<std::string_view, Primitive> primitives;
  std::unordered_map<std::string_view, Term> terms;  // Graphs, parameters and constants.
  int64_t spent = 0;                                 // On items of tuples and copies of attributes.
};

// The name that the author gave an input or a parameter, without that of its graph.
std::string shortName(std::string_view name);

// Adds the graph to the model, without the nodes that only order others, or pack and unpack tuples.
WriteTracker readGraph(const wire::Message& graph, Globals& globals, Model& model, const Task& task);

}  // namespace opscope::mindir
