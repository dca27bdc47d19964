//! The usual completed record, kept without allocations of its own.
//!
//! A busy bus drops one old record per message. Freeing half a dozen pieces of memory that have
//! long left the processor's cache would cost more than all else that the store does.

use std::ops::Range;
use std::sync::Arc;
use std::time::SystemTime;

use bytes::{Bytes, BytesMut};
use smallvec::SmallVec;

use super::search::Searched;
use crate::store::ledger::Entry;
use crate::store::{Arrival, Attempt, Status};

/// Records share blocks of this size, each freed with the last of them.
const BLOCK: usize = 64 << 10;
/// A larger record is not worth copying.
const LARGEST: usize = BLOCK / 16;

/// A record that completed at its first attempt, and so can never change again.
pub(super) struct Packed {
    sequence: u64,
    message_type: Arc<str>,
    handlers: SmallVec<[Arc<str>; 1]>,
    received_at: SystemTime,
    started_at: SystemTime,
    finished_at: SystemTime,
    ended_at: SystemTime,
    /// Its texts, then its envelope.
    data: Bytes,
    message_id: Range<u16>,
    session: Option<Range<u16>>,
    conversation_id: Option<Range<u16>>,
    envelope_start: u16,
}

impl Packed {
    /// Copies a record to the end of `block`, if it is of the usual kind.
    pub(super) fn of(entry: &Entry, block: &mut BytesMut) -> Option<Self> {
        let Entry { arrival, state, .. } = entry;
        let [
            attempt @ Attempt {
                number: 1,
                error: None,
                ..
            },
        ] = &state.attempts[..]
        else {
            return None;
        };
        let (session, conversation) = (
            arrival.session.as_deref(),
            arrival.conversation_id.as_deref(),
        );
        let texts = [Some(&*arrival.message_id), session, conversation];
        let size = texts.into_iter().flatten().map(str::len).sum::<usize>() + arrival.bytes.len();
        let is_usual =
            state.status == Status::Completed && state.actions.is_empty() && !state.kept_by_broker;
        if !is_usual || size > LARGEST {
            return None;
        }
        if block.capacity() < size {
            *block = BytesMut::with_capacity(BLOCK);
        }
        let mut write = |bytes: &[u8]| {
            let start = block.len() as u16;
            block.extend_from_slice(bytes);
            start..block.len() as u16
        };
        Some(Self {
            sequence: entry.sequence,
            message_type: Arc::clone(&arrival.message_type),
            handlers: attempt.succeeded.iter().cloned().collect(),
            received_at: arrival.received_at,
            started_at: attempt.started_at,
            finished_at: attempt.finished_at,
            ended_at: state.updated_at,
            message_id: write(arrival.message_id.as_bytes()),
            session: session.map(|key| write(key.as_bytes())),
            conversation_id: conversation.map(|id| write(id.as_bytes())),
            envelope_start: write(&arrival.bytes).start,
            data: block.split().freeze(),
        })
    }

    /// About how much memory it takes, besides itself.
    pub(super) fn footprint(&self) -> usize {
        self.data.len()
    }

    pub(super) fn message_id(&self) -> &str {
        self.text(&self.message_id)
    }

    pub(super) fn searched(&self) -> Searched<'_> {
        Searched {
            sequence: self.sequence,
            message_id: self.message_id(),
            message_type: &self.message_type,
            session: self.session.as_ref().map(|key| self.text(key)),
            conversation_id: self.conversation_id.as_ref().map(|id| self.text(id)),
            status: Status::Completed,
            received_at: self.received_at,
        }
    }

    pub(super) fn unpack(&self) -> Entry {
        let searched = self.searched();
        // A copy, so that a caller who keeps the record does not keep the block.
        let bytes = Bytes::copy_from_slice(&self.data[self.envelope_start.into()..]);
        let arrival = Arrival {
            message_type: Arc::clone(&self.message_type),
            session: searched.session.map(Arc::from),
            conversation_id: searched.conversation_id.map(Arc::from),
            ..Arrival::new(searched.message_id, bytes, self.received_at)
        };
        let mut entry = Entry::new(self.sequence, arrival);
        entry.state.status = Status::Completed;
        entry.state.updated_at = self.ended_at;
        entry.state.attempts = vec![Attempt {
            succeeded: self.handlers.to_vec(),
            ..Attempt::new(1, self.started_at, self.finished_at)
        }];
        entry
    }

    /// Only whole texts were written, so the fallback is never used.
    fn text(&self, range: &Range<u16>) -> &str {
        str::from_utf8(&self.data[range.start.into()..range.end.into()]).unwrap_or_default()
    }
}
