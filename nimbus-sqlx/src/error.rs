//! What can go wrong with the tables.

use std::fmt;

/// Why an [`Outbox`](crate::Outbox) could not be opened or asked.
///
/// `Debug` gives the same text as `Display`, since that is what a failing `main` prints.
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The database could not be reached or read.
    #[error("the outbox's database failed: {0}")]
    Database(#[from] sqlx::Error),
    /// The tables could not be created or brought up to date.
    #[error(
        "cannot create the outbox's tables: {0}. If this user may not create tables, have one who \
         may run the SQL that `nb outbox schema` prints"
    )]
    Migration(#[source] sqlx::Error),
    /// [`open_existing`](crate::Outbox::open_existing) found no tables, or older ones.
    #[error(
        "this database does not have the outbox's tables: check its URL and search path, and \
         create them with `Outbox::open`, or with the SQL that `nb outbox schema` prints"
    )]
    Missing,
    /// A newer Nimbus wrote the tables. Nothing was changed.
    #[error(
        "the outbox's tables have version {found}, and this program knows versions up to \
         {supported}. Nothing was changed; upgrade Nimbus in this program"
    )]
    #[non_exhaustive]
    Newer {
        /// The tables' version.
        found: i64,
        /// The latest version that this program knows.
        supported: i64,
    },
}

impl fmt::Debug for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}
