// Times the requests of one session as the window makes them, and counts the bytes that each reads from
// files. No result is kept, so every request plans and computes everything again.
//
//   requests_bench MODEL [NAME=INPUT.npy | OUTPUT]...

#include <algorithm>
#include <chrono>
#include <fstream>

#include "formats/formats.h"
#include "runner/names.h"
#include "runner/session.h"
#include "tensor/npy.h"

namespace opscope {
namespace {

// Asking reads about a hundred bytes itself.
int64_t bytesRead() {
  std::string label;
  int64_t bytes = 0;
  std::ifstream("/proc/self/io") >> label >> bytes;
  return bytes;
}

struct Request {
  double milliseconds;
  int64_t bytes;
};

Request measure(Session& session, const std::vector<TensorRef>& outputs) {
  const int64_t before = bytesRead();
  const auto start = std::chrono::steady_clock::now();
  session.run(outputs);
  const std::chrono::duration<double, std::milli> taken = std::chrono::steady_clock::now() - start;
  return {taken.count(), bytesRead() - before};
}

void measureAll(const std::vector<std::string>& words) {
  const ModelPtr model = openModel(words.at(0));
  RunOptions options;
  std::vector<TensorRef> outputs;
  for (const std::string& word : std::span(words).subspan(1)) {
    const size_t equals = word.find('=');
    const TensorRef ref =
        resolveName(*model, 0, nullptr, word.substr(0, equals), equals != std::string::npos)[0].ref;
    equals == std::string::npos ? outputs.push_back(ref)
                                : void(options.feeds[ref] = readNpy(word.substr(equals + 1)));
  }
  if (outputs.empty()) {
    for (const NamedTensor& output : modelOutputs(*model, 0, nullptr)) outputs.push_back(output.ref);
  }
  Session session(model, options);
  const Request first = measure(session, outputs), second = measure(session, outputs);
  std::vector<double> times;
  for (double total = 0; times.size() < 3 || total < 500; total += times.back())
    times.push_back(measure(session, outputs).milliseconds);
  std::sort(times.begin(), times.end());
  fmt::print(R"({{"first_ms": {}, "first_bytes": {}, "second_ms": {}, "second_bytes": {}, "total_ms": {}}})",
             first.milliseconds, first.bytes, second.milliseconds, second.bytes, times[times.size() / 2]);
}

}  // namespace
}  // namespace opscope

int main(int argc, char** argv) {
  try {
    opscope::measureAll({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    std::fputs(error.what(), stderr);
    return 2;
  }
}
