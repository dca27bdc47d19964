//! When two spellings are one name.

pub(crate) use crate::schema::same_name;

/// A field's or a variant's name, with the others that it answers to.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Name {
    pub(crate) own: &'static str,
    pub(crate) aliases: &'static [&'static str],
}

impl Name {
    pub(crate) fn plain(own: &'static str) -> Self {
        Self { own, aliases: &[] }
    }

    #[inline]
    pub(crate) fn is(&self, text: &str) -> bool {
        self.own == text || self.aliases.contains(&text)
    }

    fn resembles(&self, text: &str) -> bool {
        same_name(self.own, text) || self.aliases.iter().any(|alias| same_name(alias, text))
    }
}

/// What [`find`] makes of a spelling. The numbers are positions among the names.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Found {
    Exact(usize),
    Respelled(usize),
    Ambiguous(usize, usize),
    Unknown,
}

impl Found {
    pub(crate) fn position(self) -> Option<usize> {
        match self {
            Self::Exact(position) | Self::Respelled(position) => Some(position),
            Self::Ambiguous(..) | Self::Unknown => None,
        }
    }
}

/// Looks `text` up. An exact spelling wins, so that names such as `id` and `ID` can coexist.
#[inline]
pub(crate) fn find(names: impl Iterator<Item = Name> + Clone, text: &str) -> Found {
    if let Some(position) = names.clone().position(|name| name.is(text)) {
        return Found::Exact(position);
    }
    let mut similar = names.enumerate().filter(|(_, name)| name.resembles(text));
    match (similar.next(), similar.next()) {
        (None, _) => Found::Unknown,
        (Some((only, _)), None) => Found::Respelled(only),
        (Some((one, _)), Some((other, _))) => Found::Ambiguous(one, other),
    }
}

/// The reason to give when an object has the same key twice.
pub(crate) fn repeated(first: &str, second: &str) -> String {
    if first == second {
        format!("the key `{first}` appears twice")
    } else {
        format!("`{first}` and `{second}` are two spellings of one key; send only one")
    }
}
