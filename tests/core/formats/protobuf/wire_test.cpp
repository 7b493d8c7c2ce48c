#include <gmock/gmock.h>

#include <fstream>

#include "base/limits.h"
#include "formats/protobuf/text_format.h"
#include "formats/protobuf/writer.h"
#include "support/testing.h"

namespace opscope::wire {
namespace {

using test::failsWith;
using testing::ElementsAre;
using namespace std::string_view_literals;

void walk(Message message) {
  for (const Field& field : message) {
    if (field.number == 3) walk(field.message());
  }
}

// The bytes are the examples of protobuf's encoding guide.
TEST(Wire, WritesAndReadsTheStandardEncoding) {
  const auto expected = "\x08\x96\x01\x12\x07testing\x1a\x03\x08\x96\x01\x32\x06\x03\x8e\x02\x9e\xa7\x05"sv;
  Writer writer;
  writer.integer(1, 150).text(2, "testing").message(3, Writer().integer(1, 150)).packed(6, {3, 270, 86942});
  EXPECT_EQ(writer.data(), expected);

  const Message message(asBytes(expected));
  EXPECT_EQ(message.integer(1), 150);
  EXPECT_EQ(message.text(2), "testing");
  EXPECT_EQ(message.message(3).integer(1), 150);
  EXPECT_EQ(message.integer(9), 0);
  Writer copy;
  for (const Field& field : message) copy.copy(field);
  EXPECT_EQ(copy.data(), expected);
}

TEST(Wire, JoinsPackedAndSingleElements) {
  Writer writer;
  writer.integer(1, -1).packed(1, {2, INT64_MIN}).float32(2, 0.5).text(2, "\0\0\x80\x3f"sv).float64(4, 0.1);
  Ints integers;
  std::vector<float> floats;
  const Message message(asBytes(writer.data()));
  for (const Field& field : message) {
    if (field.number == 1) field.appendTo(integers);
    if (field.number == 2) field.appendTo(floats);
  }
  EXPECT_THAT(integers, ElementsAre(-1, 2, INT64_MIN));
  EXPECT_THAT(floats, ElementsAre(0.5, 1));
  EXPECT_EQ(message.find(4)->float64(), 0.1);
}

TEST(Wire, RefusesDamage) {
  for (const auto bytes :
       {"\x08"sv, "\x12\x05xy"sv, "\x0d\0\0"sv, "\x12\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01"sv}) {
    EXPECT_TRUE(failsWith("truncated", [&] { walk(Message(asBytes(bytes))); }));
    EXPECT_EQ(outline(asBytes(bytes)).ending, Outline::Ending::CutShort);
  }
  for (const auto bytes : {"\0\0"sv, "\x0f"sv, "\x08\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01"sv}) {
    EXPECT_TRUE(failsWith("no protobuf field", [&] { walk(Message(asBytes(bytes))); }));
    EXPECT_EQ(outline(asBytes(bytes)).ending, Outline::Ending::Invalid);
  }
  EXPECT_TRUE(failsWith("wrong wire type", [] { walk(Message(asBytes("\x18\x01"))); }));
}

TEST(Wire, LimitsNesting) {
  Writer nested;
  for (int depth = 0; depth < limits::nestingDepth; ++depth) nested = Writer().message(3, nested);
  walk(Message(asBytes(nested.data())));
  EXPECT_TRUE(failsWith("nested", [&] { walk(Message(asBytes(Writer().message(3, nested).data()))); }));
}

TEST(Wire, ReadsFieldsPastFourGigabytes) {
  const test::ScratchFolder folder;
  const auto header = "\x0a\x80\x80\x80\x80\x10"sv;  // Field 1 has 2^32 bytes, which stay a hole in the file.
  const std::string path = folder.write("large", std::string(header));
  std::fstream(path).seekp((int64_t{1} << 32) + std::ssize(header)) << "\x10\x07";
  const FilePtr file = MappedFile::open(path);
  EXPECT_EQ(Message(file->bytes()).text(1).size(), size_t{1} << 32);
  EXPECT_EQ(Message(file->bytes()).integer(2), 7);
}

TEST(TextFormat, FindsTheFirstFieldPastCommentsAndAByteOrderMark) {
  EXPECT_EQ(firstFieldName("\xef\xbb\xbf# a { comment\r\n\r\nnode # more\n {"), "node");
  EXPECT_EQ(firstFieldName("version: 3"), "version");
  EXPECT_EQ(firstFieldName("node is a word"), "");
  EXPECT_EQ(firstFieldName("# nothing"), "");
}

}  // namespace
}  // namespace opscope::wire
