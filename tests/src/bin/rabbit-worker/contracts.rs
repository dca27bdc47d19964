//! What the fault tests send to the worker.

use nimbus_core::command;

/// The `number`th entry of an account.
#[command(namespace = "Drill")]
pub struct PostEntry {
    #[session_key]
    pub account: u32,
    pub number: u32,
}

/// A file, which may end the process that opens it.
#[command(namespace = "Drill")]
pub struct OpenFile {
    pub number: u32,
    pub fatal: bool,
}
