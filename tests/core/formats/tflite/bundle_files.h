#pragma once

#include <zlib.h>

#include "base/mapped_file.h"
#include "formats/flatbuffer/flat_spec.h"
#include "support/testing.h"

// Small TFLite models, their metadata, and the bundles that hold them.
namespace opscope::test {

using NamedFiles = std::vector<std::pair<std::string, std::string>>;

// Uncompressed and in the 32-bit form, as the makers' tools write it.
inline std::string zipped(const NamedFiles& files) {
  const auto numbers = [](DType type, const Ints& values) {
    return std::string(asText(Tensor::fromInts(type, {std::ssize(values)}, values).bytes()));
  };
  std::string entries, directory;
  for (const auto& [name, content] : files) {
    const auto checksum =
        static_cast<int64_t>(crc32_z(0, reinterpret_cast<const Bytef*>(content.data()), content.size()));
    const std::string header =
        std::string(10, '\0') +
        numbers(DType::UInt32, {checksum, std::ssize(content), std::ssize(content), std::ssize(name)});
    directory.append("PK\1\2").append(2, '\0').append(header).append(10, '\0');
    directory.append(numbers(DType::UInt32, {std::ssize(entries)})).append(name);
    entries.append("PK\3\4").append(header).append(name).append(content);
  }
  return entries + directory + "PK\5\6" +
         numbers(DType::UInt16, {0, 0, std::ssize(files), std::ssize(files)}) +
         numbers(DType::UInt32, {std::ssize(directory), std::ssize(entries)}) + std::string(2, '\0');
}

inline std::string bytesOfFloats(const std::vector<double>& values) {
  return std::string(asText(floats({std::ssize(values)}, values).bytes()));
}

enum class WeightPlace : uint8_t { Inside, After, Apart };

// y = x + w, where x and y are [1, 2, 1, 3] and each element of w is `addend`. Weights that lie apart are at
// byte 4 of "tflite_weights".
inline std::string addingModel(double addend, WeightPlace place = WeightPlace::Inside,
                               const std::string& metadata = "") {
  constexpr uint64_t afterTables = 2048;
  const std::string data = bytesOfFloats({addend, addend, addend});
  const auto tensor = [](const char* name) { return FlatSpec().ints(0, {1, 2, 1, 3}).string(3, name); };
  const FlatSpec weight = tensor("w").ints(0, {3}).scalar<uint32_t>(place == WeightPlace::Apart ? 10 : 2, 1);
  const FlatSpec buffer = place == WeightPlace::After
                              ? FlatSpec().scalar<uint64_t>(1, afterTables).scalar<uint64_t>(2, 12)
                              : FlatSpec().bytes(0, asBytes(data));
  const FlatSpec graph = FlatSpec()
                             .tables(0, {tensor("x"), weight, tensor("y")})
                             .ints(1, {0})
                             .ints(2, {2})
                             .tables(3, {FlatSpec().ints(1, {0, 1}).ints(2, {2})});
  FlatSpec root = FlatSpec()
                      .scalar<uint32_t>(0, 3)
                      .tables(1, {FlatSpec()})
                      .tables(2, {graph})
                      .tables(4, {FlatSpec(), buffer, FlatSpec().bytes(0, asBytes(metadata))});
  if (!metadata.empty()) root.tables(6, {FlatSpec().string(0, "TFLITE_METADATA").scalar<uint32_t>(1, 2)});
  if (place == WeightPlace::Apart) {
    root.tables(8, {FlatSpec().string(0, "tflite_weights")});
    root.tables(9, {FlatSpec().scalar<uint32_t>(0, 1).scalar<uint64_t>(2, 4).scalar<uint64_t>(3, 12).string(
                       4, "unpacked")});
  }
  std::string file = root.finish("TFL3");
  if (place != WeightPlace::After) return file;
  file.resize(afterTables);
  return file + data;
}

// It adds 0 to an image with the means 10, 20 and 30 and the deviation 2, and names the three results.
inline std::string describedModel() {
  const FlatSpec normalization =
      FlatSpec().scalar<uint8_t>(0, 1).table(1, FlatSpec().numbers(0, {10, 20, 30}).numbers(1, {2}));
  const FlatSpec image = FlatSpec().scalar<uint8_t>(0, 2).table(1, FlatSpec().scalar<uint8_t>(0, 1));
  const FlatSpec input = FlatSpec().string(0, "photo").table(3, image).tables(4, {normalization});
  const auto labels = [](const char* name) { return FlatSpec().string(0, name).scalar<uint8_t>(2, 2); };
  const FlatSpec output = FlatSpec().tables(6, {labels("en.txt"), labels("de.txt")});
  const std::string metadata = FlatSpec()
                                   .string(0, "Colours")
                                   .tables(3, {FlatSpec().tables(2, {input}).tables(3, {output})})
                                   .finish("M001");
  return addingModel(0, WeightPlace::Inside, metadata) +
         zipped({{"de.txt", "rot\ngruen\nblau\n"}, {"en.txt", "red\ngreen\nblue\n"}});
}

}  // namespace opscope::test
