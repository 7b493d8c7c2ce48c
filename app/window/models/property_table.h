#pragma once

#include "base/counted.h"
#include "model/catalog.h"
#include "window/models/document.h"
#include "window/models/marks.h"

// What the properties panel says, as plain data. Its texts may hold any bytes from the model.
namespace opscope::gui {

struct OpLink {
  std::string formatId;
  std::string domain;
  std::string op;
};
struct StoredLink {  // Shows a constant or a variable.
  TensorRef tensor;
};
struct AttributeLink {  // Shows a tensor that an attribute holds.
  std::string name;
  Weight weight;
};
struct FeedLink {
  NodeRef node;
};
struct OtherLink {  // Into the model that is compared with.
  Target target;
};
struct ElementLink {
  TensorRef tensor;
  int64_t flatIndex = 0;
};
struct CopyLink {
  std::string text;
};
using SheetLink = std::variant<std::monostate, Target, Entry, OpLink, StoredLink, AttributeLink, FeedLink,
                               OtherLink, ElementLink, CopyLink>;

enum class Severity : uint8_t { Note, Warning, Error };

struct PropertyTable {
  struct Row {
    std::string label;
    std::string value;
    std::string detail;  // Faint, below the value.
    SheetLink link;
    bool faint = false;          // A default that the file does not state.
    std::string remark;          // A second faint line.
    bool linksOnlyName = false;  // The first that the value has in quotes.
    bool isIndented = false;
    std::optional<std::string> other;  // The value in the model that is compared with.
    bool differs = false;
  };
  struct Section {
    std::string title;
    std::vector<Row> rows;
    std::optional<Severity> severity;
  };

  std::string title;
  SheetLink titleLink;
  std::string name;
  std::string description;
  std::optional<Row> warning;  // Its label is the reason, and its value the remedy.
  std::vector<Section> sections;

  // Adds a section of `count` rows, unless that is 0. Only the first few hundred are made.
  void add(std::string sectionTitle, size_t count, const std::function<Row(size_t)>& row);
  void add(std::string sectionTitle, const std::vector<Row>& rows);
  void addOps(std::string sectionTitle, const std::string& formatId,
              const std::map<std::string, int64_t>& counts);
};

std::string summaryLine(const Document& document);
PropertyTable modelProperties(const Document& document);
PropertyTable selectionProperties(const Document& document, const std::vector<Target>& selection,
                                  const Marks& marks);
PropertyTable opProperties(const std::string& formatId, const OpSchema& op);

PropertyTable comparedProperties(const Document& a, const NodeRef& inA, const Document& b,
                                 const NodeRef& inB);
PropertyTable whyProperties(const Model& model, const TensorRef& tensor, const ValueOrigin& origin);

// "Conv2D", a tensor's type, or how many nodes a group holds.
std::string kindOf(const Document& document, const Target& target);

}  // namespace opscope::gui
