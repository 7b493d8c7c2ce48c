#include "formats/keras/calls.h"

#include <numeric>

#include "base/error.h"
#include "base/text.h"
#include "model/size_limits.h"

namespace opscope::keras {
namespace {

// [layer, call, output], which Keras 2 may follow with keyword arguments.
bool isHistory(const Json& value) {
  return value.is_array() && (value.size() == 3 || value.size() == 4) && value[0].is_string() &&
         value[1].is_number_integer();
}

bool isTensor(const Json& value) {
  return isHistory(value) || field(value, "class_name") == "__keras_tensor__";
}

bool holdsTensor(const Json& value) {
  return isTensor(value) || (value.is_structured() && std::any_of(value.begin(), value.end(), holdsTensor));
}

TensorType typeOfInput(const Layer& model, const Layer* first) {
  static const Json none;
  const Json& config = first != nullptr ? first->config() : none;
  TensorType type{DType::Float32};
  if (first != nullptr && first->is("InputLayer"))
    type.dtype = parseDType(config.value("dtype", "float32")).value_or(DType::Unknown);
  for (const Json* sizes : {&field(config, "batch_shape"), &field(config, "batch_input_shape"),
                            &field(model.config(), "build_input_shape"),
                            &field(field(*model.entry, "build_config"), "input_shape")}) {
    if (!type.shape) type.shape = shapeOfConfig(*sizes);
  }
  if (type.shape && !type.shape->empty() && type.shape->front().isUnknown())
    type.shape->front() = Dim::named("batch");
  return type;
}

Wiring chainOf(const Layer& model, std::span<const Layer> layers) {
  const Layer* first = layers.empty() ? nullptr : layers.data();
  const bool hasInputLayer = first != nullptr && first->is("InputLayer");
  Wiring wiring{.inputs = {{}}};
  wiring.calls.push_back({hasInputLayer ? first : nullptr,
                          hasInputLayer ? first->name : "input",
                          {},
                          {model.is("TimeDistributed") ? TensorType() : typeOfInput(model, first)}});
  std::map<std::string, int> uses;
  for (const Layer& layer : layers.subspan(hasInputLayer ? 1 : 0)) {
    const int earlier = uses[layer.name]++;
    wiring.calls.push_back({&layer,
                            earlier == 0 ? layer.name : fmt::format("{}@{}", layer.name, earlier),
                            {{.tensor = Port{wiring.calls.size() - 1}}}});
  }
  wiring.outputs = {{wiring.calls.size() - 1}};
  wiring.order.resize(wiring.calls.size());
  std::iota(wiring.order.begin(), wiring.order.end(), 0);
  return wiring;
}

class FunctionalWiring {
 public:
  explicit FunctionalWiring(const Layer& model) {
    for (const Layer& layer : model.inner) addCalls(model, layer);
    std::vector<Argument> inputs, outputs;
    addArguments(inputs, field(model.config(), "input_layers"), {});
    // Where its arguments count the calls of an inner model from 0, Keras 3 still counts from 1 in this list.
    const size_t firstOutput = histories_.size();
    addArguments(outputs, field(model.config(), "output_layers"), {});
    for (size_t i = firstOutput; isKeras3_ && i < histories_.size(); ++i) {
      if (callsOf(histories_[i]).layer->isFunctional() && histories_[i].call > 0) --histories_[i].call;
    }
    // Keras 2 counts from 1 for some models. Every listed call is used, so the lowest number is the first.
    for (const History& history : histories_) {
      LayerCalls& calls = callsOf(history);
      if (calls.layer->isModel()) calls.lowest = std::min(calls.lowest.value_or(history.call), history.call);
    }
    for (Call& call : wiring_.calls) resolve(call.arguments);
    wiring_.inputs = resolve(inputs);
    wiring_.outputs = resolve(outputs);
  }

  Wiring take() { return std::move(wiring_); }

 private:
  struct History {
    std::string layer;
    size_t call;
    size_t output;
    TensorType type;
  };
  struct LayerCalls {
    const Layer* layer;
    size_t first;
    size_t count;
    std::optional<size_t> lowest;
  };

  void addCalls(const Layer& model, const Layer& layer) {
    const size_t first = wiring_.calls.size();
    if (layer.is("InputLayer")) {
      wiring_.calls.push_back({&layer, layer.name, {}, {typeOfInput(model, &layer)}});
    } else {
      for (const Json& inbound : itemsOf(field(*layer.entry, "inbound_nodes"))) {
        const size_t earlier = wiring_.calls.size() - first;
        wiring_.calls.push_back({&layer,
                                 earlier == 0 ? layer.name : fmt::format("{}@{}", layer.name, earlier),
                                 argumentsOf(inbound)});
      }
    }
    if (!layers_.emplace(layer.name, LayerCalls{&layer, first, wiring_.calls.size() - first}).second)
      malformed("two of its layers are called {}", inQuotes(layer.name));
  }

  std::vector<Argument> argumentsOf(const Json& inbound) {
    std::vector<Argument> arguments;
    const Json* keywords = &field(inbound, "kwargs");
    if (inbound.contains("args")) {
      isKeras3_ = true;
      size_t position = 0;
      for (const Json& value : itemsOf(inbound["args"]))
        addArguments(arguments, value, {.position = position++});
    } else {
      addArguments(arguments, inbound, {});
      const Json* first = &inbound;  // Each tensor repeats the keywords.
      while (!isHistory(*first) && first->is_structured() && !first->empty()) first = &first->front();
      if (isHistory(*first) && first->size() == 4) keywords = &first->back();
    }
    if (!keywords->is_object()) return arguments;
    for (const auto& [keyword, value] : keywords->items()) addArguments(arguments, value, {keyword});
    return arguments;
  }

