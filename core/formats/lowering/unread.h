#pragma once

#include <span>

#include "model/model.h"

// A rule that passes over an input or an attribute would give a wrong number without a word. So what it reads
// is recorded, and the runner refuses a node of which anything is left.
namespace opscope {

// A set of positions. Only those from 64 on allocate.
class Positions {
 public:
  void add(size_t position);
  bool contains(size_t position) const;

 private:
  uint64_t first_ = 0;
  std::vector<bool> later_;
};

// What a rule has read of its node, or has declared to have no effect.
struct NodeReads {
  Positions inputs;
  Positions attributes;
};

using AttributeTest = bool (*)(const Node&, const Attribute&);

// For writing such a test. A name may be narrowed to one op: "Conv.groups".
bool isAmong(const Node& node, const Attribute& attribute, std::span<const std::string_view> names);

// Whether it has the catalogue's default. Where that gives none, 0 and empty stand in.
bool isDefault(const Attribute& attribute, const OpSchema* schema);

// "the attribute 'mode'" or "input 2 ('sizes')"; empty if the rule has left nothing that might matter.
// Attributes whose names start with an underscore are a tool's own notes.
std::string firstUnread(const Node& node, const NodeReads& reads, AttributeTest hasNoEffect);

}  // namespace opscope
