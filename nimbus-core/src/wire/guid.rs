//! The spellings of a GUID.

const HYPHENS: [usize; 4] = [8, 13, 18, 23];

/// Reads a GUID in either case, with or without hyphens, braces, parentheses or `urn:uuid:`.
pub(crate) fn parse(text: &str) -> Option<u128> {
    let digits = match text.as_bytes() {
        [b'{', inner @ .., b'}'] | [b'(', inner @ .., b')'] => inner,
        bytes => bytes.strip_prefix(b"urn:uuid:").unwrap_or(bytes),
    };
    let hyphens: &[usize] = match digits.len() {
        32 => &[],
        36 => &HYPHENS,
        _ => return None,
    };
    (digits.iter().enumerate()).try_fold(0, |value: u128, (index, &byte)| {
        if hyphens.contains(&index) {
            (byte == b'-').then_some(value)
        } else {
            Some(value << 4 | u128::from(char::from(byte).to_digit(16)?))
        }
    })
}

/// The lower-case, hyphenated spelling, which is the only one that every peer reads.
pub(crate) fn spell(value: u128) -> [u8; 36] {
    const STARTS: [usize; 16] = [0, 2, 4, 6, 9, 11, 14, 16, 19, 21, 24, 26, 28, 30, 32, 34];
    const HEX: &[u8; 16] = b"0123456789abcdef";
    let mut text = [b'-'; 36];
    for (start, byte) in STARTS.into_iter().zip(value.to_be_bytes()) {
        text[start] = HEX[usize::from(byte >> 4)];
        text[start + 1] = HEX[usize::from(byte & 15)];
    }
    text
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

/// The lower-case, hyphenated spelling of `text`, if it is a GUID.
pub fn as_guid(text: &str) -> Option<String> {
    Some(spell(parse(text)?).into_iter().map(char::from).collect())
}
