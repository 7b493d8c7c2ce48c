#pragma once

#include <cstdint>

// The numbers of the fields that opscope reads from ONNX's protobuf messages.
namespace opscope::onnx {

struct ModelField {
  enum : uint32_t {
    IrVersion = 1,
    ProducerName = 2,
    ProducerVersion = 3,
    Domain = 4,
    ModelVersion = 5,
    Description = 6,
    Graph = 7,
    Opset = 8,
    Metadata = 14,
    Function = 25,
  };
};

struct OpsetField {
  enum : uint32_t { Domain = 1, Version = 2 };
};

struct EntryField {
  enum : uint32_t { Key = 1, Value = 2 };
};

struct GraphField {
  enum : uint32_t {
    Node = 1,
    Name = 2,
    Initializer = 5,
    Description = 10,
    Input = 11,
    Output = 12,
    ValueInfo = 13,
    SparseInitializer = 15,
    Metadata = 16,
  };
};

struct FunctionField {
  enum : uint32_t {
    Name = 1,
    Input = 4,
    Output = 5,
    Attribute = 6,
    Node = 7,
    Description = 8,
    Opset = 9,
    Domain = 10,
    AttributeWithDefault = 11,
    ValueInfo = 12,
    Overload = 13,
    Metadata = 14,
  };
};

struct NodeField {
  enum : uint32_t {
    Input = 1,
    Output = 2,
    Name = 3,
    Op = 4,
    Attribute = 5,
    Description = 6,
    Domain = 7,
    Overload = 8,
    Metadata = 9,
  };
};

struct AttributeField {
  enum : uint32_t {
    Name = 1,
    Float = 2,
    Int = 3,
    String = 4,
    Tensor = 5,
    Graph = 6,
    Floats = 7,
    Ints = 8,
    Strings = 9,
    Tensors = 10,
    Graphs = 11,
    Description = 13,
    TypeProto = 14,
    Type = 20,
    Reference = 21,
    SparseTensor = 22,
  };
};

struct TensorField {
  enum : uint32_t {
    Dims = 1,
    DataType = 2,
    FloatData = 4,
    Int32Data = 5,
    StringData = 6,
    Int64Data = 7,
    Name = 8,
    RawData = 9,
    DoubleData = 10,
    UInt64Data = 11,
    Description = 12,
    ExternalData = 13,
    DataLocation = 14,
    Metadata = 16,
    PlaceInOrt = 9998,  // opscope's own, and only in memory: the offset and the length of the elements.
  };
};

struct SparseTensorField {
  enum : uint32_t { Values = 1, Indices = 2, Dims = 3 };
};

struct ValueInfoField {
  enum : uint32_t { Name = 1, Type = 2, Description = 3, Metadata = 4 };
};

struct TypeField {
  enum : uint32_t { Tensor = 1, Sequence = 4, Map = 5, SparseTensor = 8, Optional = 9 };
};

struct TensorTypeField {
  enum : uint32_t { ElementType = 1, Shape = 2 };
};

struct DimensionField {
  enum : uint32_t { Size = 1, Name = 2 };
};

}  // namespace opscope::onnx
