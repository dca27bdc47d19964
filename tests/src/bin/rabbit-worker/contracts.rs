//! What the fault tests send to the worker.

use nimbus_core::{command, event, payload};

/// The `number`th entry of an account.
#[command(namespace = "Drill")]
pub struct PostEntry {
    #[session_key]
    pub account: u32,
    pub number: u32,
    pub script: Script,
}

/// The follow-up of an entry.
#[event(namespace = "Drill")]
pub struct EntryPosted {
    #[session_key]
    pub account: u32,
    pub number: u32,
}

/// An entry whose sender waits for the answer.
#[command(namespace = "Drill", reply = Balance)]
pub struct AskBalance {
    #[session_key]
    pub account: u32,
    pub script: Script,
}

#[payload(namespace = "Drill")]
pub struct Balance {
    pub account: u32,
}

/// Work without a key.
#[command(namespace = "Drill")]
pub struct OpenFile {
    pub number: u32,
    pub script: Script,
}

/// What the handler does, in this order.
#[payload]
#[derive(Clone, Default)]
pub struct Script {
    /// It fails while this gate is shut.
    pub fails_until: Option<String>,
    /// It waits while this gate is shut, also once it is cancelled.
    pub waits_for: Option<String>,
    pub sleeps_millis: u32,
    /// It ends the process.
    pub fatal: bool,
    /// Only makes the message larger.
    pub padding: Option<String>,
}
