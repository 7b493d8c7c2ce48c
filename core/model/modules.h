#pragma once

#include "model/origin.h"

// The author's modules as a model calls them, and what each call gives.
namespace opscope {

struct CalledModule {
  // In a graph that is not traced, `call` counts the calls that the file shows. It may miss one that the
  // exporter dropped, and take two for one if they follow each other from the same line.
  ModuleCall module;
  Scope scope;
  std::vector<NodeId> nodes;  // In the order of execution, with those of the modules inside it.
  // What it computes for the code outside it, without sizes and without a cache that it appends to. No file
  // records the order of a returned tuple: those that the module does not itself read come first, and each
  // kind in the order of execution. An input that it only passes on, and a result that nothing reads, are
  // not among them. Empty if the file cannot vouch for them, and `doubt` then says why.
  std::vector<TensorRef> results;
  std::string doubt;
};

// Every call of a module that has a node in `root` or in the graphs that it runs. Within a graph they are in
// the order in which they start. A list of layers is not called, and an exporter drops a module that does
// nothing.
std::vector<CalledModule> moduleCallsOf(const Model& model, GraphId root);

// Those that a name stands for: all the calls of "layer1.relu", or with "layer1.relu@1" the second.
std::vector<const CalledModule*> callsNamed(const std::vector<CalledModule>& calls, std::string_view name);

// The node that holds the weights of a module which has no node of its own: a convolution in its batch norm.
std::optional<NodeRef> nodeFoldedFrom(const Model& model, GraphId root, std::string_view path);

}  // namespace opscope
