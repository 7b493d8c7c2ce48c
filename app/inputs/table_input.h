#pragma once

#include "tensor/tensor.h"

namespace opscope {

struct NumberTable {
  Tensor numbers;  // float64[rows, columns]
  bool hadTitles = false;
  bool hadRowNames = false;
  bool mayStartWithTitles = false;  // The first row of `numbers` is 0, 1, 2, as are pandas' default titles.
};

// A table of numbers as a spreadsheet, pandas or np.savetxt writes it.
NumberTable readNumberTable(const MappedFile& file);

}  // namespace opscope
