//! Takes a message out of a quorum queue that is about to drop it.
//!
//! Such a queue counts every delivery, also of a message that only waited in the prefetch of a
//! process that died. One without dead-lettering drops the message at its delivery limit.

use lapin::message::Delivery;
use nimbus_core::transport::{Destination, Outgoing};

use crate::link::Shared;
use crate::properties;
use crate::provision::DEFAULT_DELIVERY_LIMIT;
use crate::publish::Publisher;

/// So many deliveries are left for a rescue that is itself cut short.
const MARGIN: u32 = 3;

/// Says whether a copy is safe elsewhere, so that this delivery is only to be acknowledged.
///
/// The copy goes to the end of the queue, with a new count. In a keyed queue it would then run out
/// of order, so there it is set aside, as dead-lettering would do.
pub(super) async fn rescue(
    (shared, publisher): (&Shared, &Publisher),
    (queue, keyed): (&str, bool),
    received: &Delivery,
) -> bool {
    let deliveries = properties::delivery_count(&received.properties);
    let Some(deliveries @ 1..) = deliveries.filter(|_| received.redelivered) else {
        return false;
    };
    // A user who may not compare the queue cannot know its limit.
    let limit = (shared.standing().delivery_limits.get(queue).copied())
        .unwrap_or(Some(DEFAULT_DELIVERY_LIMIT));
    // A blocked broker recovers only if its queues are emptied, so this must not wait for it.
    if limit.is_none_or(|limit| deliveries < limit.saturating_sub(MARGIN)) || shared.is_blocked() {
        return false;
    }
    let error_queue = Destination::Error(queue.into());
    let mut copy = Outgoing::new(error_queue, received.data.clone().into());
    copy.properties = properties::read(&received.properties);
    let (copied, place) = match keyed || copy.properties.defect.is_some() {
        true => (publisher.send(copy).await, "its `_error` queue"),
        false => (publisher.requeue(queue, copy).await, "its end"),
    };
    match &copied {
        Ok(()) => tracing::warn!(
            queue,
            deliveries,
            "a message near the queue's delivery limit was moved to {place}"
        ),
        Err(error) => tracing::error!(
            queue,
            deliveries,
            %error,
            "a message near the queue's delivery limit could not be moved, and may be dropped"
        ),
    }
    copied.is_ok()
}
