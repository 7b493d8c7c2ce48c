#pragma once

#include "base/folder.h"

// Which checkpoints a folder holds, and which of them is meant. A checkpoint goes by its prefix, such as
// "model.ckpt-12". Those that differ only in the step at the end are a series.
namespace opscope::tensorflow {

std::string seriesOf(const std::string& prefix);  // "model.ckpt" for "model.ckpt-12".

// The names before `extension` of the folder's files, each series from its highest step down.
std::vector<std::string> prefixesIn(const Folder& folder, std::string_view extension = ".index");

// The first of those, if they are all of one series; else "".
std::string latestOfOneSeries(const std::vector<std::string>& prefixes);

// The checkpoint that the folder's file "checkpoint" names, which may be gone. Without that
// file, the latest of the folder's only series. "" if there is none, or nothing to choose by.
std::string latestCheckpointIn(const Folder& folder);

// The same from that file's text. Only the last part of the path counts, since folders get moved.
std::string checkpointNamedBy(std::string_view stateText);

// A saver may write the graph once and the variables at each step. This is the name of the .meta file that
// may serve a checkpoint: its own, else the latest of its series, else the folder's only one. "" if there is
// none.
std::string metaGraphFor(const Folder& folder, const std::string& prefix);

// The file to open for a name that is a checkpoint's prefix, a series or a data file; else "".
std::string fileOfCheckpoint(const Folder& folder, const std::string& name);

}  // namespace opscope::tensorflow
