#pragma once

#include "analysis/finding.h"
#include "tensor/tensor.h"

namespace opscope {

// One file that loads nothing and runs nothing. All text that it is given stays text.
class HtmlPage {
 public:
  struct Bar {
    std::string name;
    double value = 0;  // NaN and Inf stand at full height.
    bool isMarked = false;
  };
  struct Picture {
    std::string caption;
    Tensor values;
  };

  explicit HtmlPage(const std::string& title);

  void heading(const std::string& text);
  void findings(const std::vector<Finding>& findings, bool isAlarming);
  void notes(const std::vector<std::string>& lines);
  void graphs(const std::vector<std::pair<std::string, std::string>>& captionedSvgs);
  void bars(const std::vector<Bar>& bars);  // On a logarithmic scale.
  void table(const std::vector<std::vector<std::string>>& rows, std::optional<size_t> markedRow);
  // Each shows one plane. Those of the last one's shape show where it is largest.
  void pictures(const std::vector<Picture>& pictures);

  std::string finish() const { return html_ + "</body>\n</html>\n"; }

 private:
  std::string html_;
};

}  // namespace opscope
