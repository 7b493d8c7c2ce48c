#pragma once

#include <string>

// What the user has chosen in place of opscope's engine. analysis/runtimes runs it.
namespace opscope {

struct PythonChoice {
  std::string program;  // By default $OPSCOPE_PYTHON, or else python3.
  double seconds = 600;
};

struct RuntimeChoice {
  std::string name;      // Empty for opscope's engine.
  std::string provider;  // Of ONNX Runtime.
  PythonChoice python;
};

}  // namespace opscope
