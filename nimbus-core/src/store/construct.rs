//! Constructors and defaults for our other crates, which cannot write these structs out.

use std::sync::Arc;
use std::time::SystemTime;

use bytes::Bytes;

use super::{Arrival, Claim, Outcome, Owner, Query, Status, Wait};
use crate::transport::Properties;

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
            properties: Properties::default(),
            is_request: false,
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
            renews: true,
            lanes: usize::MAX,
            bytes: usize::MAX,
        }
    }
}

impl Owner {
    /// A replica whose new leases end at that time.
    #[doc(hidden)]
    pub fn new(replica: impl Into<Arc<str>>, lease_until: SystemTime) -> Self {
        Self {
            replica: replica.into(),
            lease_until,
        }
    }
}

impl Wait {
    /// A wait with no attempt, notes or handoff.
    #[doc(hidden)]
    pub fn new(message_id: impl Into<Arc<str>>, until: SystemTime) -> Self {
        Self {
            message_id: message_id.into(),
            until,
            attempt: None,
            notes: None,
            handoff: None,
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
