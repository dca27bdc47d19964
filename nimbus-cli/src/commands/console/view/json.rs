//! JSON, indented and coloured.
//!
//! It works on the text, since parsing would round long numbers, reorder keys and drop repeated
//! ones: the very things that an operator may be looking for.

use maud::{Markup, html};

use super::text::{left_out, line};

const MOST_BYTES: usize = 64 * 1024;
const MOST_IN_TOKEN: usize = 4096;
const DEEPEST_INDENT: usize = 16;

pub(crate) fn pretty(json: &str) -> Markup {
    let (mut rest, mut depth, mut shown) = (json.trim_start(), 0_usize, 0);
    let mut pieces = Vec::new();
    let new_line = |depth: usize| format!("\n{}", "  ".repeat(depth.min(DEEPEST_INDENT)));
    while !rest.is_empty() && shown < MOST_BYTES {
        let (token, after) = rest.split_at(token_length(rest));
        rest = after.trim_start();
        // A token costs its markup too.
        shown += token.len().min(MOST_IN_TOKEN) + 4;
        pieces.push(match token {
            "{" | "[" if rest.starts_with(['}', ']']) => {
                let close = &rest[..1];
                rest = rest[1..].trim_start();
                html! { (token) (close) }
            }
            "{" | "[" => {
                depth += 1;
                html! { (token) (new_line(depth)) }
            }
            "}" | "]" => {
                depth = depth.saturating_sub(1);
                html! { (new_line(depth)) (token) }
            }
            "," => html! { "," (new_line(depth)) },
            ":" => html! { ": " },
            _ => {
                let class = match token.starts_with('"') {
                    true if rest.starts_with(':') => "key",
                    true => "string",
                    false => "literal",
                };
                html! { span class=(class) { (line(token, MOST_IN_TOKEN)) } }
            }
        });
    }
    html! { pre.json { @for piece in pieces { (piece) } (left_out(rest.len())) } }
}

fn token_length(text: &str) -> usize {
    if !text.starts_with('"') {
        let end = text.find(['{', '}', '[', ']', ',', ':', ' ', '\t', '\r', '\n']);
        return end.map_or(text.len(), |end| end.max(1));
    }
    let mut escaped = false;
    let close = text.bytes().skip(1).position(|byte| {
        let closes = byte == b'"' && !escaped;
        escaped = byte == b'\\' && !escaped;
        closes
    });
    close.map_or(text.len(), |close| close + 2)
}
