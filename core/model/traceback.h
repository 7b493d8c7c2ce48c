#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/scope.h"

namespace opscope {

// One frame of a Python traceback. It points into the traceback's text, which may hold any bytes.
struct SourceLine {
  std::string_view file;
  int line = 0;
  std::string_view function;
  std::string_view code;  // The first line of the statement, or empty.

  bool operator==(const SourceLine&) const = default;
  std::string place() const;  // Printable: "model.py:12".
};

std::vector<SourceLine> framesOf(std::string_view traceback);  // The innermost is last.

// The last frame that is outside PyTorch's own code. That may be in a library of models, such as timm.
std::optional<SourceLine> sourceLineOf(std::string_view traceback);
// The last frame that is outside every installed package.
std::optional<SourceLine> projectLineOf(std::string_view traceback);

// The node's own, or where it has none, that of the node that calls its graph. Empty if there is none.
std::string_view tracebackOf(const Model& model, const NodeRef& node);

}  // namespace opscope
