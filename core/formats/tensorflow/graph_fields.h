#pragma once

#include <cstdint>

// The field numbers of a GraphDef, its nodes and its functions.
namespace opscope::tensorflow {

enum GraphField : uint32_t { GraphNodes = 1, Library = 2, Versions = 4, DebugInfo = 5 };
enum LibraryField : uint32_t { LibraryFunctions = 1 };
enum NodeField : uint32_t {
  NodeName = 1,
  NodeOp = 2,
  NodeInputs = 3,
  NodeDevice = 4,
  NodeAttributes = 5,
  NodeDebugInfo = 6
};
enum FunctionField : uint32_t {
  FunctionSignature = 1,
  FunctionNodes = 3,
  Results = 4,
  ControlResults = 6,
  ArgumentAttributes = 7,
};

// An AttrValue and its list number their fields alike, but for functions.
enum AttributeField : uint32_t {
  ListValue = 1,
  TextValue = 2,
  IntegerValue = 3,
  FloatValue = 4,
  BoolValue = 5,
  TypeValue = 6,
  ShapeValue = 7,
  TensorValue = 8,
  ListedFunctionValue = 9,
  FunctionValue = 10,
};

}  // namespace opscope::tensorflow
