//! How much of a system is in sight.

use std::collections::BTreeSet;

use crate::catalog::Catalog;

/// How much of what was locked a catalog can be expected to hold. A locked message that it lacks
/// has been removed only if it would have been there.
#[derive(Clone, Copy, Debug)]
pub enum View<'a> {
    /// All of it.
    Whole,
    /// All that these packages declare.
    Packages(&'a BTreeSet<String>),
    /// Any part.
    Part,
}

impl View<'_> {
    /// The packages that declare anything in a catalog.
    pub fn packages_of(catalog: &Catalog) -> BTreeSet<String> {
        let locations = (catalog.messages.iter().map(|entry| &entry.location))
            .chain(catalog.endpoints.iter().map(|entry| &entry.location))
            .chain(catalog.consumers.iter().map(|entry| &entry.location));
        locations.map(|location| location.package.clone()).collect()
    }

    pub(super) fn covers(self, package: &str) -> bool {
        match self {
            Self::Whole => true,
            Self::Packages(packages) => packages.contains(package),
            Self::Part => false,
        }
    }
}
