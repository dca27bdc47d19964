//! How much of a queue the bus takes at a time.

/// What the bus tells a transport about its reading of one queue.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Intake {
    /// The most deliveries that may be unacknowledged.
    pub prefetch: u16,
    /// About how many bytes their bodies may have together. A larger message goes alone.
    pub bytes: usize,
    /// Whether a durable store keeps every delivery before it runs. Such a store counts
    /// interrupted runs itself, and a receipt that turns stale stops no handler.
    pub store_has_custody: bool,
}

impl Intake {
    /// Up to `prefetch` deliveries and 64 MiB, with no store.
    pub const fn new(prefetch: u16) -> Self {
        Self {
            prefetch,
            bytes: 64 << 20,
            store_has_custody: false,
        }
    }
}
