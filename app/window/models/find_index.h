#pragma once

#include <string>
#include <vector>

#include "window/models/document.h"

namespace opscope::gui {

// The searchable text of every module, node, input and stored tensor, in every function too. It needs no
// layout.
class FindIndex {
 public:
  explicit FindIndex(DocumentPtr document);

  // What holds every word of the query in its name, op, module, types, shapes or attributes, in any letter
  // case. Whole names come first, then matches in names and ops, then the rest; each in the file's order.
  std::vector<Target> find(std::string_view query, const Task& task) const;

 private:
  enum class Kind : uint8_t { Node, Value, Module };
  struct Item {
    int32_t scope;  // Index into Document::scopes.
    int32_t id;     // A node, a value that no node gives, or an index into GroupTree::modules.
    Kind kind;
    std::string name;
    std::string op;
    std::string details;
  };

  void addScope(int32_t index);
  Target targetOf(const Item& item) const;

  DocumentPtr document_;
  std::vector<Item> items_;
};

}  // namespace opscope::gui
