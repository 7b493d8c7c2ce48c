#pragma once

#include "analysis/finding.h"
#include "cli/output.h"

namespace opscope::cli {

inline void printFinding(const Finding& finding) {
  printLine(finding.headline.text);
  for (const Statement& detail : finding.details) printLine((detail.isConnective ? "" : "  ") + detail.text);
}

}  // namespace opscope::cli
