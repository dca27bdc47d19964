//! Keys match whatever their letter case, underscores and hyphens.

fn letters(key: &str) -> impl Iterator<Item = char> {
    key.chars().filter(|c| !matches!(c, '_' | '-'))
}

/// A key as the reader compares it.
pub fn fold(key: &str) -> String {
    letters(key).flat_map(char::to_lowercase).collect()
}

/// Whether two keys [`fold`] alike. The reader asks this of every unknown key, so it is spared the
/// tables of Unicode where it can be.
pub fn same_name(a: &str, b: &str) -> bool {
    if a.is_ascii() && b.is_ascii() {
        let lower = |letter: char| letter.to_ascii_lowercase();
        return letters(a).map(lower).eq(letters(b).map(lower));
    }
    let b = letters(b).flat_map(char::to_lowercase);
    letters(a).flat_map(char::to_lowercase).eq(b)
}
