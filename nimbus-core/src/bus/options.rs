//! What a sender can say about one message.

use std::time::{Duration, SystemTime};

use serde_json::Value;

use super::clock;
use crate::envelope::{Headers, TRACE_HEADERS};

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
    pub(crate) conversation_id: Option<String>,
    pub(crate) schedule: Option<Schedule>,
    pub(crate) session_key: Option<String>,
    pub(crate) time_to_live: Option<Duration>,
    pub(crate) headers: Headers,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Schedule {
    After(Duration),
    At(SystemTime),
}

impl SendOptions {
    /// What tells two sends of one body apart, and is the same in a second run of their handler.
    pub(crate) fn steady_part(&self) -> String {
        let headers = (self.headers.iter()).filter(|(name, _)| !is_trace_header(name));
        let mut parts = Vec::from_iter(headers.map(|(name, value)| format!("{name:?}{value}")));
        parts.sort_unstable();
        if let Some(Schedule::After(delay)) = self.schedule {
            parts.push(delay.as_nanos().to_string());
        }
        parts.join("\n")
    }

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

    /// The conversation id, a GUID. By default it is that of the message being handled, or else
    /// this message's own id.
    pub fn conversation_id(mut self, guid: impl ToString) -> Self {
        self.conversation_id = Some(guid.to_string());
        self
    }

    /// Sends the message this long from now, and no earlier. The bus's store keeps it until then,
    /// so on a broker that must be a durable one. More than a century is an error at `send`.
    ///
    /// With a [`message_id`](Self::message_id) it can be
    /// [cancelled](crate::Bus::cancel_scheduled).
    pub fn delay(mut self, delay: Duration) -> Self {
        self.schedule = Some(Schedule::After(delay));
        self
    }

    /// Like [`delay`](Self::delay), until a time. A time that is past sends the message now.
    pub fn deliver_at(mut self, time: impl Into<SystemTime>) -> Self {
        self.schedule = Some(Schedule::At(time.into()));
        self
    }

    /// The session key, in place of the `#[session_key]` field.
    pub fn session_key(mut self, key: impl ToString) -> Self {
        self.session_key = Some(key.to_string());
        self
    }

    /// How long the message is of use. After that it is set aside instead of handled.
    /// For a request this is the timeout; for a scheduled message it counts from when that is due.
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

pub(super) fn is_trace_header(name: &str) -> bool {
    TRACE_HEADERS
        .iter()
        .any(|header| name.eq_ignore_ascii_case(header))
}
