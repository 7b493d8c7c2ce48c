#pragma once

#include "formats/flatbuffer/flat_table.h"
#include "model/model.h"

namespace opscope::mslite {

// One entry of a file's list of tensors.
struct StoredTensor {
  ValueInfo info;     // With a weight wherever there is data, and with quantization along axis 0.
  std::string fault;  // Why its data is of no use. Its weight is left out then.
  bool labelledKchw = false;
  bool labelledNhwc = false;
};

StoredTensor readTensor(const FlatTable& table, const Model& model, int32_t operatorSet);

}  // namespace opscope::mslite
