//! An error that no retry can mend.

use std::error::Error;
use std::fmt;

use crate::BoxError;

/// A handler's error that no retry can mend, so that its message fails at once.
///
/// Making one does nothing: it counts only if the handler returns it, bare or as the cause of
/// another error, `anyhow`'s included. It reads as the error that it wraps.
///
/// ```
/// use nimbus_core::{Permanent, Result};
///
/// fn card(id: Option<u64>) -> Result<u64> {
///     Ok(id.ok_or(Permanent::new("the order names no card"))?)
/// }
///
/// assert_eq!(card(None).unwrap_err().to_string(), "the order names no card");
/// ```
pub struct Permanent(Mark);

/// The source of a [`Permanent`]. `anyhow` hides the type of the error that it boxes, but not
/// those of its sources.
#[derive(Debug)]
pub(crate) struct Mark(BoxError);

impl Permanent {
    /// Wraps an error or a message.
    pub fn new(error: impl Into<BoxError>) -> Self {
        Self(Mark(error.into()))
    }
}

impl fmt::Display for Permanent {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.0.fmt(formatter)
    }
}

impl fmt::Debug for Permanent {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("Permanent").field(&self.0.0).finish()
    }
}

impl Error for Permanent {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        Some(&self.0)
    }
}

impl fmt::Display for Mark {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("no retry can mend this")
    }
}

impl Error for Mark {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        self.0.source()
    }
}
