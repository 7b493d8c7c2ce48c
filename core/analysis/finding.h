#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "model/scope.h"

// What an analysis has to say, in words but not yet laid out. The terminal and the window each render it.
namespace opscope {

enum class ModelSide : uint8_t { A, B };  // With one model, that is A.

struct Statement {
  std::string text;
  std::optional<std::variant<NodeRef, TensorRef>> subject;
  ModelSide side = ModelSide::A;  // Whose the subject is.
  bool isConnective = false;      // Words that only join the details around them: "comes from".
};

struct Finding {
  Statement headline;
  std::vector<Statement> details;
};

}  // namespace opscope
