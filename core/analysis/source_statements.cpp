#include "analysis/source_statements.h"

#include "base/text.h"
#include "model/traceback.h"

namespace opscope {

std::vector<Statement> sourceStatements(const Model& model, const NodeRef& node) {
  const auto statement = [](const std::string& label, const SourceLine& line) {
    return Statement{label + line.place() + (line.code.empty() ? "" : ": " + printable(line.code, 200))};
  };
  const std::string_view traceback = tracebackOf(model, node);
  const std::optional<SourceLine> line = sourceLineOf(traceback);
  if (!line) return {};
  std::vector<Statement> statements = {statement("Source: ", *line)};
  if (const std::optional<SourceLine> own = projectLineOf(traceback); own && own != line)
    statements.push_back(statement("Called from: ", *own));
  return statements;
}

}  // namespace opscope
