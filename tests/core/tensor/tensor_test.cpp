#include <gmock/gmock.h>
#include <unistd.h>

#include <cmath>

#include "base/error.h"
#include "base/files.h"
#include "base/folder.h"
#include "base/text.h"
#include "support/testing.h"
#include "tensor/convert.h"
#include "tensor/npy.h"
#include "tensor/quantization.h"
#include "tensor/small_float.h"
#include "tensor/weight.h"

namespace opscope::test {
namespace {

using testing::ElementsAre;
using namespace std::string_literals;

TEST(Dim, KeepsProductsOfNames) {
  const Dim batch = Dim::named("batch");
  const Dim steps = Dim::named("steps");
  EXPECT_EQ((batch * 16).toString(), "16*batch");
  EXPECT_EQ(steps * batch * 4 / (batch * 2), steps * 2);
  EXPECT_EQ(batch + batch, batch * 2);
  EXPECT_TRUE((batch - batch).is(0));
}

TEST(Dim, KeepsSums) {
  static_assert(std::is_trivially_copyable_v<Dim> && sizeof(Dim) == 16);
  const Dim past = Dim::named("past");
  const Dim seq = Dim::named("seq");
  EXPECT_EQ((seq + past).toString(), "past + seq");
  EXPECT_EQ((1024 - past).toString(), "1024 - past");
  EXPECT_EQ(((seq + 1) * (seq - 1) * 2).toString(), "2*seq*seq - 2");
  EXPECT_EQ(past + seq - past, seq);
  EXPECT_EQ((past + seq) * (seq - 3) * 64 / ((past + seq) * 8), seq * 8 - 24);
  EXPECT_EQ((seq * 4 - 1) / 2, seq * 2 - 1);
  EXPECT_EQ(ceilDiv(seq * 4 - 1, 2), seq * 2);
  EXPECT_EQ((past * 2 + seq).with(DimSizes{{"past", 3}}), seq + 6);
}

TEST(Dim, StaysSmall) {
  Dim sum = 0;
  Dim power = Dim::named("n");
  for (int i = 0; i < 17; ++i) {
    EXPECT_FALSE(sum.isUnknown());
    sum = sum + Dim::named("n" + std::to_string(i));
    power = power * power;
  }
  EXPECT_TRUE(sum.isUnknown());
  EXPECT_TRUE(power.isUnknown());
}

TEST(Dim, ReadsExpressionsAndTakesOtherTextAsAName) {
  const Dim s = Dim::named("s");
  EXPECT_EQ(Dim::parse("s70 + s3"), Dim::named("s3") + Dim::named("s70"));
  EXPECT_EQ(Dim::parse("2*(s+1) - s**2"), s * 2 + 2 - s * s);
  for (const char* name : {"batch-size", "batch size", "s//2", "floor(s/2) + 1", "2d", "s +", "(s", "s - s",
                           "-s", "99999999999*99999999999*s"})
    EXPECT_EQ(Dim::parse(name).name(), name);
  EXPECT_EQ((Dim::parse("s//2") * 2).toString(), "2*(s//2)");
}

TEST(Dim, NeverGuesses) {
  const Dim batch = Dim::named("batch");
  EXPECT_TRUE(((batch + 1) / batch).isUnknown());
  EXPECT_FALSE((batch - 1).atLeast(0));
  EXPECT_TRUE((batch - 1).atLeast(0, 1));
  EXPECT_FALSE((1 - batch).isNegative());
  EXPECT_FALSE((1 - batch).atLeast(0, 1));
  EXPECT_TRUE((batch / 2).isUnknown());
  EXPECT_FALSE(Dim::unknown().sameAs(Dim::unknown()));
  EXPECT_THROW(batch.value(), NotKnown);
  EXPECT_TRUE(failsWith("64 bits", [] { return Dim(INT64_MAX) * 2; }));
}

TEST(Dim, DividesLikePython) {
  EXPECT_TRUE((Dim(-7) / 2).is(-4));
  EXPECT_TRUE(ceilDiv(7, 2).is(4));
}

// Bit patterns from IEEE 754 and the OCP 8-bit floating point specification.
TEST(SmallFloats, RoundToTheNearestEvenCode) {
  struct Case {
    DType type;
    double value;
    int code;
  };
  for (const Case& row : std::vector<Case>{{DType::Float16, 1, 0x3c00},
                                           {DType::Float16, 65519, 0x7bff},
                                           {DType::Float16, 65520, 0x7c00},
                                           {DType::Float16, 0x1p-24, 0x0001},
                                           {DType::Float16, 0x1p-25, 0x0000},
                                           {DType::Float16, 1 + 0x1p-11, 0x3c00},
                                           {DType::Float16, 1 + 0x3p-11, 0x3c02},
                                           {DType::Float16, -0.0, 0x8000},
                                           {DType::BFloat16, -2, 0xc000},
                                           {DType::Float8E4M3FN, 448, 0x7e},
                                           {DType::Float8E4M3FN, 1000, 0x7f},
                                           {DType::Float8E4M3FNUZ, -0.0, 0x00},
                                           {DType::Float8E5M2, INFINITY, 0x7c},
                                           {DType::Float4E2M1, -100, 0xf}}) {
    EXPECT_EQ(encodeSmallFloat(row.type, row.value), row.code) << dtypeName(row.type) << " " << row.value;
  }
}

TEST(SmallFloats, EveryHalfSurvivesTheRoundTrip) {
  const float* values = smallFloatValues(DType::Float16);
  for (int code = 0; code < 65536; ++code) {
    if (std::isnan(values[code])) continue;
    ASSERT_EQ(encodeSmallFloat(DType::Float16, values[code]), code);
  }
}

TEST(Convert, RoundsWholeTensorsAsSingleNumbersAreRounded) {
  // Every sign, exponent and leading bits, with the rest just around each place where a tie can fall.
  std::vector<uint32_t> patterns;
  for (uint32_t high = 0; high < 1 << 20; ++high) {
    for (const uint32_t low : {0, 1, 0xfff}) patterns.push_back(high << 12 | low);
  }
  const Tensor values =
      Tensor::fromBytes(DType::Float32, {std::ssize(patterns)}, std::as_bytes(std::span(patterns)));
  for (const DType dtype : {DType::Float16, DType::BFloat16}) {
    const Tensor rounded = convert(values, dtype);
    const uint16_t* codes = rounded.values<uint16_t>().data();
    const float* given = values.values<float>().data();
    for (size_t i = 0; i < patterns.size(); ++i) {
      if (codes[i] != encodeSmallFloat(dtype, given[i]))
        FAIL() << dtypeName(dtype) << " " << std::hex << patterns[i];
    }
  }
}

TEST(Convert, TruncatesFloatsAndWrapsIntegers) {
  EXPECT_THAT(convert(floats({4}, {-1.9, 2.9, NAN, 1e20}), DType::Int32).toInts(),
              ElementsAre(-1, 2, 0, INT32_MAX));
  EXPECT_THAT(Tensor::fromInts(DType::Int8, {2}, {200, -129}).toInts(), ElementsAre(-56, 127));
  EXPECT_THAT(Tensor::fromInts(DType::Int4, {2}, {7, 8}).toInts(), ElementsAre(7, -8));
}

TEST(Tensor, RefusesImpossibleSizesAtOnce) {
  EXPECT_TRUE(failsWith("limit for one tensor", [] { Tensor::zeros(DType::Float32, {1 << 20, 1 << 20}); }));
  EXPECT_TRUE(failsWith("negative", [] { Tensor::zeros(DType::Float32, {-1}); }));
}

TEST(Quantization, AppliesEachChannelsOwnScale) {
  const Quantization perColumn{.scales = {0.5, 2}, .zeroPoints = {1, -1}, .axis = 1};
  const Tensor stored = Tensor::fromInts(DType::Int8, {2, 2}, {1, 1, 3, -1});
  EXPECT_TRUE(isClose(dequantize(stored, perColumn), floats({2, 2}, {0, 4, 1, 0})));
  EXPECT_THAT(quantize(floats({1, 2}, {1000, 4.2}), perColumn, DType::Int8).toInts(), ElementsAre(127, 1));
  EXPECT_TRUE(failsWith("do not fit", [&] { dequantize(stored.reshaped({4, 1}), perColumn); }));
}

std::string npyFile(const std::string& header, const std::string& data) {
  return "\x93NUMPY\x01\x00"s + static_cast<char>(header.size()) + '\0' + header + data;
}

TEST(Npy, ReadsEitherByteOrderAndAxisOrder) {
  const Tensor expected = Tensor::fromInts(DType::Int16, {2, 3}, {1, 2, 3, 4, 5, 6});
  const std::string bigEndian =
      npyFile("{'descr': '>i2', 'fortran_order': False, 'shape': (2, 3), }", "\0\1\0\2\0\3\0\4\0\5\0\6"s);
  const std::string columnMajor =
      npyFile("{'descr': '<i2', 'fortran_order': True, 'shape': (2L, 3L), }", "\1\0\4\0\2\0\5\0\3\0\6\0"s);
  EXPECT_TRUE(isClose(parseNpy(asBytes(bigEndian)), expected));
  EXPECT_TRUE(isClose(parseNpy(asBytes(columnMajor)), expected));
}

TEST(Npy, NamesWhatIsWrong) {
  const auto parse = [](const std::string& file) { return [file] { parseNpy(asBytes(file)); }; };
  EXPECT_TRUE(failsWith("needs 8 bytes",
                        parse(npyFile("{'descr': '<f4', 'fortran_order': False, 'shape': (2,), }", "abc"))));
  EXPECT_TRUE(failsWith("Python objects",
                        parse(npyFile("{'descr': '|O', 'fortran_order': False, 'shape': (), }", "abc"))));
  const std::string whole = encodeNpy(floats({2}, {1, 2}));
  for (size_t length = 0; length < whole.size(); ++length)
    EXPECT_TRUE(failsWith("", parse(whole.substr(0, length))));
}

TEST(Npz, KeepsNamesAndValues) {
  const ScratchFolder folder;
  const NamedTensors saved = {{"a/b:0", floats({2}, {1, NAN})},
                              {"输入", Tensor::fromInts(DType::Int64, {}, {INT64_MAX})}};
  writeNpz(folder.path("t.npz"), saved);
  const NamedTensors loaded = readNpz(folder.path("t.npz"));
  ASSERT_EQ(loaded.size(), 2);
  for (size_t i = 0; i < 2; ++i) {
    EXPECT_EQ(loaded[i].first, saved[i].first);
    EXPECT_TRUE(isClose(loaded[i].second, saved[i].second));
  }
}

TEST(Weight, RefusesAFileThatWasShortenedAfterOpening) {
  const ScratchFolder folder;
  const FilePtr file = MappedFile::open(folder.write("w.bin", std::string(1 << 16, '\0')));
  const Weight weight = Weight::inFile(DType::UInt8, {1 << 16}, file, file->bytes());
  EXPECT_EQ(weight.load().size(), 1 << 16);
  ASSERT_EQ(truncate(file->path().c_str(), 10), 0);
  EXPECT_TRUE(failsWith("has changed", [&] { weight.load(); }));
}

TEST(Files, AModelReadsNothingOutsideItsFolder) {
  const ScratchFolder folder;
  const std::string model = folder.write("model/m.onnx", "m");
  const std::string other = folder.write("other.bin", "x");
  folder.write("model/data/w.bin", "w");
  ASSERT_EQ(symlink(other.c_str(), folder.path("model/link.bin").c_str()), 0);
  EXPECT_EQ(Folder::around(model).open("data/w.bin")->size(), 1);
  for (const std::string& location : {"../other.bin"s, other, "link.bin"s, "data/../../other.bin"s}) {
    EXPECT_TRUE(failsWith("outside", [&] { Folder::around(model).open(location); })) << location;
  }
}

TEST(Files, AnUnfinishedWriteLeavesTheOldFile) {
  const ScratchFolder folder;
  const std::string path = folder.write("out.txt", "old");
  OutputFile(path, {".txt"}).append("half");
  EXPECT_EQ(readFile(path), "old");
}

TEST(Text, EscapesWhatATerminalWouldObey) {
  EXPECT_EQ(printable("a\x1b[2J\xff卷积\xc2\x9b"), "a\\x1b[2J\\xff卷积\\xc2\\x9b");
  EXPECT_EQ(printable("卷积层", 2), "卷积…");
}

}  // namespace
}  // namespace opscope::test
