//! What a sender can say about one message.

use std::time::Duration;

use serde_json::Value;

use super::clock;
use crate::envelope::Headers;

/// Envelope values for one message, in place of the defaults.
///
/// ```
/// use std::time::Duration;
/// use nimbus_core::SendOptions;
///
/// let options = SendOptions::new()
///     .correlation_id("0b2589e6-842d-46cd-96c6-e3e5668a69cb")
///     .header("tenant", "acme")
///     .time_to_live(Duration::from_secs(90));
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct SendOptions {
    pub(crate) message_id: Option<String>,
    pub(crate) correlation_id: Option<String>,
    pub(crate) session_key: Option<String>,
    pub(crate) time_to_live: Option<Duration>,
    pub(crate) headers: Headers,
}

impl SendOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// The message's id. An endpoint handles one id once, so a send can be repeated safely.
    ///
    /// It must be a GUID, since MassTransit fails on any other id.
    pub fn message_id(mut self, guid: impl ToString) -> Self {
        self.message_id = Some(guid.to_string());
        self
    }

    /// The correlation id, a GUID. By default it is the body's `correlationId`, `eventId` or
    /// `commandId`, where that is a GUID.
    pub fn correlation_id(mut self, guid: impl ToString) -> Self {
        self.correlation_id = Some(guid.to_string());
        self
    }

    /// The session key, in place of the `#[session_key]` field.
    pub fn session_key(mut self, key: impl ToString) -> Self {
        self.session_key = Some(key.to_string());
        self
    }

    /// How long the message is of use. After that it is set aside instead of handled.
    /// For a request this is the timeout.
    pub fn time_to_live(mut self, duration: Duration) -> Self {
        self.time_to_live = Some(clock::bounded(duration));
        self
    }

    /// A header. It also flows to whatever the message's handlers send, unless its name starts
    /// with `MT-`. The header `traceparent` sets the trace context.
    pub fn header(mut self, name: impl Into<String>, value: impl Into<Value>) -> Self {
        self.headers.insert(name.into(), value.into());
        self
    }
}
