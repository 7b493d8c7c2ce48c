#pragma once

#include "formats/lowering/rule_table.h"

namespace opscope::gguf {

const RuleTable& rules();

}  // namespace opscope::gguf
