#include <gmock/gmock.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>

#include "base/error.h"
#include "base/output_file.h"
#include "resource_cap.h"
#include "support/onnx_graph.h"
#include "support/testing.h"
#include "tensor/npy.h"

namespace opscope::test {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;
using Words = std::vector<std::string>;

class Writing : public testing::Test {
 protected:
  // The weights have the name of a result, so only knowing the model can protect them.
  void SetUp() override {
    OnnxGraph graph;
    graph.externalConstant("w", {2}, "weights.npz");
    graph.output(graph.node("y", "Mul", {graph.input("x", {2}), "w"}));
    model = folder.write("net.onnx", graph.bytes());
    folder.write("weights.npz", std::string(asText(floats({2}, {1, 2}).bytes())));
    input = folder.write("x.npy", encodeNpy(floats({2}, {3, 4})));
  }

  std::map<std::string, std::string> contents() const {
    std::map<std::string, std::string> files;
    for (const auto& entry : fs::recursive_directory_iterator(folder.path())) {
      if (entry.is_regular_file()) files[entry.path()] = readFile(entry.path());
    }
    return files;
  }

  void expectRefusal(const Words& words, const std::string& cause) const {
    const auto before = contents();
    const ProgramResult result = runOpscope(words);
    EXPECT_EQ(result.status, 2) << words.back();
    EXPECT_THAT(result.err, HasSubstr(cause));
    EXPECT_EQ(contents(), before);
  }

  ScratchFolder folder;
  std::string model;
  std::string input;
};

TEST_F(Writing, NoCommandWritesOverWhatItReadsOrOverAModel) {
  fs::create_symlink(folder.path("weights.npz"), folder.path("link.json"));
  fs::create_hard_link(input, folder.path("twin.npy"));
  const std::string other = folder.write("other.onnx", readFile(model));
  fs::create_symlink(other, folder.path("other.npz"));
  const std::string catalog = folder.write("ops.json", "[]");
  for (const Words& command : {Words{"run", "--save"}, {"profile", "--trace"}, {"extract", "-o"}}) {
    SCOPED_TRACE(command[0]);
    const auto writing = [&](const std::string& path) {
      return Words{command[0], model, "--input", input, "--catalog", catalog, command[1], path};
    };
    for (const char* name : {"net.onnx", "x.npy", "twin.npy", "link.json", "ops.json"})
      expectRefusal(writing(folder.path(name)), "has read this file");
    expectRefusal(writing(other), "not an earlier result");
    expectRefusal(writing(folder.write("tf/variables.index", "checkpoint")), "not an earlier result");
    expectRefusal(writing("-"), "standard output");
  }
  expectRefusal({"run", model, "--save", folder.path("weights.npz")}, "has read this file");
  expectRefusal({"run", model, "--save", folder.path("other.npz")}, "not an earlier result");
  expectRefusal({"export", model, "--catalog", catalog, "-o", catalog}, "has read this file");
  expectRefusal({"export", model, "-o", folder.path("link.json")}, "has read this file");
  const std::string samples = fs::path(folder.write("samples/b.npy", readFile(input))).parent_path();
  folder.write("samples/a.npy", readFile(input));
  expectRefusal({"run", model, "--input", samples, "--save", samples + "/b.npy"}, "has read this file");
}

TEST_F(Writing, AReadOnlyFileStays) {
  fs::permissions(folder.write("kept.npz", "old"), fs::perms::owner_read);
  expectRefusal({"run", model, "--save", folder.path("kept.npz")}, "read-only");
}

TEST_F(Writing, AnEarlierResultIsReplacedWhateverItsName) {
  for (const Words& command : {Words{"run", "--save"}, {"profile", "--trace"}, {"extract", "-o"}}) {
    for (int time = 0; time < 2; ++time)
      EXPECT_EQ(runOpscope({command[0], model, command[1], folder.path(command[0])}).status, 0) << command[0];
  }
}

TEST_F(Writing, APartsDataReplacesOnlyAnEarlierPartsAndAppearsWithIt) {
  const Words extract = {"extract", model, "--with-data", "-o", folder.path("part.onnx")};
  writeNpz(folder.path("part.expected.npz"), {{"mine", floats({1}, {1})}});
  expectRefusal(extract, "part.expected.npz: it exists");
  fs::remove(folder.path("part.expected.npz"));
  for (int time = 0; time < 2; ++time) EXPECT_EQ(runOpscope(extract).status, 0);

  OnnxGraph large;
  large.constant("w", {1, 5000}, std::vector<double>(5000, 1));
  large.output(large.node(
      "y", "MatMul",
      {"w",
       large.node("z", "Expand", {large.input("x", {1}), large.constant("n", {1}, {5000}, DType::Int64)})}));
  const std::string source = folder.write("large.onnx", large.bytes());
  const ResourceCap disk(RLIMIT_FSIZE, 10'000);  // The data fits, and the model does not.
  expectRefusal({"extract", source, "--with-data", "-o", folder.path("part.onnx")}, "too large");
}

TEST_F(Writing, ASignalDuringAWriteEndsTheProgramAndLeavesNothing) {
  const std::string path = folder.write("out.svg", "old");
  const auto before = contents();
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    const pid_t child = fork();
    if (child == 0) {
      std::signal(signal, SIG_DFL);
      try {
        OutputFile file(path, {".svg"});
        file.append("half");
        raise(signal);
        file.append("the rest");
        file.commit();
      } catch (const Error&) {
        _exit(2);
      }
      _exit(0);
    }
    int status = 0;
    waitpid(child, &status, 0);
    EXPECT_TRUE(WIFSIGNALED(status) && WTERMSIG(status) == signal) << status;
    EXPECT_EQ(contents(), before);
  }
}

TEST_F(Writing, ExternalDataThatIsNoDataIsAProblem) {
  folder.write("weights.npz", "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 8\n");
  EXPECT_THAT(runOpscope({"info", model}).out, HasSubstr("Git LFS pointer"));
  expectRefusal({"run", model}, "Git LFS pointer");
  folder.write("weights.npz", "1234");
  EXPECT_THAT(runOpscope({"info", model}).out, HasSubstr("it has 4 bytes, but the model needs 8"));
}

TEST_F(Writing, AThreadThatCannotBeMadeIsAnErrorAndNoFinding) {
#ifdef OPSCOPE_SANITIZED
  GTEST_SKIP() << "a sanitizer reserves more address space than the cap allows";
#endif
  OnnxGraph graph;
  graph.output(graph.node("y", "Exp", {graph.input("x", {1000, 1000})}));
  const std::string large = folder.write("large.onnx", graph.bytes());
  const ResourceCap memory(RLIMIT_AS, rlim_t{1} << 30);  // Too little for their stacks.
  expectRefusal({"nan", large, "--threads", "1000"}, "--threads 1");
}

}  // namespace
}  // namespace opscope::test
