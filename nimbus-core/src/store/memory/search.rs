//! Whether a record matches a query.

use std::time::SystemTime;

use crate::store::ledger::Entry;
use crate::store::{Query, Status};

/// What a query can ask of a record, however that is kept.
pub(super) struct Searched<'a> {
    pub(super) sequence: u64,
    pub(super) message_id: &'a str,
    pub(super) message_type: &'a str,
    pub(super) session: Option<&'a str>,
    pub(super) conversation_id: Option<&'a str>,
    pub(super) status: Status,
    pub(super) received_at: SystemTime,
}

impl<'a> Searched<'a> {
    pub(super) fn of(entry: &'a Entry) -> Self {
        let arrival = &entry.arrival;
        Self {
            sequence: entry.sequence,
            message_id: &arrival.message_id,
            message_type: &arrival.message_type,
            session: arrival.session.as_deref(),
            conversation_id: arrival.conversation_id.as_deref(),
            status: entry.state.status,
            received_at: arrival.received_at,
        }
    }

    /// By all but the endpoint.
    pub(super) fn matches(&self, query: &Query) -> bool {
        let is = |wanted: &Option<String>, actual: Option<&str>| {
            wanted.is_none() || wanted.as_deref() == actual
        };
        is(&query.message_id, Some(self.message_id))
            && is(&query.message_type, Some(self.message_type))
            && is(&query.session, self.session)
            && is(&query.conversation_id, self.conversation_id)
            && query.status.is_none_or(|status| status == self.status)
            && query.since.is_none_or(|since| self.received_at >= since)
            && query.until.is_none_or(|until| self.received_at < until)
            && query.before.is_none_or(|before| self.sequence < before)
    }
}
