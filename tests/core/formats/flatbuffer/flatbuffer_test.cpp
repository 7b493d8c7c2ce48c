#include <gmock/gmock.h>
#include <sys/mman.h>

#include "base/error.h"
#include "formats/flatbuffer/flat_attributes.h"
#include "formats/flatbuffer/flat_spec.h"
#include "support/testing.h"

namespace opscope {
namespace {

using test::failsWith;
using testing::ElementsAre;

constexpr std::string_view metadata = R"([{"name": "Op", "attributes": [
  {"name": "stride", "type": "int32", "slot": 0, "default": 1},
  {"name": "alpha", "type": "float32", "slot": 1, "default": 0.2},
  {"name": "global", "type": "boolean", "slot": 2, "default": true},
  {"name": "padding", "type": "Padding", "slot": 3, "storage": "int8", "values": ["SAME", "VALID"],
   "default": "VALID"},
  {"name": "layouts", "type": "Layout[]", "slot": 4, "storage": "int32", "values": {"0": "NCHW", "100": "NC4HW4"}},
  {"name": "to", "type": "type", "slot": 5, "storage": "int32", "values": {"43": "float32"}},
  {"name": "body", "type": "graph", "slot": 6},
  {"name": "axes", "type": "int64[]", "slot": 7},
  {"name": "blob", "type": "bytes", "slot": 8},
  {"name": "attr", "type": "table[]", "slot": 9, "fields": [{"name": "key", "type": "string", "slot": 0}]},
  {"name": "documented", "type": "int32"}]}])";

// Each attribute as "name=value".
std::vector<std::string> decoded(const FlatSpec& options) {
  const test::ScratchFolder folder;
  const Catalog catalog = Catalog::fromFile(folder.write("ops.json", std::string(metadata)));
  const FlatBuffer buffer(MappedFile::inMemory("options", options.finish()));
  const std::vector<std::string> graphs = {"main", "loop"};
  std::vector<std::string> lines;
  for (const Attribute& attribute : decodeAttributes(buffer.root(), *catalog.find("Op"), graphs)) {
    lines.push_back(attribute.name + "=" + toString(attribute.value));
  }
  return lines;
}

TEST(FlatAttributes, DecodesEveryKindOfField) {
  FlatSpec options;
  options.scalar<int32_t>(0, -3).scalar(1, 1.5F).scalar<uint8_t>(2, 0).scalar<int8_t>(3, 0).ints(4, {100, 7});
  options.scalar<int32_t>(5, 43).scalar<int32_t>(6, 1).ints(7, {1, int64_t{1} << 40}, DType::Int64);
  options.bytes(8, asBytes("abc")).tables(9, {FlatSpec().string(0, "a"), FlatSpec().string(0, "b")});
  EXPECT_THAT(decoded(options),
              ElementsAre("stride=-3", "alpha=1.5", "global=false", "padding=SAME", "layouts=[NC4HW4, 7]",
                          "to=float32", "body=loop", "axes=[1, 1099511627776]", "blob=uint8[3]",
                          "attr[0].key=a", "attr[1].key=b"));
}

TEST(FlatAttributes, GivesAbsentScalarsTheirDefaults) {
  EXPECT_THAT(decoded(FlatSpec()), ElementsAre("stride=1", "alpha=0.2", "global=true", "padding=VALID",
                                               testing::StartsWith("to="), "body=main"));
}

TEST(FlatAttributes, KeepsGoingPastAFieldOfAnotherType) {
  EXPECT_THAT(decoded(FlatSpec().scalar<int32_t>(7, 1'000'000).bytes(8, asBytes("abc"))),
              testing::IsSupersetOf({"axes=?", "blob=uint8[3]"}));
}

TEST(FlatTable, RefusesEveryCutThatLosesData) {
  const std::string file = FlatSpec().tables(0, {FlatSpec().ints(1, {1, 2, 3})}).finish();
  const auto read = [&](size_t size) {
    return FlatBuffer(asBytes(file).first(size)).root().tables(0).at(0).ints(1);
  };
  EXPECT_THAT(read(file.size()), ElementsAre(1, 2, 3));
  for (size_t size = 0; size < file.size(); ++size)
    EXPECT_TRUE(failsWith("cut short", [&] { read(size); })) << size;
}

TEST(FlatTable, StopsAtTablesThatStandForAnEnormousTree) {
  FlatSpec tree;
  for (int level = 0; level < 4; ++level) tree = FlatSpec().sharedTables(0, tree, 1000);
  const std::string file = tree.finish();
  const FlatBuffer buffer(asBytes(file));
  const std::function<void(const FlatTable&)> visit = [&](const FlatTable& table) {
    for (const FlatTable& child : table.tables(0)) visit(child);
  };
  EXPECT_TRUE(failsWith("past the limit", [&] { visit(buffer.root()); }));
}

TEST(FlatTable, FollowsOffsetsPastTwoGibibytes) {
  constexpr uint32_t far = 3U << 30;
  constexpr size_t size = size_t{far} + 4096;
  void* memory =
      mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  ASSERT_NE(memory, MAP_FAILED);
  const std::string file = FlatSpec().string(0, "far").finish();
  uint32_t root = 0;
  std::memcpy(&root, file.data(), sizeof root);
  root += far;
  std::memcpy(memory, &root, sizeof root);
  file.copy(static_cast<char*>(memory) + far, file.size());
  EXPECT_EQ(FlatBuffer(Bytes(static_cast<const std::byte*>(memory), size)).root().string(0), "far");
  munmap(memory, size);
}

}  // namespace
}  // namespace opscope
