#pragma once

#include <span>
#include <string>
#include <string_view>

// The one way in which opscope writes a user's files.
namespace opscope {

// From now on nothing is written over this file, by whichever name or link. MappedFile::open calls it.
void protectFile(const std::string& path);

// Which existing file a new one may take the place of. An empty file always gives way.
struct Replaces {
  // One whose name ends so, for a kind of result that holds no model: ".svg".
  std::string_view extension;
  // One that has this text near its start or end, because opscope put it there.
  std::string_view mark;
};

// A file that appears whole or not at all. Until then it has no name, so not even a kill leaves a piece.
class OutputFile {
 public:
  // Throws if the file there has been read, is read-only, or is not one that `replaces` allows. Making it
  // before the work, once the inputs are open, spares the user the wait for that refusal.
  OutputFile(std::string path, Replaces replaces);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  const std::string& path() const { return path_; }
  void append(std::string_view bytes);
  void commit();
  // For files that belong together: none appears unless all are complete. One to which nothing was appended
  // is removed, so that an earlier job's does not pass for this one's.
  static void commit(std::span<OutputFile* const> files);

 private:
  void check() const;
  void open();
  void name();

  std::string path_;
  std::string target_;  // With links followed.
  Replaces replaces_;
  int descriptor_ = -1;
  std::string temporary_;  // Its name until it is committed, if it has one.
  bool holdsSignals_ = false;
};

// For a result whose kind is the extension of `path`, which the caller has checked.
void writeFile(const std::string& path, std::string_view content);

}  // namespace opscope
