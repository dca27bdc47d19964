//! The lock as a file.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Lock;
use super::layout::Layout;
use crate::evolution::contract::Contract;
use crate::text::{DecodeError, decode_text};

const FORMAT: &str = "nimbus-lock";
const VERSION: u64 = 1;
const ABOUT: &str =
    "The accepted message contracts. Commit this file, and update it with `nb lock`.";

/// Why bytes could not be read as a lock.
#[derive(Debug, thiserror::Error)]
pub enum LockError {
    /// The bytes are not text.
    #[error(transparent)]
    Encoding(#[from] DecodeError),
    /// There is nothing but white space.
    #[error("it is empty; restore it from version control, or delete it and run `nb lock`")]
    Empty,
    /// The JSON ends early.
    #[error("it is cut short at line {0}; restore it from version control")]
    Truncated(usize),
    /// A merge was left half done.
    #[error(
        "it has a merge conflict at line {0}; keep either side's version of the file, then run `nb lock`"
    )]
    Conflict(usize),
    /// The text is not JSON.
    #[error("it is not valid JSON: {0}")]
    Syntax(String),
    /// The JSON is some other document.
    #[error("it is not a Nimbus lock (it lacks \"format\": \"{FORMAT}\"); `nb lock` writes one")]
    Foreign,
    /// A later release of Nimbus wrote it.
    #[error("it has format version {0}, and this release reads up to {VERSION}; upgrade Nimbus")]
    Newer(u64),
    /// It says that it is a lock, but a part is missing or has the wrong type.
    #[error("it is a damaged lock: {0}; restore it from version control")]
    Damaged(String),
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct File<'a> {
    #[serde(skip_deserializing)]
    format: &'a str,
    version: u64,
    #[serde(skip_deserializing)]
    about: &'a str,
    messages: Cow<'a, [Contract]>,
    #[serde(default, skip_serializing_if = "<[_]>::is_empty")]
    removed_messages: Cow<'a, [Contract]>,
}

impl Lock {
    /// The file's text. It depends only on the contracts and on their history.
    pub fn to_text(&self) -> String {
        let file = File {
            format: FORMAT,
            version: VERSION,
            about: ABOUT,
            messages: Cow::Borrowed(&self.messages),
            removed_messages: Cow::Borrowed(&self.removed_messages),
        };
        let mut bytes = Vec::new();
        file.serialize(&mut serde_json::Serializer::with_formatter(
            &mut bytes,
            Layout::default(),
        ))
        .expect("a lock has only string keys, and writing to memory does not fail");
        String::from_utf8_lossy(&bytes).into_owned() + "\n"
    }

    /// Reads a file's bytes, as UTF-8 or UTF-16.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, LockError> {
        let text = decode_text(bytes)?;
        if text.trim().is_empty() {
            return Err(LockError::Empty);
        }
        let json: Value = serde_json::from_str(&text).map_err(|error| {
            match text.lines().position(|line| line.starts_with("<<<<<<<")) {
                Some(index) => LockError::Conflict(index + 1),
                None if error.is_eof() => LockError::Truncated(error.line()),
                None => LockError::Syntax(error.to_string()),
            }
        })?;
        if json["format"] != FORMAT {
            return Err(LockError::Foreign);
        }
        match json["version"].as_u64() {
            Some(VERSION) => {}
            Some(found) if found > VERSION => return Err(LockError::Newer(found)),
            _ => {
                return Err(LockError::Damaged(format!(
                    "\"version\" is {}, not {VERSION}",
                    json["version"]
                )));
            }
        }
        let file: File<'_> =
            serde_json::from_str(&text).map_err(|error| LockError::Damaged(error.to_string()))?;
        Ok(Self {
            messages: file.messages.into_owned(),
            removed_messages: file.removed_messages.into_owned(),
        })
    }
}
