#include "base/error.h"
#include "base/limits.h"
#include "formats/torch_save/pickle.h"

namespace opscope::torch_save {

std::string_view Pickled::module() const { return kind == Kind::Global ? compound->items[0].text : ""; }
std::string_view Pickled::name() const { return kind == Kind::Global ? compound->items[1].text : ""; }

int64_t Pickled::asInteger() const {
  if (kind != Kind::Integer) malformed("the pickle has something else where an integer belongs");
  return integer;
}

std::string_view Pickled::asText() const {
  if (kind != Kind::Text) malformed("the pickle has something else where text belongs");
  return text;
}

const std::vector<Pickled>& Pickled::asSequence() const {
  if (kind != Kind::Sequence) malformed("the pickle has something else where a tuple belongs");
  return compound->items;
}

const Pickled& Pickled::at(size_t position) const {
  if (position >= asSequence().size()) malformed("a tuple in the pickle is too short");
  return compound->items[position];
}

Ints Pickled::asInts() const {
  const bool isSize = kind == Kind::Object && compound->callee.name() == "Size";
  const std::vector<Pickled>& items = (isSize ? compound->arguments.at(0) : *this).asSequence();
  if (items.size() > limits::tensorRank)
    overLimit("a tensor has {} axes; the limit is {}", items.size(), limits::tensorRank);
  Ints numbers;
  numbers.reserve(items.size());
  for (const Pickled& item : items) numbers.push_back(item.asInteger());
  return numbers;
}

Pickled Pickled::operator[](std::string_view key) const {
  if (kind != Kind::Dict) return {};
  const std::vector<Pickled>& entries = compound->entries;
  for (size_t i = 0; i < entries.size(); i += 2) {
    if (entries[i].kind == Kind::Text && entries[i].text == key) return entries[i + 1];
  }
  return {};
}

}  // namespace opscope::torch_save
