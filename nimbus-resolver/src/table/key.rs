//! Any text as a key that both databases can store and index: short ASCII, and still readable
//! where the text is ordinary.

use std::fmt::Write;

use nimbus_core::Result;
use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};
use sha2::{Digest, Sha256};

const ESCAPED: &AsciiSet = &CONTROLS.add(b'%');
/// PostgreSQL refuses an index entry of more than about 2,700 bytes.
const MAX_LENGTH: usize = 256;
/// No escaped text starts like this.
const DIGEST_MARK: &str = "%#";

/// The key of a text. Different texts have different keys.
pub(crate) fn key(text: &str) -> String {
    if text.len() <= MAX_LENGTH {
        let escaped = escape(text);
        if escaped.len() <= MAX_LENGTH {
            return escaped;
        }
    }
    format!("{DIGEST_MARK}{}", hex(&Sha256::digest(text)))
}

/// The key of an endpoint's name, which is as short as a queue's and so is never a digest.
pub(crate) fn escape(text: &str) -> String {
    utf8_percent_encode(text, ESCAPED).collect()
}

pub(crate) fn unescape(key: &str) -> Result<String> {
    Ok(percent_decode_str(key).decode_utf8()?.into_owned())
}

/// Whether the key's text must be kept beside it.
pub(crate) fn is_digest(key: &str) -> bool {
    key.starts_with(DIGEST_MARK)
}

/// A short name for a combination of texts.
pub(crate) fn digest(parts: &[&str]) -> String {
    let mut hasher = Sha256::new();
    for part in parts {
        hasher.update((part.len() as u64).to_be_bytes());
        hasher.update(part);
    }
    hex(&hasher.finalize()[..12])
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().fold(String::new(), |mut text, byte| {
        let _ = write!(text, "{byte:02x}");
        text
    })
}
