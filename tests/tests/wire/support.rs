use std::fmt::Debug;
use std::path::PathBuf;

use nimbus_core::__private::schemars::JsonSchema;
use nimbus_core::__tooling::envelope::encode_body;
use nimbus_core::__tooling::schema_of;
use nimbus_core::{Envelope, Limits, ReadError, WriteError};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

pub trait Body: Serialize + DeserializeOwned + JsonSchema + Debug + PartialEq + 'static {}
impl<T: Serialize + DeserializeOwned + JsonSchema + Debug + PartialEq + 'static> Body for T {}

pub fn captured(path: &str) -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR"))
        .join("wire")
        .join(path)
}

pub fn load(path: &str) -> Value {
    serde_json::from_slice(&std::fs::read(captured(path)).unwrap()).unwrap()
}

pub fn json(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}

pub fn open(envelope: &str) -> Result<Envelope, ReadError> {
    Envelope::from_slice(envelope.as_bytes())
}

pub fn try_read<T: Body>(body: &str) -> Result<T, ReadError> {
    open(&format!(r#"{{"message":{body}}}"#))?.message()
}

#[track_caller]
pub fn read<T: Body>(body: &str) -> T {
    try_read(body).unwrap()
}

/// Asserts where reading fails, and that the reason contains `words`.
#[track_caller]
pub fn assert_unreadable<T: Body>(body: &str, at: &str, words: &str) {
    match try_read::<T>(body) {
        Err(ReadError::Field { path, reason, .. }) if path == at && reason.contains(words) => {}
        other => panic!("expected {words:?} at {at}, got {other:?}"),
    }
}

pub fn try_write<T: Body>(value: &T) -> Result<String, WriteError> {
    encode_body(value, &Limits::default()).map(|bytes| String::from_utf8(bytes).unwrap())
}

/// Writes a value, and has an independent validator check the result against its schema.
#[track_caller]
pub fn write<T: Body>(value: &T) -> String {
    let text = try_write(value).unwrap();
    if let Err(error) = validate(schema_of::<T>().written, &text) {
        panic!("{text} does not fit its own schema: {error}");
    }
    text
}

#[track_caller]
pub fn assert_unwritable<T: Body>(value: &T, at: &str, words: &str) {
    match try_write(value) {
        Err(WriteError::Field { path, reason, .. }) if path == at && reason.contains(words) => {}
        other => panic!("expected {words:?} at {at}, got {other:?}"),
    }
}

/// Asserts that `value` is written as `text`, fits both of its schemas, and is read back.
#[track_caller]
pub fn assert_travels_as<T: Body>(value: T, text: &str) {
    assert_eq!(write(&value), text);
    validate(schema_of::<T>().read, text).unwrap();
    assert_eq!(read::<T>(text), value);
}

pub fn validate(schema: Value, text: &str) -> Result<(), String> {
    let (mut compiler, mut schemas) = (boon::Compiler::new(), boon::Schemas::new());
    compiler.enable_format_assertions();
    compiler.enable_content_assertions();
    compiler
        .add_resource("file:///schema.json", schema)
        .unwrap();
    let index = compiler
        .compile("file:///schema.json", &mut schemas)
        .unwrap();
    schemas
        .validate(&json(text), index)
        .map_err(|error| format!("{error:#}"))
}
