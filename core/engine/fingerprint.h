#pragma once

#include "engine/program.h"

namespace opscope {

// 128 bits that stand for how a tensor is computed, and from what data. They are the same in every program.
struct Fingerprint {
  uint64_t low = 0x243f6a8885a308d3;
  uint64_t high = 0x13198a2e03707344;

  Fingerprint& add(uint64_t number);
  Fingerprint& add(const Ints& numbers);
  Fingerprint& add(const Fingerprint& other) { return add(other.low).add(other.high); }
  bool operator==(const Fingerprint&) const = default;

  struct Hash {
    size_t operator()(const Fingerprint& print) const { return print.low; }
  };
};

// Of the primitive's kind and of all that it holds.
Fingerprint fingerprintOf(const Primitive& primitive);

// Those of one program's slots, worked out as they are asked for.
class SlotFingerprints {
 public:
  explicit SlotFingerprints(const Program& program) : program_(program) {}

  Fingerprint of(Slot slot);
  void forget() { known_.clear(); }

 private:
  const Program& program_;
  std::vector<Fingerprint> known_;
};

}  // namespace opscope
