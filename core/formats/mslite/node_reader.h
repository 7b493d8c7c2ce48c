#pragma once

#include <array>

#include "formats/flatbuffer/flat_table.h"
#include "formats/mslite/numbering.h"
#include "model/model.h"

namespace opscope::mslite {

// What kind of file is being read.
struct Dialect {
  int32_t operatorSet = newOperatorSet;
  Release release;
  bool beforeVersionField = false;  // Release 0.7, which numbered fields and ops differently.
};

class NodeReader {
 public:
  NodeReader(const Catalog& catalog, const Dialect& dialect);

  // The inputs and outputs are indices into the file's list of tensors, and are not checked.
  Node read(const FlatTable& table) const;

 private:
  Dialect dialect_;
  std::array<const OpSchema*, 256> ops_ = {};  // By number.
};

bool looksLikeNode(const FlatTable& table);

// "LEAKY_RELU" is shown as "LeakyRelu". Empty for none.
std::string fusedActivationOf(const Node& node);

}  // namespace opscope::mslite
