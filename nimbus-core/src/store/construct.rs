//! Constructors and defaults for our other crates, which cannot write these structs out.

use std::sync::Arc;
use std::time::SystemTime;

use bytes::Bytes;

use super::{Arrival, Claim, Outcome, Query, Status};

impl Arrival {
    /// An arrival with no type, session or conversation.
    #[doc(hidden)]
    pub fn new(message_id: impl Into<Arc<str>>, bytes: impl Into<Bytes>, at: SystemTime) -> Self {
        Self {
            message_id: message_id.into(),
            message_type: Arc::default(),
            session: None,
            ordered: false,
            conversation_id: None,
            bytes: bytes.into(),
            received_at: at,
        }
    }
}

impl Outcome {
    /// An outcome with no reason or attempt, which blocks nothing.
    #[doc(hidden)]
    pub fn new(message_id: impl Into<Arc<str>>, status: Status, at: SystemTime) -> Self {
        Self {
            message_id: message_id.into(),
            status,
            reason: None,
            attempt: None,
            blocks: false,
            kept_by_broker: false,
            at,
        }
    }
}

impl Claim {
    /// A claim by a caller that holds nothing.
    #[doc(hidden)]
    pub fn new(limit: usize, now: SystemTime, lease_until: SystemTime) -> Self {
        Self {
            holding: Vec::new(),
            limit,
            now,
            lease_until,
        }
    }
}

impl Query {
    /// Its [`limit`](Self::limit), or the default.
    #[doc(hidden)]
    pub fn page_size(&self) -> usize {
        self.limit.unwrap_or(100)
    }
}
