#pragma once

// The field ids of the FlatBuffers tables in an .ort file.
namespace opscope::onnx::ort {

struct SessionSlot {
  enum { Version, Model };
};

struct ModelSlot {
  enum {
    IrVersion,
    Opsets,
    ProducerName,
    ProducerVersion,
    Domain,
    Version,
    Description,
    Graph,
    GraphDescription,
    Metadata
  };
};

struct OpsetSlot {
  enum { Domain, Version };
};

struct EntrySlot {
  enum { Key, Value };
};

struct GraphSlot {
  enum { Initializers = 0, Types = 1, Nodes = 2, Inputs = 5, Outputs = 6, SparseInitializers = 7 };
};

struct NodeSlot {
  enum {
    Name = 0,
    Description = 1,
    Domain = 2,
    Op = 5,
    Inputs = 8,
    Outputs = 9,
    Attributes = 10,
    Captures = 12
  };
};

struct AttributeSlot {
  enum { Name, Description, Type, Float, Int, String, Tensor, Graph, Floats, Ints, Strings, Tensors, Graphs };
};

struct TensorSlot {
  enum { Name, Description, Dims, DataType, RawData, Strings, ExternalOffset };
};

struct SparseTensorSlot {
  enum { Values, Indices, Dims };
};

struct ValueInfoSlot {
  enum { Name, Description, Type };
};

struct TypeSlot {
  enum { Denotation, Kind, Details };
};

struct TensorTypeSlot {
  enum { ElementType, Shape };
};

struct MapTypeSlot {
  enum { KeyType, ValueType };
};

struct DimensionSlot {
  enum { Kind, Size, Name };
};

// A shape only wraps its dimensions, a dimension its value, and a sequence its element's type.
inline constexpr int wrappedSlot = 0;

}  // namespace opscope::onnx::ort
