//! JSON, indented and coloured.
//!
//! It works on the text, since parsing would round long numbers, reorder keys and drop repeated
//! ones: the very things that an operator may be looking for.

use maud::{Markup, html};

use super::text::{hides, left_out, line};

const MOST_BYTES: usize = 64 * 1024;
const MOST_IN_TOKEN: usize = 4096;
const DEEPEST_INDENT: usize = 16;

/// Text, with the class of its colour if it is a key or a value.
type Piece = (Option<&'static str>, String);

pub(crate) fn pretty(json: &str) -> Markup {
    let (pieces, left) = lay_out(json, MOST_BYTES);
    html! {
        pre.json {
            @for (class, text) in pieces {
                @if let Some(class) = class { span class=(class) { (line(&text, MOST_IN_TOKEN)) } } @else { (text) }
            }
            (left_out(left))
        }
    }
}

/// All of it, to be edited. What is not JSON, or is too long to grow, stays as it is.
pub(crate) fn indented(text: &str) -> String {
    if text.len() > MOST_BYTES
        || serde_json::from_str::<&serde_json::value::RawValue>(text).is_err()
    {
        return text.to_owned();
    }
    lay_out(text, usize::MAX)
        .0
        .into_iter()
        .map(|(_, text)| text)
        .collect()
}

/// With JSON's own escapes for what cannot be seen, so that a string keeps its meaning.
pub(crate) fn escape_hidden(json: &str) -> String {
    let escaped = json.chars().map(|character| match character {
        '\n' | '\r' | '\t' => character.to_string(),
        _ if hides(character) => format!("\\u{:04x}", u32::from(character)),
        _ => character.to_string(),
    });
    escaped.collect()
}

/// The pieces of about the first `most` bytes, and the number of bytes left out.
fn lay_out(json: &str, most: usize) -> (Vec<Piece>, usize) {
    let (mut rest, mut depth, mut shown) = (json.trim_start(), 0_usize, 0);
    let mut pieces = Vec::new();
    let new_line = |depth: usize| format!("\n{}", "  ".repeat(depth.min(DEEPEST_INDENT)));
    while !rest.is_empty() && shown < most {
        let (token, after) = rest.split_at(token_length(rest));
        rest = after.trim_start();
        // A token costs its markup too.
        shown += token.len().min(MOST_IN_TOKEN) + 4;
        pieces.push(match token {
            "{" | "[" if rest.starts_with(['}', ']']) => {
                let close = &rest[..1];
                rest = rest[1..].trim_start();
                (None, format!("{token}{close}"))
            }
            "{" | "[" => {
                depth += 1;
                (None, format!("{token}{}", new_line(depth)))
            }
            "}" | "]" => {
                depth = depth.saturating_sub(1);
                (None, new_line(depth) + token)
            }
            "," => (None, format!(",{}", new_line(depth))),
            ":" => (None, ": ".to_owned()),
            _ if !token.starts_with('"') => (Some("literal"), token.to_owned()),
            _ if rest.starts_with(':') => (Some("key"), token.to_owned()),
            _ => (Some("string"), token.to_owned()),
        });
    }
    (pieces, rest.len())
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
