//! Stored text, which can be megabytes of anything, made safe and short enough to read.

use std::fmt::Write;

use maud::{Markup, html};

/// A stretch of text, or of spelled-out characters and bytes.
struct Run {
    spelled: bool,
    text: String,
}

/// Whether a character is invisible, or moves the text around it.
pub(crate) fn hides(character: char) -> bool {
    character.is_control()
        || matches!(
            character,
            '\u{061C}' | '\u{200B}' | '\u{200E}' | '\u{200F}' | '\u{2028}'..='\u{202E}'
            | '\u{2060}'..='\u{2069}' | '\u{FEFF}'
        )
}

/// At most `most` characters, and the number of bytes left out.
fn runs(bytes: &[u8], most: usize, keep_lines: bool) -> (Vec<Run>, usize) {
    // No character is longer than four bytes, so nothing beyond this is looked at.
    let start = &bytes[..bytes.len().min(most.saturating_mul(4))];
    let units = start.utf8_chunks().flat_map(|chunk| {
        let invalid = chunk.invalid().iter().map(|&byte| Err(byte));
        chunk.valid().chars().map(Ok).chain(invalid)
    });
    let (mut runs, mut left) = (Vec::<Run>::new(), bytes.len());
    for unit in units.take(most) {
        let ends_line = |rest: &[u8]| matches!(rest, [b'\n' | b'\t', ..] | [b'\r', b'\n', ..]);
        let kept = keep_lines && ends_line(&bytes[bytes.len() - left..]);
        let spelled = !kept && unit.ok().is_none_or(hides);
        left -= unit.map_or(1, char::len_utf8);
        let run = match runs.last_mut() {
            Some(run) if run.spelled == spelled => run,
            _ => runs.push_mut(Run {
                spelled,
                text: String::new(),
            }),
        };
        match unit {
            Ok(character) if spelled => run.text.extend(character.escape_default()),
            Ok(character) => run.text.push(character),
            Err(byte) => _ = write!(run.text, "\\x{byte:02x}"),
        }
    }
    (runs, left)
}

fn marked(runs: &[Run]) -> Markup {
    html! {
        @for run in runs {
            @if run.spelled { span.spelled { (run.text) } } @else { (run.text) }
        }
    }
}

/// One line, isolated so that right-to-left text leaves its neighbours in place.
pub(crate) fn line(text: &str, most: usize) -> Markup {
    let (runs, left) = runs(text.as_bytes(), most, false);
    html! { bdi { (marked(&runs)) @if left > 0 { "…" } } }
}

/// One line for where markup cannot go: an attribute, a title, a drawing.
pub(crate) fn plain(text: &str, most: usize) -> String {
    let (runs, left) = runs(text.as_bytes(), most, false);
    String::from_iter(runs.into_iter().map(|run| run.text)) + if left > 0 { "…" } else { "" }
}

/// Any number of lines.
pub(crate) fn block(bytes: impl AsRef<[u8]>, most: usize) -> Markup {
    let (runs, left) = runs(bytes.as_ref(), most, true);
    html! { pre { (marked(&runs)) (left_out(left)) } }
}

pub(super) fn left_out(bytes: usize) -> Markup {
    html! { @if bytes > 0 { span.cut { "… and " (counted(bytes as u64, "more byte")) } } }
}

/// `1,204`.
pub(crate) fn number(number: u64) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", self::number(number / 1000), number % 1000),
    }
}

/// A count in four characters at most: `999`, `12k`.
pub(crate) fn compact(count: u64) -> String {
    match count {
        ..1000 => count.to_string(),
        1000..1_000_000 => format!("{}k", count / 1000),
        _ => format!("{}M", count / 1_000_000),
    }
}

/// `1 message`, `2 messages`.
pub(crate) fn counted(count: u64, noun: &str) -> String {
    format!(
        "{} {noun}{}",
        number(count),
        if count == 1 { "" } else { "s" }
    )
}

/// `ChargePayment` or `Fault<ChargePayment>`, for a URN.
pub(crate) fn type_name(urn: &str) -> String {
    fn last(urn: &str) -> &str {
        urn.rsplit(':').next().unwrap_or(urn)
    }
    match urn.strip_suffix("]]").and_then(|urn| urn.split_once("[[")) {
        Some((outer, inner)) if !inner.contains('[') => format!("{}<{}>", last(outer), last(inner)),
        _ if urn.is_empty() => "(no type)".to_owned(),
        None if !last(urn).is_empty() => last(urn).to_owned(),
        _ => urn.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clipping_counts_characters() {
        assert_eq!(plain("🦀🦀🦀", 3), "🦀🦀🦀");
        assert_eq!(plain("a🦀🦀🦀", 3), "a🦀🦀…");
        assert_eq!(plain("a\u{202E}b\n", 9), "a\\u{202e}b\\n");
    }

    #[test]
    fn a_block_keeps_lines_and_spells_the_rest() {
        assert_eq!(
            block(b"a\r\n\t<\r\xff\0bc", 9).into_string(),
            "<pre>a\r\n\t&lt;<span class=\"spelled\">\\r\\xff\\u{0}</span>b\
             <span class=\"cut\">… and 1 more byte</span></pre>"
        );
    }

    #[test]
    fn names_and_numbers() {
        assert_eq!(number(1_002_030), "1,002,030");
        assert_eq!(type_name("urn:message:Shop:Pay"), "Pay");
        assert_eq!(
            type_name("urn:message:MassTransit:Fault[[Shop:Pay]]"),
            "Fault<Pay>"
        );
        assert_eq!(type_name("odd:"), "odd:");
    }
}
