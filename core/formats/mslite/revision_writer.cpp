#include <algorithm>
#include <filesystem>
#include <numeric>

#include "base/data_files.h"
#include "formats/flatbuffer/flat_attributes.h"
#include "formats/mslite/copied_fields.h"
#include "formats/mslite/writer.h"
#include "formats/revision/revision.h"

// Writes a whole model again. Tensors keep their indices.
namespace opscope::mslite {
namespace {

FlatSpec revisedNode(const FlatTable& table, const Node& node, const Revision::Source& source) {
  const FlatTable primitive = table.table(node_field::primitive);
  FlatSpec options = copyOptions(primitive.table(primitive_field::options), node.schema,
                                 [](GraphId graph) { return graph; });
  for (const std::string& name : source.setAttributes)
    setOption(options, node.schema, name, *node.attribute(name));
  return copyTable(table, nodeFields)
      .string(node_field::name, node.name)
      .ints(node_field::inputs, {node.inputs.begin(), node.inputs.end()})
      .ints(node_field::outputs, {node.outputs.begin(), node.outputs.end()})
      .table(node_field::primitive,
             copyTable(primitive, primitiveFields).table(primitive_field::options, options));
}

// Adds the files that it names to `externalFiles`.
FlatSpec revisedTensor(const FlatTable& table, const ValueInfo& value, const ValueInfo& old, bool isOrphan,
                       std::set<std::string>& externalFiles) {
  FlatSpec copy = copyTable(table, tensorFields);
  copy.string(tensor_field::name, value.name != old.name ? value.name : table.string(tensor_field::name));
  if (value.declared.shape && value.declared != old.declared) {
    Ints sizes;
    for (const Dim dim : *value.declared.shape) sizes.push_back(dim.isInteger() ? dim.value() : -1);
    copy.ints(tensor_field::dims, sizes);
  }
  if (table.has(tensor_field::quantParams))
    copy.tables(tensor_field::quantParams,
                copyEach(table.tables(tensor_field::quantParams),
                         [](const FlatTable& channel) { return copyTable(channel, quantFields); }));
  if (isOrphan) return copy;
  if (table.has(tensor_field::data)) copy.bytes(tensor_field::data, table.bytes(tensor_field::data));
  if (!table.has(tensor_field::external)) return copy;
  return copy.tables(
      tensor_field::external, copyEach(table.tables(tensor_field::external), [&](const FlatTable& place) {
        externalFiles.insert(place.string(external_field::location));
        return copyTable(place, {.numbers = {external_field::offset, external_field::length},
                                 .strings = {external_field::checksum, external_field::location}});
      }));
}

}  // namespace

void writeRevision(const Revision& revision, ModelFiles& files) {
  const Model& original = *revision.original;
  if (!original.file->hasBytesAt(4, "MSL2"))
    unsupported("this is {}; opscope writes only MSL2, whose operators differ", original.formatName);
  if (original.graphs.size() > 1) unsupported("opscope does not write MindSpore Lite's branches and loops");
  OutputFile& out = files.add(files.path());
  const FlatBuffer file(original.file);
  const FlatTable root = file.root();
  const Graph& graph = revision.graph();
  const std::vector<FlatTable> oldNodes = root.tables(root_field::nodes),
                               subgraphs = root.tables(root_field::subgraphs);
  if (oldNodes.size() != original.graphs[0].nodes.size())
    unsupported("the file has nodes that lie in no subgraph");
  std::vector<FlatSpec> nodes, tensors;
  for (NodeId id = 0; id < std::ssize(graph.nodes); ++id) {
    const Revision::Source& source = revision.sources[id];
    nodes.push_back(withContext(describeNode(graph, id), [&] {
      return revisedNode(oldNodes.at(source.node), graph.nodes[id], source);
    }));
  }
  const std::vector<bool> orphans = revision.orphans();
  std::set<std::string> externalFiles;
  Ints keptTensors, keptNodes(nodes.size());
  std::iota(keptNodes.begin(), keptNodes.end(), 0);
  for (const FlatTable& table : root.tables(root_field::tensors)) {
    const size_t id = tensors.size();
    tensors.push_back(
        revisedTensor(table, graph.values[id], original.graphs[0].values[id], orphans[id], externalFiles));
    if (!orphans[id]) keptTensors.push_back(static_cast<int64_t>(id));
  }
  for (const std::string& name : externalFiles)
    files.carry(original.dataFiles->folder(), name, std::filesystem::path(files.path()).parent_path());
  const Ints inputs(graph.inputs.begin(), graph.inputs.end()),
      outputs(graph.outputs.begin(), graph.outputs.end());
  const FlatSpec subgraph =
      FlatSpec()
          .string(subgraph_field::name, subgraphs.empty() ? "" : subgraphs[0].string(subgraph_field::name))
          .ints(subgraph_field::inputs, inputs)
          .ints(subgraph_field::outputs, outputs)
          .ints(subgraph_field::nodes, keptNodes)
          .ints(subgraph_field::tensors, keptTensors);
  out.append(copyTable(root, rootFields)
                 .string(root_field::name, revision.stripsMetadata ? "" : root.string(root_field::name))
                 .ints(root_field::inputs, inputs)
                 .ints(root_field::outputs, outputs)
                 .tables(root_field::nodes, nodes)
                 .tables(root_field::tensors, tensors)
                 .tables(root_field::subgraphs, {subgraph})
                 .finish("MSL2"));
  out.append(revisionMark);
}

}  // namespace opscope::mslite
