//! What a broker can and cannot do.

/// Where a transport differs from what [`Transport`](super::Transport) describes. The default
/// differs nowhere. The conformance suite skips what a transport cannot honour, and says why.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Abilities {
    /// The size in bytes up to which an envelope is sure to be taken, if there is a limit.
    pub largest_envelope: Option<usize>,
    /// Whether a command that no queue takes is reported as
    /// [`Unrouted`](super::TransportError::Unrouted).
    pub reports_unrouted: bool,
    /// Whether a queue that is not keyed also takes unacknowledged deliveries back in their order.
    pub returns_unkeyed_in_order: bool,
    /// Whether the bus may drop a queue's receiver and ask for another. A replica that has lost its
    /// store then leaves the queue to the others.
    pub receives_again: bool,
}

impl Default for Abilities {
    fn default() -> Self {
        Self {
            largest_envelope: None,
            reports_unrouted: true,
            returns_unkeyed_in_order: true,
            receives_again: false,
        }
    }
}
