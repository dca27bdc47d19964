//! The different errors among some records, so that nobody acts on one that they did not see.
//!
//! A failure group masks every number, and so takes `HTTP 402` and `HTTP 503` for one error. Here a
//! word is masked only where it takes many values, as an id or a name does.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};

use nimbus_core::store::Status;

use crate::table::key::digest;

/// A word with more values than this tells records apart, not errors.
const MOST_VALUES: usize = 10;

/// Records with one status and one error.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ErrorKind {
    /// Its name among the kinds of one selection.
    pub id: String,
    /// Their status.
    pub status: Status,
    /// Their error, with `*` for each word in which they differ.
    pub error: String,
    /// How many they are.
    pub count: u64,
}

/// The kinds, the largest first, each with the positions of its records.
pub(super) fn sort<'a>(
    records: impl Iterator<Item = (Status, &'a str)>,
) -> Vec<(ErrorKind, Vec<usize>)> {
    let mut by_shape = BTreeMap::<_, Vec<_>>::new();
    for (position, (status, error)) in records.enumerate() {
        let words = Vec::from_iter(error.split_whitespace());
        (by_shape.entry((status, words.len())).or_default()).push((position, words));
    }
    let mut kinds = Vec::new();
    for ((status, length), records) in &by_shape {
        let has_few_values = |&place: &usize| {
            let mut values = HashSet::new();
            records.iter().all(|(_, words)| {
                values.insert(words[place]);
                values.len() <= MOST_VALUES
            })
        };
        let mut telling = Vec::from_iter((0..*length).filter(has_few_values));
        // Errors that differ in most of their words are different errors.
        if telling.len() * 2 < *length {
            telling = Vec::from_iter(0..*length);
        }
        let mut alike = BTreeMap::<_, Vec<_>>::new();
        for record in records {
            let key = Vec::from_iter(telling.iter().map(|&place| record.1[place]));
            alike.entry(key).or_default().push(record);
        }
        for members in alike.into_values() {
            let shared = members[0].1.iter().enumerate().map(|(place, &word)| {
                let everywhere = members.iter().all(|(_, words)| words[place] == word);
                if everywhere { word } else { "*" }
            });
            let error = Vec::from_iter(shared).join(" ");
            let kind = ErrorKind {
                id: digest(&[status.as_str(), &error]),
                status: *status,
                error,
                count: members.len() as u64,
            };
            kinds.push((kind, members.iter().map(|member| member.0).collect()));
        }
    }
    kinds.sort_by_key(|(kind, _)| Reverse(kind.count));
    kinds
}

#[cfg(test)]
mod tests {
    use super::*;

    fn kinds(errors: impl IntoIterator<Item = String>) -> Vec<String> {
        let errors = Vec::from_iter(errors);
        let kinds = sort(errors.iter().map(|error| (Status::Failed, &**error))).into_iter();
        (kinds.map(|(kind, _)| format!("{} {}", kind.count, kind.error))).collect()
    }

    #[test]
    fn ids_are_masked_and_codes_are_not() {
        let code = |n| match n {
            0 => 500,
            1..=15 => 503,
            _ => 402,
        };
        assert_eq!(
            kinds((0..41).map(|n| format!("order A-{n}: HTTP {}", code(n)))),
            [
                "25 order * HTTP 402",
                "15 order * HTTP 503",
                "1 order A-0: HTTP 500"
            ]
        );
    }

    #[test]
    fn names_are_masked_and_a_stranger_among_them_is_whole() {
        let names = ('a'..='z').map(|name| format!("{name}'s card was declined"));
        assert_eq!(
            kinds(names.chain(["the gateway timed out".to_owned()])),
            ["26 * card was declined", "1 the gateway timed out"]
        );
    }

    #[test]
    fn errors_with_little_in_common_stay_apart() {
        assert_eq!(kinds((0..30).map(|n| format!("E{n}"))).len(), 30);
        assert_eq!(kinds([String::new(), " ".to_owned()]), ["2 "]);
    }
}
