#include "formats/pt2/module_stack.h"

#include "formats/pt2/text_cursor.h"
#include "model/origin.h"

namespace opscope::pt2 {
namespace {

// A key such as getattr(L['self'], '0') has commas of its own.
std::vector<std::string_view> fieldsOfLevel(std::string_view level) {
  std::vector<std::string_view> fields;
  int depth = 0;
  size_t start = 0;
  for (size_t i = 0; i < level.size(); ++i) {
    if (level[i] == '(' || level[i] == '[') ++depth;
    if (level[i] == ')' || level[i] == ']') --depth;
    if (level[i] != ',' || depth != 0) continue;
    fields.push_back(level.substr(start, i - start));
    start = i + 1;
  }
  fields.push_back(level.substr(start));
  return fields;
}

// A strict export leaves "L['net']." before each path if `forward` calls its module anything but self.
std::string_view withoutRootName(std::string_view path) {
  if (!path.starts_with("L['")) return path;
  const size_t dot = path.find('.');
  return dot == std::string_view::npos ? "" : path.substr(dot + 1);
}

// "key,path,class;key@1,path,class", where @1 marks a module's second call.
std::vector<ModuleCall> readModuleStack(std::string_view stack) {
  std::vector<ModuleCall> modules;
  for (TextCursor levels(stack); !levels.atEnd();) {
    const std::vector<std::string_view> fields = fieldsOfLevel(levels.until(';'));
    const std::string_view path = fields.size() == 3 ? withoutRootName(fields[1]) : "";
    if (path.empty()) continue;
    TextCursor key(fields[0]);
    key.until('@');
    const int64_t call = std::clamp<int64_t>(key.integer().value_or(0), 0, INT32_MAX);
    modules.push_back({std::string(path), std::string(fields[2]), static_cast<int>(call)});
  }
  return modules;
}

}  // namespace

void readNodeMetadata(const Json& metadata, Node& node) {
  Origin origin;
  bool isAddedByPass = false;
  for (const auto& [key, value] : metadata.items()) {
    if (key == "nn_module_stack") {
      origin.modules = readModuleStack(textOf(value));
      isAddedByPass = textOf(value).starts_with("_empty_nn_module_stack");
    } else if (key == "stack_trace") {
      origin.traceback = textOf(value);
    } else {
      node.metadata.emplace_back(key, textOf(value));
    }
  }
  if (!isAddedByPass && (!origin.modules.empty() || !origin.traceback.empty()))
    node.origin = std::make_shared<const Origin>(std::move(origin));
}

}  // namespace opscope::pt2
