#pragma once

#include <deque>
#include <vector>

#include "base/task.h"
#include "tensor/dim.h"

// Python's pickles, read as data. Where Python would import a name or call a function, this only notes that.
namespace opscope::torch_save {

struct Compound;

// Any Python value. It points into its Pickle, and into the bytes that were read.
struct Pickled {
  enum class Kind : uint8_t {
    None,
    Bool,
    Integer,
    LongInteger,  // Past 64 bits; its value is not kept.
    Real,
    Text,
    Bytes,
    Sequence,    // A tuple, list or set: `items`.
    Dict,        // `entries`.
    Global,      // A class or function: `items` are the names of its module and of itself.
    Object,      // `callee` called with `arguments`, then given `items`, `entries` and `state`.
    Persistent,  // Something kept outside the pickle, whose id is `arguments`.
  };

  Kind kind = Kind::None;
  union {
    int64_t integer = 0;
    double real;
    Compound* compound;
  };
  std::string_view text;

  bool isCompound() const { return kind >= Kind::Sequence; }
  // The module and name of a Global, else empty.
  std::string_view module() const;
  std::string_view name() const;

  // These throw for a value of another kind.
  int64_t asInteger() const;
  std::string_view asText() const;
  const std::vector<Pickled>& asSequence() const;
  const Pickled& at(size_t position) const;
  Ints asInts() const;

  // A dict's value under a key that is text; None if there is none.
  Pickled operator[](std::string_view key) const;
};

struct Compound {
  Pickled callee;
  Pickled arguments;
  Pickled state;
  std::vector<Pickled> items;
  std::vector<Pickled> entries;  // Keys and values in turn.
};

// Compounds may be shared and may hold themselves, so they all live here.
struct Pickle {
  Pickled root;
  std::deque<Compound> compounds;
  std::vector<Pickled> persistentIds;
};

// Reads the pickle at the start of `bytes`, and removes it from them.
Pickle takePickle(std::string_view& bytes, const Task& task = Task::none());

}  // namespace opscope::torch_save
