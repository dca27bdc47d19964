//! The spellings of a GUID.

use uuid::Uuid;

/// Reads a GUID in either case, with or without hyphens, braces, parentheses or `urn:uuid:`.
pub(crate) fn parse(text: &str) -> Option<Uuid> {
    let digits = match text.as_bytes() {
        [b'{', inner @ .., b'}'] | [b'(', inner @ .., b')'] => inner,
        bytes => bytes.strip_prefix(b"urn:uuid:").unwrap_or(bytes),
    };
    let is_bare = matches!(digits.len(), 32 | 36);
    Uuid::try_parse_ascii(digits).ok().filter(|_| is_bare)
}

/// The usual spelling of a GUID that is spelled otherwise.
#[inline]
pub(crate) fn respell(text: &str) -> Option<String> {
    let has_capitals = || (text.bytes()).fold(false, |any, byte| any | byte.is_ascii_uppercase());
    if text.len() < 32 || (text.len() == 36 && !has_capitals()) {
        return None;
    }
    as_guid(text)
}

/// The lower-case, hyphenated spelling of `text`, if it is a GUID. Every peer reads that one.
pub fn as_guid(text: &str) -> Option<String> {
    parse(text).as_ref().map(Uuid::to_string)
}
