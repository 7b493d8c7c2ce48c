#include "window/models/findings.h"

#include <algorithm>

#include "base/text.h"
#include "model/describe.h"

namespace opscope::gui {
namespace {

using Group = FindingList::Group;

PropertyTable::Row rowOf(const Statement& statement, bool isDetail) {
  PropertyTable::Row row{.value = statement.text,
                         .faint = statement.isConnective,
                         .linksOnlyName = true,
                         .isIndented = isDetail && !statement.isConnective};
  if (!statement.subject) return row;
  const Target target = std::visit([](const auto& subject) { return Target(subject); }, *statement.subject);
  row.link = statement.side == ModelSide::A ? SheetLink(target) : SheetLink(OtherLink{target});
  return row;
}

// The first few, and how many more there are.
Finding listOf(std::string headline, size_t count, const std::function<Statement(size_t)>& statement) {
  constexpr size_t mostListed = 5;
  Finding finding{{std::move(headline)}};
  for (size_t i = 0; i < std::min(count, mostListed); ++i) finding.details.push_back(statement(i));
  if (count > mostListed) finding.details.push_back({fmt::format("and {} more", count - mostListed)});
  return finding;
}

}  // namespace

void FindingList::set(Topic topic, std::vector<Group> groups) {
  if (groups.empty() && groups_[topic].empty()) return;
  groups_[topic] = std::move(groups);
  Q_EMIT changed();
}

void FindingList::report(Topic topic, Group group) {
  const std::string& whole = group.findings.at(0).headline.text;
  const std::string headline = whole.substr(0, whole.rfind(" For example"));  // The list has the example.
  set(topic, {std::move(group)});
  Q_EMIT reported(headline);
}

void FindingList::markStale() {
  for (auto& [topic, groups] : groups_) {
    for (Group& group : groups) group.isStale = topic != Topic::File && topic != Topic::Structure;
  }
  Q_EMIT changed();
}

void FindingList::clear() {
  groups_.clear();
  Q_EMIT changed();
}

int FindingList::alarmCount() const {
  int count = 0;
  for (const auto& [topic, groups] : groups_) {
    for (const Group& group : groups) count += group.severity != Severity::Note ? 1 : 0;
  }
  return count;
}

PropertyTable FindingList::table() const {
  constexpr size_t mostGroups = 100;
  PropertyTable table;
  for (const auto& [topic, groups] : groups_) {
    for (const Group& group : std::span(groups).first(std::min(groups.size(), mostGroups))) {
      std::vector<PropertyTable::Row> rows;
      for (const Finding& finding : group.findings) {
        if (!finding.headline.text.empty()) rows.push_back(rowOf(finding.headline, false));
        for (const Statement& detail : finding.details) rows.push_back(rowOf(detail, true));
      }
      table.add(group.title + (group.isStale ? " (earlier inputs)" : ""), rows);
      table.sections.back().severity = group.severity;
      if (!group.commandLine.empty())
        table.sections.back().rows.push_back(
            {.value = "Copy the command line", .link = CopyLink{group.commandLine}});
    }
    if (groups.size() > mostGroups)
      table.add("More", {{.value = fmt::format("{} more of that kind", groups.size() - mostGroups)}});
  }
  if (table.sections.empty())
    table.description = "Nothing yet. What runs, Find NaN and comparisons find stays here.";
  return table;
}

std::vector<Group> findingsInFile(const Document& document) {
  const Model& model = *document.model;
  std::vector<Group> groups;
  std::map<GraphId, const Scope*> firstScopes;
  for (const Scope& scope : document.scopes) firstScopes.emplace(scope.graph(), &scope);
  Group file{Severity::Warning, "The file"};
  if (!document.inferenceFailure.empty())
    file.findings.push_back({{"No shapes: " + document.inferenceFailure}});
  for (const Problem& problem : model.problems) {
    Statement statement{problem.text};
    if (problem.node != noId && firstScopes.contains(problem.graph)) {
      const NodeRef node{*firstScopes[problem.graph], problem.node};
      statement = {inQuotes(document.nameOf(node)) + ": " + problem.text, node};
    }
    file.findings.push_back({statement});
  }
  if (!file.findings.empty()) groups.push_back(std::move(file));
  for (const ModelSummary::Refusal& refusal : document.summary.refusals) {
    const auto nodeAt = [&](size_t i) {
      return Statement{describeNode(model, refusal.nodes[i]), refusal.nodes[i]};
    };
    groups.push_back({Severity::Warning,
                      printable(refusal.op, 60) + " cannot run",
                      {listOf(refusal.reason, refusal.nodes.size(), nodeAt)}});
  }
  return groups;
}

std::vector<Group> findingsInMarks(const Document& document, const Marks& marks) {
  struct Cause {
    Severity severity;
    const char* title;
    bool (*applies)(const Marks::Mark&);
  };
  static constexpr std::array<Cause, 5> causes = {
      {{Severity::Warning, "NaN or Inf",
        [](const Marks::Mark& mark) { return mark.health == Health::NotFinite; }},
       {Severity::Note, "Too large for float16",
        [](const Marks::Mark& mark) { return mark.health == Health::Exploding; }},
       {Severity::Note, "All zero", [](const Marks::Mark& mark) { return mark.health == Health::Dead; }},
       {Severity::Note, "Dead channels",
        [](const Marks::Mark& mark) { return mark.health == Health::Fine && mark.summary.deadShare >= 0.5; }},
       {Severity::Note, "Saturation",
        [](const Marks::Mark& mark) { return mark.summary.saturatedShare >= 0.05; }}}};
  std::vector<Group> groups;
  for (const Cause& cause : causes) {
    std::vector<const Marks::Mark*> found;
    for (const auto& [tensor, mark] : marks.all()) {
      if (cause.applies(mark)) found.push_back(&mark);
    }
    if (found.empty()) continue;
    std::ranges::stable_sort(found, {},
                             [&](const Marks::Mark* mark) { return document.stepOf(mark->summary.tensor); });
    const auto tensorAt = [&](size_t i) {
      const TensorRef& tensor = found[i]->summary.tensor;
      return Statement{inQuotes(document.nameOf(tensor)) + ": " + describe(*found[i]), tensor};
    };
    const std::string headline = counted(std::ssize(found), "tensor") +
                                 (marks.fromGeneratedInputs() ? ", on generated inputs" : "") +
                                 (&cause == causes.data() ? "; Find NaN tells whether that matters" : "");
    groups.push_back({cause.severity, cause.title, {listOf(headline, found.size(), tensorAt)}});
  }
  return groups;
}

}  // namespace opscope::gui
