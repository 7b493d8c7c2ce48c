#include "base/text.h"

#include <unordered_map>

#include "formats/keras/layer_kinds.h"
#include "formats/keras/rules/rules.h"
#include "formats/lowering/media/resize.h"

namespace opscope::keras {
namespace {

// As TensorFlow has them, letters, punctuation and spaces are those of ASCII.
std::vector<std::string> wordsOf(const std::string& text, bool lowers, bool strips) {
  constexpr std::string_view spaces = " \t\n\v\f\r", punctuation = R"(!"#$%&'()*+,-./:;<=>?@[\]^_`{|}~)";
  std::vector<std::string> words(1);
  for (const char letter : lowers ? lowerCase(text) : text) {
    if (spaces.find(letter) != std::string_view::npos) {
      words.emplace_back();
    } else if (!strips || punctuation.find(letter) == std::string_view::npos) {
      words.back() += letter;
    }
  }
  std::erase(words, "");
  return words;
}

// The ids 0 and 1 are for padding and unknown words, whether or not the vocabulary lists them.
std::unordered_map<std::string, int64_t> idsOf(std::span<const std::string> vocabulary) {
  const bool listsThem = vocabulary.size() >= 2 && vocabulary[0].empty() && vocabulary[1] == "[UNK]";
  std::unordered_map<std::string, int64_t> ids;
  int64_t next = listsThem ? 0 : 2;
  for (const std::string& word : vocabulary) ids.emplace(word, next++);
  return ids;
}

Value textVectorization(const LayerCall& call) {
  Builder& b = call.b;
  call.node.ignore({"dtype", "max_tokens", "vocabulary", "vocabulary_size", "pad_to_max_tokens"});
  const std::string standard = call.node.text("standardize");
  if (!isOneOf(standard, {"lower_and_strip_punctuation", "lower", "strip_punctuation", "None"}))
    unsupported("the standardization {} is not implemented", inQuotes(standard));
  const Value x = call.input(), vocabulary = call.optional("vocabulary");
  if (!vocabulary) unsupported("its vocabulary is read only from a .keras file");
  if (x.dtype() != DType::String || x.size().differsFrom(x.dim(0)))
    malformed("it takes one text for each example");
  const Dim fixed =
      call.isNone("output_sequence_length") ? Dim::unknown() : call.node.integer("output_sequence_length");
  if (!b.running()) return b.unknown({DType::Int64, Dims{x.dim(0), fixed}});
  const Tensor texts = b.evaluate(x), known = b.evaluate(vocabulary);
  std::vector<std::vector<std::string>> rows;
  int64_t longest = 0;
  for (const std::string& text : texts.strings()) {
    rows.push_back(wordsOf(text, standard.starts_with("lower"), standard.ends_with("punctuation")));
    longest = std::max(longest, std::ssize(rows.back()));
  }
  const int64_t length = fixed.isInteger() ? fixed.value() : longest;
  requireTableFits(static_cast<double>(rows.size()) * static_cast<double>(length));
  Tensor result = Tensor::zeros(DType::Int64, {std::ssize(rows), length});
  const auto ids = idsOf(known.strings());
  for (int64_t row = 0; row < std::ssize(rows); ++row) {
    for (int64_t i = 0; i < std::min(length, std::ssize(rows[row])); ++i) {
      const auto found = ids.find(rows[row][i]);
      result.mutableValues<int64_t>()[row * length + i] = found != ids.end() ? found->second : 1;
    }
  }
  return b.constant(result);
}

}  // namespace

void addTextRules(RuleTable& rules) { rules.add("TextVectorization", onCall(textVectorization)); }

}  // namespace opscope::keras
