#pragma once

#include "base/error.h"
#include "base/text.h"
#include "model/origin.h"

namespace opscope {

// "node 'call/fc1' (Gemm) in module 'head.fc1'", for messages.
inline std::string describeNode(const Model& model, const NodeRef& node) {
  return fmt::format("node {} ({}){}", inQuotes(qualifiedName(model, node)),
                     printable(nodeAt(model, node).op, 100), describeModule(moduleOriginOf(model, node)));
}

inline Error atNode(const Model& model, const NodeRef& node, const Error& error) {
  Error named = inContext(describeNode(model, node), error);
  if (named.node.empty()) named.node = qualifiedName(model, node);  // An earlier one is the cause.
  return named;
}

inline std::string describeProblem(const Model& model, const Problem& problem) {
  const bool hasNode = problem.graph != noId && problem.node != noId;
  return hasNode ? describeNode(model.graphs[problem.graph], problem.node) + ": " + problem.text
                 : problem.text;
}

// The first few of a model's problems, for whoever runs it.
inline std::vector<std::string> briefProblems(const Model& model) {
  constexpr size_t mostListed = 5;
  std::vector<std::string> lines;
  for (size_t i = 0; i < std::min(model.problems.size(), mostListed); ++i)
    lines.push_back(model.path + " has a problem: " + describeProblem(model, model.problems[i]));
  if (model.problems.size() > mostListed)
    lines.push_back(fmt::format("{} has {} more problems, which `opscope info` lists", model.path,
                                model.problems.size() - mostListed));
  return lines;
}

}  // namespace opscope
