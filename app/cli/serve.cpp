#include "cli/serve.h"

#include <iostream>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "cli/command_line.h"
#include "cli/output.h"
#include "formats/formats.h"

// It greets with {"ready"}, and answers each line of standard input with a line of {"output", "messages",
// "error"}. A request is a JSON list of a command's words, each in hexadecimal, since a path need not be
// UTF-8.
namespace opscope::cli {
namespace {

std::string heldPath;
ModelPtr heldModel;

std::vector<std::string> wordsIn(const std::string& request) {
  std::vector<std::string> words;
  for (const std::string& digits : Json::parse(request).get<std::vector<std::string>>()) {
    std::string& word = words.emplace_back();
    for (size_t i = 0; i < digits.size(); i += 2)
      word += static_cast<char>(std::stoi(digits.substr(i, 2), nullptr, 16));
  }
  if (words.empty() || words[0] == "serve") wrongUsage("a request must name another command");
  return words;
}

Json errorAsJson(const Error& error) {
  constexpr std::array kinds{"malformed", "usage", "unsupported", "limit", "system", "internal"};
  return {{"message", printable(error.what())},
          {"node", error.node.empty() ? Json() : Json(error.node)},
          {"kind", kinds.at(static_cast<size_t>(error.kind))}};
}

Json answerTo(const std::string& request) {
  Json error;
  Captured captured;
  try {
    if (runWords(wordsIn(request)) == exitError && !captured.messages.empty()) {
      error = errorAsJson({ErrorKind::Unsupported, captured.messages.back()});
      captured.messages.pop_back();
    }
  } catch (const Error& failure) {
    error = errorAsJson(failure);
  } catch (const std::bad_alloc&) {
    error = errorAsJson({ErrorKind::Limit, "out of memory"});
  } catch (const std::exception& failure) {
    error = errorAsJson({ErrorKind::Internal, failure.what()});
  }
  return {{"output", captured.output}, {"messages", captured.messages}, {"error", error}};
}

int serve(const Arguments& arguments) {
  heldPath = arguments.text("MODEL");
  const auto send = [](const Json& json) {
    printLine(json.dump(-1, ' ', true, Json::error_handler_t::replace));
    std::fflush(stdout);
  };
  send({{"ready", OPSCOPE_VERSION}});
  for (std::string request; std::getline(std::cin, request);) send(answerTo(request));
  heldModel.reset();
  return exitSuccess;
}

}  // namespace

ModelPtr heldOrOpened(const std::string& path) {
  if (path != heldPath) return openModel(path, terminalProgress());
  if (!heldModel) heldModel = openModel(path);
  return heldModel;
}

bool isHeld(const Model& model) { return &model == heldModel.get(); }

Command serveCommand() {
  return {"serve",
          "For the Python module: run the commands that come on standard input",
          {{.name = "MODEL", .valueName = "FILE", .help = "A model to keep open between them"}},
          serve};
}

}  // namespace opscope::cli
