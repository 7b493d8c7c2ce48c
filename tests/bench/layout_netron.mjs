// usage: node layout_netron.mjs DAGRE.mjs DIAGRAM.json
// Prints the seconds that Netron's layout step takes on the boxes and edges of an export, with Netron's settings.
import { readFileSync } from 'fs';

const dagre = await import(process.argv[2]);
const diagram = JSON.parse(readFileSync(process.argv[3], 'utf8'));
const nodes = diagram.boxes.map((box, index) => ({ v: `${index}`, width: box.width, height: box.height }));
const pairs = new Map(diagram.edges.map((edge) => [`${edge.from} ${edge.to}`, edge]));
const edges = [...pairs.values()].map((edge) => ({
    v: `${edge.from}`, w: `${edge.to}`, minlen: 1, weight: 1, width: 0, height: 0, labeloffset: 10, labelpos: 'r',
}));
const settings = { nodesep: 20, ranksep: 20, ...(nodes.length > 3000 ? { ranker: 'longest-path' } : {}) };
const start = performance.now();
dagre.layout(nodes, edges, settings, {});
console.log((performance.now() - start) / 1000);
