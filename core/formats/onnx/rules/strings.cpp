#include "formats/onnx/rules/strings.h"

#include <algorithm>
#include <unordered_map>

namespace opscope::onnx {
namespace {

class Vocabulary {
 public:
  Values encode(Values values) {
    if (std::none_of(values.begin(), values.end(), holdsStrings)) return values;
    for (Value& value : values) value = encode(value);
    return values;
  }

  Value decode(Value numbers) const {
    Builder& b = numbers.builder();
    if (!b.running()) return b.unknown({DType::String, numbers.type().shape});
    std::vector<std::string> strings;
    for (const int64_t number : b.ints(numbers)) strings.push_back(words_.at(number));
    return b.constant(Tensor::fromStrings(toInts(numbers.shape()), std::move(strings)));
  }

 private:
  Value encode(Value strings) {
    Builder& b = strings.builder();
    if (!holdsStrings(strings)) malformed("strings do not go with {}", dtypeName(strings.dtype()));
    if (!b.running()) return b.unknown({DType::Int64, strings.type().shape});
    const Tensor tensor = b.evaluate(strings);
    Ints numbers;
    for (const std::string& word : tensor.strings()) {
      const auto [entry, isNew] = numbers_.try_emplace(word, std::ssize(words_));
      if (isNew) words_.push_back(word);
      numbers.push_back(entry->second);
    }
    return b.constant(Tensor::fromInts(DType::Int64, tensor.shape(), numbers));
  }

  std::vector<std::string> words_;
  std::unordered_map<std::string, int64_t> numbers_;
};

}  // namespace

Values numberStrings(const Values& values) { return Vocabulary().encode(values); }

Value pickElements(const Values& sources, const std::function<Value(const Values&)>& pick) {
  if (std::none_of(sources.begin(), sources.end(), holdsStrings)) return pick(sources);
  Vocabulary vocabulary;
  const Value picked = pick(vocabulary.encode(sources));
  return vocabulary.decode(picked);
}

}  // namespace opscope::onnx
