#include "formats/keras/vocabulary.h"

namespace opscope::keras {

void takeVocabularies(Layer& model, const Folder& archive) {
  for (Layer& inner : model.inner) takeVocabularies(inner, archive);
  if (!model.is("TextVectorization")) return;
  const Json& given = untupled(field(model.config(), "vocabulary"));
  const std::string asset = "assets" + model.group + "vocabulary.txt";
  std::vector<std::string> words;
  if (given.is_array()) {
    words = given.get<std::vector<std::string>>();
  } else if (!model.group.empty() && archive.has(asset)) {
    const FilePtr file = archive.open(asset);
    const std::string_view lines = asText(file->bytes());
    for (size_t at = 0; at < lines.size(); at += words.back().size() + 1)
      words.emplace_back(lines.substr(at, lines.find('\n', at) - at));
  }
  LayerWeight& vocabulary = model.weights.emplace_back(LayerWeight{"vocabulary"});
  if (!words.empty()) vocabulary.data = Weight(Tensor::fromStrings({std::ssize(words)}, words));
}

}  // namespace opscope::keras
