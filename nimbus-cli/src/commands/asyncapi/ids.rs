//! Keys for the document's maps.

use std::collections::HashSet;

/// Hands out distinct keys, of the few characters that AsyncAPI allows in a component's name.
/// None of them needs escaping in a `$ref`.
#[derive(Default)]
pub(super) struct Ids {
    taken: HashSet<String>,
}

impl Ids {
    pub(super) fn fresh(&mut self, name: &str) -> String {
        let allowed = |character: char| match character {
            'a'..='z' | 'A'..='Z' | '0'..='9' | '.' | '-' | '_' => character,
            ':' | '+' | '/' => '.',
            _ => '_',
        };
        let mut stem: String = name.chars().map(allowed).collect();
        // A key that starts with `x-` would be taken for an extension.
        if stem.is_empty() || stem.starts_with("x-") {
            stem.insert(0, '_');
        }
        let mut id = stem.clone();
        let mut number = 1;
        while !self.taken.insert(id.clone()) {
            number += 1;
            id = format!("{stem}-{number}");
        }
        id
    }
}
