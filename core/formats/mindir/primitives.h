#pragma once

#include "formats/mindir/terms.h"

namespace opscope::mindir {

// An op with its attributes, which the file lists once for all nodes that apply it.
struct Primitive {
  Node node;                   // Without a name and edges.
  int64_t cost = 0;            // Of one copy, counted as so many arguments.
  bool touchesMemory = false;  // MindSpore's mark on ops that write to an input, or give a view of it.
};

Primitive readPrimitive(const wire::Message& primitive, const Model& model, bool isFromLite);

// Names the value of an enum. The rows of a table become the attributes NAME.0, NAME.1 and so on.
void addAttribute(Node& node, const std::string& name, const Term& value);

}  // namespace opscope::mindir
