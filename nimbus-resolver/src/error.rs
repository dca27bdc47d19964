//! Why a store could not be opened.

use std::fmt;

use nimbus_core::BoxError;

/// Why a store could not be opened. No text holds a password.
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum ConnectError {
    /// The URL is not one that this build can use.
    #[error("the store's URL {0}")]
    Url(String),
    /// The database could not be reached, read or set up.
    #[error("cannot open the store at {location}: {cause}")]
    #[non_exhaustive]
    Database {
        /// The URL without its password.
        location: String,
        /// What the database or the system said.
        cause: BoxError,
    },
    /// [`open`](crate::open) found no store.
    #[error(
        "there is no store at {location}: check the URL, or start a service with it, \
         which creates the store"
    )]
    #[non_exhaustive]
    Missing {
        /// The URL without its password.
        location: String,
    },
    /// Another application's tables are where the store's would go. Nothing was changed.
    #[error(
        "{location} is not a Nimbus store: it holds other tables, such as {table:?}. \
         Nothing was changed; give the store a database of its own"
    )]
    #[non_exhaustive]
    Foreign {
        /// The URL without its password.
        location: String,
        /// One of those tables.
        table: String,
    },
    /// A newer Nimbus wrote the store. Nothing was changed.
    #[error(
        "the store at {location} has schema version {found}, and this program knows versions up \
         to {supported}. Nothing was changed; upgrade Nimbus in this program"
    )]
    #[non_exhaustive]
    Newer {
        /// The URL without its password.
        location: String,
        /// The store's version.
        found: i64,
        /// The latest version that this program knows.
        supported: i64,
    },
}

/// As `Display`, since this is what a failing `main` prints.
impl fmt::Debug for ConnectError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}
