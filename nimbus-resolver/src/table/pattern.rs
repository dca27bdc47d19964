//! What errors of one kind have in common.

/// What stands for an id, a number or a quoted value.
const MASK: char = '*';
/// Longer errors differ further on only in detail, such as a backtrace.
const MAX_CHARS: usize = 300;

/// An error with its ids, numbers, mail addresses and double-quoted values masked.
///
/// Names in backticks stay: a missing `orderId` and a missing `amount` are different faults.
pub(crate) fn pattern(error: &str) -> String {
    let in_word = |c: char| c.is_alphanumeric() || "-_@.+".contains(c);
    let mut pattern = String::new();
    let mut rest = error.trim();
    while let Some(first) = rest.chars().next()
        && pattern.chars().count() < MAX_CHARS
    {
        let taken = if let Some(length) = quoted_length(rest) {
            pattern.extend(['"', MASK, '"']);
            length
        } else if in_word(first) && first != '.' {
            let word = &rest[..rest.find(|c| !in_word(c)).unwrap_or(rest.len())];
            let word = word.trim_end_matches('.');
            if word.contains(|c: char| c.is_numeric() || c == '@') {
                push_mask(&mut pattern);
            } else {
                pattern.extend(word.chars().take(MAX_CHARS));
            }
            word.len()
        } else if first.is_whitespace() {
            pattern.push(' ');
            rest.len() - rest.trim_start().len()
        } else {
            pattern.push(first);
            first.len_utf8()
        };
        rest = &rest[taken..];
    }
    pattern
}

/// `1,200`, `12:30:05` and `12` are each one value.
fn push_mask(pattern: &mut String) {
    let joined = (pattern.strip_suffix([',', ':', '/'])).is_some_and(|rest| rest.ends_with(MASK));
    if joined {
        pattern.pop();
    } else {
        pattern.push(MASK);
    }
}

/// The length of the double-quoted value that `text` starts with. A long one is more likely a
/// quoted error than a value, and stays.
fn quoted_length(text: &str) -> Option<usize> {
    let inside = text.strip_prefix('"')?;
    let (end, _) = inside.char_indices().take(100).find(|(_, c)| *c == '"')?;
    (inside[..end].split(' ').count() <= 2).then_some(end + 2)
}

#[cfg(test)]
mod tests {
    use super::pattern;

    #[test]
    fn values_are_masked() {
        for (error, expected) in [
            (
                "card 4242 of order A-17 declined.",
                "card * of order * declined.",
            ),
            ("no row 0198c5de-7b1a-7c3e-9f00-5d2a1c9e77b0", "no row *"),
            ("owes 1,200.50 since 2026-01-02T10:00:00Z", "owes * since *"),
            ("no user \"Ann Lee\" (ann@example.com)", "no user \"*\" (*)"),
            ("10.0.0.7:5432\n  refused", "* refused"),
            (
                "missing field `orderId` at items[3]",
                "missing field `orderId` at items[*]",
            ),
            (
                "Err(\"the card was declined\")",
                "Err(\"the card was declined\")",
            ),
            ("", ""),
        ] {
            assert_eq!(pattern(error), expected);
        }
    }

    #[test]
    fn a_huge_error_has_a_short_pattern() {
        for unit in ["é", "a ", "\"", "1:", "."] {
            assert!(pattern(&unit.repeat(20_000)).chars().count() <= 600);
        }
    }
}
