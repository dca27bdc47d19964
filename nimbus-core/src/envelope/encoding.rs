//! From bytes to text.

use std::borrow::Cow;

use crate::ReadError;
use crate::text::{DecodeError, decode_text};

/// The text of an envelope or a body. It is borrowed only if it is all of `bytes`.
pub(super) fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, ReadError> {
    let reason = match decode_text(bytes) {
        Ok(text) if text.len() == bytes.len() => return Ok(text),
        Ok(text) => return Ok(Cow::Owned(text.into_owned())),
        Err(DecodeError::Utf8 { offset, .. }) => format!("the text is not UTF-8 at byte {offset}"),
        Err(DecodeError::Utf16) => "the text starts as UTF-16, but is not valid UTF-16".to_owned(),
    };
    Err(ReadError::NotJson { reason })
}
