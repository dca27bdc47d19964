//! What the fault tests send to the worker's transactional handlers.

use nimbus_core::{command, event};

/// The `number`th entry of an account.
#[command(namespace = "Drill")]
pub struct BookEntry {
    #[session_key]
    pub account: u32,
    pub number: u32,
    /// How long its transaction stays open after the insert.
    pub sleeps_millis: u32,
}

/// The follow-up of an entry.
#[event(namespace = "Drill")]
pub struct EntryBooked {
    #[session_key]
    pub account: u32,
    pub number: u32,
}
