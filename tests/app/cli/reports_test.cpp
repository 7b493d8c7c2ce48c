#include <gmock/gmock.h>

#include "base/short_names.h"
#include "support/onnx_graph.h"
#include "support/testing.h"

namespace opscope::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

class Reports : public testing::Test {
 protected:
  std::string modelWith(const std::string& op) {
    OnnxGraph graph;
    graph.output(
        graph.node("</svg></td><script>x&y", op, {graph.node("minus", "Neg", {graph.input("x", {2, 2})})}));
    return folder.write(op + "<script>.onnx", graph.bytes());
  }
  std::string reportOf(std::vector<std::string> arguments) {
    arguments.insert(arguments.end(), {"--input", "x=1,-4,9,-16", "--report", folder.path("r.html")});
    const ProgramResult result = runOpscope(arguments);
    EXPECT_EQ(result.status, 1) << result.err;
    std::string page = readFile(folder.path("r.html"));
    EXPECT_THAT(page, AllOf(HasSubstr("<svg"), HasSubstr("<table"), HasSubstr("&lt;script&gt;x&amp;y"),
                            Not(HasSubstr("<script")), Not(HasSubstr("src=\"http")),
                            HasSubstr("default-src 'none'")));
    return page;
  }

  ScratchFolder folder;
};

TEST_F(Reports, OfANanHasTheVerdictAndKeepsNamesAsText) {
  EXPECT_THAT(reportOf({"nan", modelWith("Sqrt")}), HasSubstr("gives 2 NaN in 4 elements"));
}

TEST_F(Reports, OfAComparisonHasTheVerdictAndKeepsNamesAsText) {
  EXPECT_THAT(reportOf({"diff", modelWith("Abs"), modelWith("Relu")}),
              AllOf(HasSubstr("Diverges"), HasSubstr("A minus B")));
}

TEST_F(Reports, TensorsAreZeroedAndClampedFromTheCommandLine) {
  const auto run = [&](const char* option, const char* value) {
    const ProgramResult result =
        runOpscope({"run", modelWith("Abs"), "--input", "x=1,-4,9,-16", option, value, "--json"});
    return result.out + result.err;
  };
  EXPECT_THAT(run("--zero", "minus=:,1"), AllOf(HasSubstr(R"("max": 9.0)"), HasSubstr(R"("mean": 2.5)")));
  EXPECT_THAT(run("--clamp", "minus=-2,5"), AllOf(HasSubstr(R"("max": 5.0)"), HasSubstr(R"("mean": 3.0)")));
  EXPECT_THAT(run("--zero", "minus=:,2"), HasSubstr("axis 1 of [2, 2] has no '2'"));
  EXPECT_THAT(run("--clamp", "minus=5,-2"), HasSubstr("lowest"));
}

TEST(ShortNames, KeepWhatTellsThemApart) {
  std::vector<std::string> names;
  for (const char* layer : {"1", "2", "13"})
    names.push_back(std::string("MobilenetV1/MobilenetV1/Conv2d_") + layer +
                    "_pointwise/BatchNorm_Fold/bias");
  EXPECT_THAT(shortNames(names, 24),
              testing::ElementsAre(HasSubstr("_1_"), HasSubstr("_2_"), HasSubstr("_13_")));
}

}  // namespace
}  // namespace opscope::test
