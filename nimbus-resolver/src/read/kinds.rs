//! The different errors among some records, so that nobody acts on one that they did not see.
//!
//! A failure group masks every number, and so takes `HTTP 402` and `HTTP 503` for one error. Here a
//! word is masked only where it takes many values, as an id or a name does.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};

use nimbus_core::store::Status;

use crate::table::key::digest;

/// A word with this many values tells errors apart, however few records have each.
const FEW_VALUES: usize = 10;
/// So does one with up to this many, if they repeat as codes do.
const MOST_CODES: usize = 40;
const RECORDS_PER_CODE: usize = 3;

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

/// A record's position, and the words of its error, each with the character that ends it.
type Worded<'a> = (usize, Vec<&'a str>);

/// The kinds, the largest first, each with the positions of its records.
pub(super) fn sort<'a>(
    records: impl Iterator<Item = (Status, &'a str)>,
) -> Vec<(ErrorKind, Vec<usize>)> {
    let mut by_shape = BTreeMap::<_, Vec<Worded>>::new();
    for (position, (status, error)) in records.enumerate() {
        let words = Vec::from_iter(error.trim().split_inclusive(ends_word));
        (by_shape.entry((status, words.len())).or_default()).push((position, words));
    }
    let mut unsorted = Vec::from_iter(
        by_shape
            .into_iter()
            .rev()
            .map(|((status, _), all)| (status, all)),
    );
    let mut kinds = Vec::new();
    while let Some((status, records)) = unsorted.pop() {
        let telling = telling_places(&records);
        if telling.is_empty() {
            kinds.push(describe(status, &records));
            continue;
        }
        // Each part is looked at again: where one error has an id, another may have its code.
        let mut parts = BTreeMap::<_, Vec<_>>::new();
        for record in records {
            let key = Vec::from_iter(telling.iter().map(|&place| record.1[place]));
            parts.entry(key).or_default().push(record);
        }
        unsorted.extend(parts.into_values().rev().map(|part| (status, part)));
    }
    kinds.sort_by_key(|(kind, _)| Reverse(kind.count));
    kinds
}

fn ends_word(character: char) -> bool {
    !character.is_alphanumeric() && !"-_.@'".contains(character)
}

/// The places of the words by which these records are of different kinds; none if they are of one.
fn telling_places(records: &[Worded]) -> Vec<usize> {
    let most = (records.len() / RECORDS_PER_CODE).clamp(FEW_VALUES, MOST_CODES);
    let (mut few, mut many, mut shared) = (Vec::new(), Vec::new(), 0);
    for (place, first) in records[0].1.iter().enumerate() {
        let mut values = HashSet::new();
        let has_many = records
            .iter()
            .any(|(_, words)| values.insert(words[place]) && values.len() > most);
        match values.len() {
            _ if has_many => many.push(place),
            1 => shared += usize::from(first.contains(char::is_alphanumeric)),
            _ => few.push(place),
        }
    }
    // Errors that differ in most of their words are different errors.
    if few.is_empty() && many.len() > shared {
        many
    } else {
        few
    }
}

fn describe(status: Status, records: &[Worded]) -> (ErrorKind, Vec<usize>) {
    let mut error = String::new();
    for (place, &word) in records[0].1.iter().enumerate() {
        if records.iter().all(|(_, words)| words[place] == word) {
            error += word;
        } else {
            error.extend(
                ['*']
                    .into_iter()
                    .chain(word.chars().last().filter(|&c| ends_word(c))),
            );
        }
    }
    let kind = ErrorKind {
        id: digest(&[status.as_str(), &error]),
        status,
        error,
        count: records.len() as u64,
    };
    (kind, records.iter().map(|record| record.0).collect())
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
                "25 order *: HTTP 402",
                "15 order *: HTTP 503",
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
    fn a_code_is_seen_wherever_it_hides() {
        let json = |n| format!(r#"said {{"code":{},"id":"A-{n}"}}"#, 402 + n % 2);
        let expected = [402, 403].map(|code| format!(r#"20 said {{"code":{code},"id":"*"}}"#));
        assert_eq!(kinds((0..40).map(json)), expected);

        let orders = (0..40).map(|n| format!("order A-{n} was declined"));
        let codes = [402, 503].map(|code| format!("HTTP {code} from upstream"));
        assert_eq!(kinds(orders.chain(codes)).len(), 3);

        let many = (0..300).map(|n| format!("order A-{n}: HTTP {}", 400 + n % 15));
        assert_eq!(kinds(many).len(), 15);
    }

    #[test]
    fn errors_with_little_in_common_stay_apart() {
        assert_eq!(kinds((0..30).map(|n| format!("E{n}"))).len(), 30);
        assert_eq!(kinds([String::new(), " ".to_owned()]), ["2 "]);
    }
}
