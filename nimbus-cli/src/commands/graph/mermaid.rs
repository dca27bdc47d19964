use nimbus_core::catalog::Kind;

use super::{Edge, Graph, NodeKind};
use crate::output::printable;

pub(super) fn draw(graph: &Graph) -> String {
    let mut text = "flowchart LR\n".to_owned();
    for node in &graph.nodes {
        let (open, close) = match node.kind {
            NodeKind::Endpoint => ("[", "]"),
            NodeKind::External => ("[[", "]]"),
            NodeKind::Command => ("{{", "}}"),
            NodeKind::Event => ("([", "])"),
        };
        text += &format!("    {}{open}{}{close}\n", node.id, quoted(&node.label));
    }
    for Edge {
        from,
        to,
        kind,
        label,
    } in &graph.edges
    {
        let arrow = match kind {
            Kind::Command => "==>",
            Kind::Event => "-.->",
        };
        let label = label.as_deref().map(|label| format!("|{}|", quoted(label)));
        text += &format!("    {from} {arrow}{} {to}\n", label.unwrap_or_default());
    }
    text
}

/// Mermaid reads HTML and Markdown even inside quotes, so punctuation goes as entity codes.
fn quoted(label: &str) -> String {
    let escape = |character: char| match character {
        ' ' | '-' | '.' => character.to_string(),
        _ if character.is_alphanumeric() => character.to_string(),
        _ => format!("#{};", u32::from(character)),
    };
    let escaped: String = printable(label).chars().map(escape).collect();
    format!("\"{}\"", if escaped.is_empty() { " " } else { &escaped })
}