  // Lists and dictionaries of tensors are flattened, the latter by sorted key. Until `resolve`, a port's
  // `call` is an index into `histories_`.
  void addArguments(std::vector<Argument>& arguments, const Json& wrapped, Argument argument) {
    const Json& value = untupled(wrapped);
    if (isHistory(value) && value[0] == "_CONSTANT_VALUE") {
      argument.value = &value[2];
    } else if (isTensor(value)) {
      const Json& config = field(value, "config");
      const Json& history = value.is_array() ? value : untupled(field(config, "keras_history"));
      if (!isHistory(history) || !history[1].is_number_unsigned() || !history[2].is_number_unsigned())
        malformed("a layer's input does not say where it comes from");
      argument.tensor = Port{histories_.size()};
      histories_.push_back({history[0],
                            history[1],
                            history[2],
                            {parseDType(textField(config, "dtype")).value_or(DType::Unknown),
                             shapeOfConfig(field(config, "shape"))}});
    } else if (holdsTensor(value)) {
      for (const Json& item : value) addArguments(arguments, item, argument);
      return;
    } else {
      argument.value = &value;
    }
    arguments.push_back(std::move(argument));
  }

  LayerCalls& callsOf(const History& history) {
    const auto found = layers_.find(history.layer);
    if (found == layers_.end())
      malformed("it refers to a layer {} that it does not have", inQuotes(history.layer));
    return found->second;
  }

  std::vector<Port> resolve(std::vector<Argument>& arguments) {
    std::vector<Port> ports;
    for (Argument& argument : arguments) {
      if (!argument.tensor) continue;
      const History& history = histories_[argument.tensor->call];
      const LayerCalls& calls = callsOf(history);
      const size_t index = history.call - calls.lowest.value_or(0);
      if (index >= calls.count)
        malformed("it refers to call {} of {}, which has {}", history.call, inQuotes(history.layer),
                  calls.count);
      argument.tensor = ports.emplace_back(Port{calls.first + index, history.output});
      std::vector<TensorType>& outputs = wiring_.calls[calls.first + index].outputs;
      while (outputs.size() <= history.output) {
        budget_.spend(outputs.size());
        outputs.emplace_back();
      }
      if (outputs[history.output] == TensorType()) outputs[history.output] = history.type;
    }
    return ports;
  }

  Wiring wiring_;
  std::map<std::string, LayerCalls> layers_;
  std::vector<History> histories_;
  OutputBudget budget_;
  bool isKeras3_ = false;
};

// Each after those that it reads, going depth first from the outputs.
std::vector<size_t> neededCalls(const Wiring& wiring) {
  enum class Visit : uint8_t { No, Open, Done };
  std::vector<Visit> visits(wiring.calls.size());
  std::vector<size_t> finished;
  std::vector<std::pair<size_t, size_t>> path;  // A call, and its next argument.
  const auto enter = [&](size_t call) {
    if (visits[call] == Visit::Open)
      malformed("layer {} depends on its own result", inQuotes(wiring.calls[call].name));
    if (visits[call] == Visit::Done) return;
    visits[call] = Visit::Open;
    path.emplace_back(call, 0);
  };
  for (const Port& output : wiring.outputs) {
    for (enter(output.call); !path.empty();) {
      const size_t call = path.back().first, next = path.back().second++;
      const std::vector<Argument>& arguments = wiring.calls[call].arguments;
      if (next == arguments.size()) {
        visits[call] = Visit::Done;
        finished.push_back(call);
        path.pop_back();
      } else if (const std::optional<Port>& source = arguments[next].tensor) {
        enter(source->call);
      }
    }
  }
  return finished;
}

// Keras runs the calls that are furthest from the outputs first, and equals in the order in which it met
// them.
std::vector<size_t> runningOrder(const Wiring& wiring) {
  const std::vector<size_t> needed = neededCalls(wiring);
  std::vector<int64_t> depths(wiring.calls.size(), -1);
  std::map<const Layer*, int64_t> layerDepths;
  std::vector<size_t> order;
  const auto deepen = [&](size_t call, int64_t depth) {
    if (depths[call] < 0) order.push_back(call);
    return depths[call] = std::max(depths[call], depth);
  };
  for (auto call = needed.rbegin(); call != needed.rend(); ++call) {
    int64_t& depth = layerDepths[wiring.calls[*call].layer];
    depth = deepen(*call, depth);
    for (const Argument& argument : wiring.calls[*call].arguments) {
      if (argument.tensor) deepen(argument.tensor->call, depth + 1);
    }
  }
  std::stable_sort(order.begin(), order.end(), [&](size_t a, size_t b) { return depths[a] > depths[b]; });
  return order;
}

}  // namespace

Wiring readWiring(const Layer& model) {
  if (!model.isFunctional()) return chainOf(model, model.inner);
  Wiring wiring = FunctionalWiring(model).take();
  wiring.order = runningOrder(wiring);
  return wiring;
}

Wiring wiringAround(const Layer& model) { return chainOf(model, {&model, 1}); }

}  // namespace opscope::keras
