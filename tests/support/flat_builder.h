#pragma once

#include "formats/flatbuffer/flat_spec.h"

namespace opscope::test {

using opscope::FlatSpec;

}  // namespace opscope::test
