//! Session keys, which every sender and consumer must spell alike.

use std::borrow::Cow;

use crate::wire::guid;
use crate::wire::scan::{Scanner, scalar_text};
use crate::wire::spelling::same_name;

/// The key that the top-level `field` of `body` holds, if that is a string, a number or a boolean.
pub fn session_key(body: &[u8], field: &str) -> Option<String> {
    let mut similar = None;
    for (key, value) in Scanner::new(str::from_utf8(body).ok()?).members() {
        if key == field {
            similar = Some(value);
            break;
        }
        if similar.is_none() && same_name(&key, field) {
            similar = Some(value);
        }
    }
    Some(canonical_key(&scalar_text(similar?)?).into_owned())
}

/// One spelling for a key: a GUID in lower case with hyphens, and anything else as it is.
pub fn canonical_key(key: &str) -> Cow<'_, str> {
    guid::respell(key).map_or(Cow::Borrowed(key), Cow::Owned)
}
