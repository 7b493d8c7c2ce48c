#pragma once

#include <deque>
#include <map>
#include <tuple>

#include "formats/protobuf/wire.h"
#include "model/model.h"

namespace opscope::onnx {

using Opsets = std::map<std::string, int32_t>;                        // The version in force for each domain.
using AttributeBindings = std::map<std::string_view, wire::Message>;  // AttributeProtos by name.

// The default domain is the empty string, however the file writes it.
std::string domainName(std::string_view written);
// Adds those that a model or a function imports in `field`.
void readOpsets(const wire::Message& owner, uint32_t field, Opsets& opsets);

// A local function as some calls see it. Its body differs with their attributes and the inputs they omit.
struct FunctionInstance {
  GraphId graph = noId;
  wire::Message function;
  AttributeBindings attributes;
  std::vector<bool> givenInputs;
};

// The model's local functions. Each distinct instance gets a graph, which is read later, so a long chain of
// calls needs no deep recursion.
class FunctionLibrary {
 public:
  explicit FunctionLibrary(Model& model) : model_(model) {}

  void add(const wire::Message& function);

  // The graph that a node calls, or noId if it calls no local function.
  GraphId instantiate(const Node& node, std::string_view overload, const AttributeBindings& attributes);
  // The next instance whose graph is still to be read. Functions that nothing calls come last.
  std::optional<FunctionInstance> takeNext();

 private:
  struct Function {
    wire::Message message;
    std::vector<std::pair<std::string_view, wire::Message>> attributes;  // With their defaults, if any.
    size_t inputCount = 0;
    std::map<std::pair<std::vector<std::string_view>, std::vector<bool>>, GraphId> instances;
  };

  GraphId instantiate(Function& function, const AttributeBindings& attributes, std::vector<bool> givenInputs);

  Model& model_;
  std::deque<Function> functions_;
  std::map<std::tuple<std::string, std::string_view, std::string_view>, Function*> byName_;
  std::deque<FunctionInstance> unread_;
  size_t nextUncalled_ = 0;
};

}  // namespace opscope::onnx
