#pragma once

#include "model/model.h"

// Branches and loops are chains of subgraphs, each of which ends by calling the next. Such a tail call only
// hands its closure back. The Call that began the chain runs one subgraph after the other, so all of them
// are instances inside that node, however long the chain is.
namespace opscope::mslite {

// Whether this is a Call whose results are all that its graph gives.
bool isTailCall(const Graph& graph, const Node& node);

// Gives each Call that begins a chain the attribute "subgraphs", which lists what the chain can reach.
void listCalledGraphs(Model& model);

}  // namespace opscope::mslite
