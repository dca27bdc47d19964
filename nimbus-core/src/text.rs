//! Text from files, and text for terminals.

use std::borrow::Cow;

/// Why a file's bytes are not text.
#[derive(Debug, thiserror::Error)]
#[doc(hidden)]
pub enum DecodeError {
    #[error("it is not UTF-8 or UTF-16 text (line {line} has an invalid byte); save it as UTF-8")]
    Utf8 { line: usize },
    #[error("it is UTF-16 text that is damaged or cut short")]
    Utf16,
}

/// Decodes UTF-8 or UTF-16, with or without a byte order mark.
pub fn decode_text(bytes: &[u8]) -> Result<Cow<'_, str>, DecodeError> {
    match bytes {
        [0xFF, 0xFE, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xFE, 0xFF, rest @ ..] => utf16(rest, u16::from_be_bytes),
        // Every format that is read here starts with an ASCII character.
        [1..=0x7F, 0, ..] => utf16(bytes, u16::from_le_bytes),
        [0, 1..=0x7F, ..] => utf16(bytes, u16::from_be_bytes),
        _ => match str::from_utf8(bytes) {
            Ok(text) => Ok(Cow::Borrowed(text.trim_start_matches('\u{FEFF}'))),
            Err(error) => {
                let valid = &bytes[..error.valid_up_to()];
                let line = valid.split(|&byte| byte == b'\n').count();
                Err(DecodeError::Utf8 { line })
            }
        },
    }
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<Cow<'static, str>, DecodeError> {
    let (pairs, []) = bytes.as_chunks() else {
        return Err(DecodeError::Utf16);
    };
    char::decode_utf16(pairs.iter().copied().map(unit))
        .collect::<Result<String, _>>()
        .map(Cow::Owned)
        .map_err(|_| DecodeError::Utf16)
}

/// One line that a terminal shows as it is: line breaks, escape sequences and direction
/// overrides are spelled out.
pub fn printable(text: &str) -> Cow<'_, str> {
    fn acts(character: char) -> bool {
        character.is_control()
            || matches!(character, '\u{2028}'..='\u{202E}' | '\u{2066}'..='\u{2069}')
    }
    if !text.contains(acts) {
        return Cow::Borrowed(text);
    }
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        if acts(character) {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    Cow::Owned(shown)
}
