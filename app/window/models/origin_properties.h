#pragma once

#include "window/models/property_table.h"

// The rows of the properties panel that say where a node came from. Each list is empty if the file is silent.
namespace opscope::gui {

std::vector<PropertyTable::Row> originRows(const Document& document, const NodeRef& node);
std::vector<PropertyTable::Row> tracebackRows(const Model& model, const NodeRef& node);
std::vector<PropertyTable::Row> metadataRows(const Node& node);
std::vector<PropertyTable::Row> moduleRows(const Model& model, const CalledModule& call);

}  // namespace opscope::gui
