#include "engine/fingerprint.h"

#include <bit>
#include <cstring>

#include "engine/loop_body.h"

namespace opscope {
namespace {

void addBytes(Fingerprint& print, Bytes bytes) {
  print.add(bytes.size());
  // Side by side, since each addition waits for the one before it.
  std::array<Fingerprint, 4> lanes;
  size_t done = 0;
  for (std::array<uint64_t, lanes.size()> words{}; done + sizeof words <= bytes.size();
       done += sizeof words) {
    std::memcpy(words.data(), &bytes[done], sizeof words);
    for (size_t i = 0; i < lanes.size(); ++i) lanes[i].add(words[i]);
  }
  for (size_t i = 0; i < lanes.size() && done > 0; ++i) print.add(lanes[i]);
  for (; done < bytes.size(); done += sizeof(uint64_t)) {
    uint64_t word = 0;
    std::memcpy(&word, &bytes[done], std::min(sizeof word, bytes.size() - done));
    print.add(word);
  }
}

void addField(Fingerprint& print, const Weight& weight) {
  const Tensor& held = weight.repeatedElement().valid() ? weight.repeatedElement() : weight.heldTensor();
  const bool byContent = held.valid() && held.dtype() != DType::String;
  print.add(weight.repeatedElement().valid() ? 2 : byContent ? 1 : 0);
  byContent ? addBytes(print, held.bytes()) : void(print.add(weight.serial()));
}

void addField(Fingerprint& print, const Ints& numbers) { print.add(numbers); }
void addField(Fingerprint& print, const std::array<uint64_t, 2>& pair) { print.add(pair[0]).add(pair[1]); }

void addField(Fingerprint& print, const Window& window) {
  const auto& [size, strides, dilations, before, after] = window;
  print.add(size).add(strides).add(dilations).add(before).add(after);
}

template <class Number>
void addField(Fingerprint& print, const Number& number) {
  if constexpr (std::is_floating_point_v<Number>) {
    print.add(std::bit_cast<uint64_t>(double{number}));
  } else {
    print.add(static_cast<uint64_t>(number));
  }
}

struct AnyField {
  template <class T>
  operator T() const;
};

template <class Kind, class... Fields>
concept TakesFields = requires {
  Kind{Fields()...};
};

// Takes the fields apart by their number, so none can be forgotten.
template <class Kind>
void addFields(Fingerprint& print, const Kind& kind) {
  const auto addAll = [&](const auto&... fields) { (addField(print, fields), ...); };
  using F = AnyField;
  if constexpr (std::is_empty_v<Kind>) {
    addAll();
  } else if constexpr (primitiveTraits<Kind>.family == Family::Load) {
    const auto& [data] = kind;
    addAll(data);
  } else if constexpr (primitiveTraits<Kind>.family == Family::Loop) {
    const auto& [body, count, reverse] = kind;
    print.add(body->print);
    addAll(count, reverse);
  } else if constexpr (TakesFields<Kind, F, F, F, F>) {
    const auto& [a, b, c, d] = kind;
    addAll(a, b, c, d);
  } else if constexpr (TakesFields<Kind, F, F, F>) {
    const auto& [a, b, c] = kind;
    addAll(a, b, c);
  } else if constexpr (TakesFields<Kind, F, F>) {
    const auto& [a, b] = kind;
    addAll(a, b);
  } else {
    const auto& [a] = kind;
    addAll(a);
  }
}

}  // namespace

// Each half is scrambled reversibly and then feeds the other, so no earlier difference can be lost.
Fingerprint& Fingerprint::add(uint64_t number) {
  low = (low ^ number) * 0x9e3779b97f4a7c15;
  low ^= low >> 32;
  high = (high + low) * 0xbf58476d1ce4e5b9;
  high ^= high >> 29;
  low += high;
  return *this;
}

Fingerprint& Fingerprint::add(const Ints& numbers) {
  add(numbers.size());
  for (const int64_t number : numbers) add(static_cast<uint64_t>(number));
  return *this;
}

Fingerprint fingerprintOf(const Primitive& primitive) {
  Fingerprint print;
  print.add(primitive.index());
  std::visit([&](const auto& kind) { addFields(print, kind); }, primitive);
  return print;
}

Fingerprint SlotFingerprints::of(Slot slot) {
  while (std::ssize(known_) <= slot) {
    const auto next = static_cast<Slot>(known_.size());
    const Instruction& instruction = program_.producer(next);
    const TensorType& type = program_.type(next);
    Fingerprint print = fingerprintOf(instruction.primitive);
    print.add(instruction.operands.size());
    for (const Slot operand : instruction.operands) print.add(known_[operand]);
    print.add(next - instruction.results[0]).add(static_cast<uint64_t>(type.dtype));
    // A selection's sizes follow from its operands, and are filled in once it has run.
    if (type.isConcrete() && !decidesSizes(instruction.primitive)) print.add(toInts(*type.shape));
    known_.push_back(print);
  }
  return known_[slot];
}

}  // namespace opscope
