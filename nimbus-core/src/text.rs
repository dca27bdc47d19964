//! Text from files, and text for terminals.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

/// Why a file's bytes are not text.
#[derive(Debug, thiserror::Error)]
#[doc(hidden)]
pub enum DecodeError {
    #[error("it is not UTF-8 or UTF-16 text (line {line} has an invalid byte); save it as UTF-8")]
    Utf8 { line: usize, offset: usize },
    #[error("it is UTF-16 text that is damaged or cut short")]
    Utf16,
}

/// Decodes UTF-8 or UTF-16, with or without a byte order mark.
pub fn decode_text(bytes: &[u8]) -> Result<Cow<'_, str>, DecodeError> {
    // The manual promises UTF-16 without a mark. Every format that is read here starts with an
    // ASCII character, of which UTF-16 makes one zero byte.
    let unmarked = match bytes {
        [1..=0x7F, 0, ..] => UTF_16LE,
        [0, 1..=0x7F, ..] => UTF_16BE,
        _ => UTF_8,
    };
    match unmarked.decode(bytes) {
        (text, _, false) => Ok(text),
        (_, encoding, true) if encoding == UTF_8 => {
            let offset = Encoding::utf8_valid_up_to(bytes);
            let line = bytes[..offset].split(|&byte| byte == b'\n').count();
            Err(DecodeError::Utf8 { line, offset })
        }
        _ => Err(DecodeError::Utf16),
    }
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
