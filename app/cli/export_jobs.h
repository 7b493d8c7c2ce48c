#pragma once

#include <string>
#include <vector>

// Which models `export` reads, and which files it writes.
namespace opscope::cli {

struct ExportJob {
  std::string model;
  std::string output;
};

struct ExportJobs {
  std::string format;  // "svg"
  std::vector<ExportJob> jobs;
  std::vector<std::string> faults;  // Of inputs that give no job.
};

const std::vector<std::string>& exportFormats();

// `output` is one file, or a folder, which is made if need be. In a folder each model gets a name of its
// own. No output is one of the inputs, or `overlay`. `format` may be empty.
ExportJobs planExport(const std::vector<std::string>& inputs, const std::string& output,
                      const std::string& format);

}  // namespace opscope::cli
