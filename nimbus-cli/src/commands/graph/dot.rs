use nimbus_core::catalog::Kind;

use super::{Edge, Graph, NodeKind};
use crate::output::printable;

pub(super) fn draw(graph: &Graph) -> String {
    let mut text = "digraph nimbus {\n    rankdir=LR;\n".to_owned();
    for node in &graph.nodes {
        let look = match node.kind {
            NodeKind::Endpoint => "shape=box",
            NodeKind::External => "shape=box, peripheries=2",
            NodeKind::Command => "shape=hexagon",
            NodeKind::Event => "shape=ellipse",
        };
        text += &format!("    {} [label={}, {look}];\n", node.id, quoted(&node.label));
    }
    for Edge {
        from,
        to,
        kind,
        label,
    } in &graph.edges
    {
        let style = match kind {
            Kind::Command => "bold",
            Kind::Event => "dashed",
        };
        let label = label
            .as_deref()
            .map(|label| format!(", label={}", quoted(label)));
        text += &format!(
            "    {from} -> {to} [style={style}{}];\n",
            label.unwrap_or_default()
        );
    }
    text + "}\n"
}

/// Graphviz reads backslash escapes and HTML entities in a label.
fn quoted(label: &str) -> String {
    let escaped = printable(label)
        .replace('\\', "\\\\")
        .replace('"', "\\\"")
        .replace('&', "&amp;");
    format!("\"{escaped}\"")
}
