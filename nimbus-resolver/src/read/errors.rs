//! Choosing records by their error.

/// What a record's error must be like. The `Store` trait knows nothing of it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ErrorFilter {
    /// The id of a [`FailureGroup`](super::overview::FailureGroup).
    pub group: Option<String>,
    /// A part of the error, in any letter case and spacing, with `*` for any text. Unless the
    /// query names a status, only failures match.
    pub text: Option<String>,
}

impl ErrorFilter {
    /// The members of one group.
    pub fn group(id: &str) -> Self {
        Self {
            group: Some(id.to_owned()),
            text: None,
        }
    }
}

/// An [`ErrorFilter::text`], ready to compare.
pub(super) struct Phrase(String);

impl Phrase {
    pub(super) fn new(text: &str) -> Self {
        Self(folded(text))
    }

    pub(super) fn is_in(&self, error: &str) -> bool {
        let error = folded(error);
        let after = |rest, part| str::split_once(rest, part).map(|(_, after)| after);
        self.0.split('*').try_fold(&*error, after).is_some()
    }

    /// Its longest runs that JSON and both databases spell as they are, for SQL to rule out most
    /// records with.
    pub(super) fn clues(&self) -> Vec<&str> {
        let runs = self.0.split(|c: char| !c.is_ascii_alphanumeric());
        let mut runs = Vec::from_iter(runs.filter(|run| !run.is_empty()));
        runs.sort_by_key(|run| std::cmp::Reverse(run.len()));
        runs.truncate(4);
        runs
    }
}

fn folded(text: &str) -> String {
    let spaced = Vec::from_iter(text.split_whitespace()).join(" ");
    spaced.chars().flat_map(char::to_lowercase).collect()
}

#[cfg(test)]
mod tests {
    use super::Phrase;

    #[test]
    fn a_phrase_is_found_in_any_case_and_spacing() {
        let error = "Zoë's card was\n  declined: HTTP 402 for order 503";
        for text in ["ZOË", " was declined ", "card * http 402", "*"] {
            assert!(Phrase::new(text).is_in(error), "{text}");
        }
        for text in ["HTTP 503", "declined * card", "c_rd", "%"] {
            assert!(!Phrase::new(text).is_in(error), "{text}");
        }
    }
}
