//! Takes up the messages that were admitted without custody, and that no queue will deliver again.

use std::collections::VecDeque;

use crate::Envelope;
use crate::bus::hosted::Hosted;
use crate::store::{Query, Record, Status, StoreError, Summary};
use crate::transport::{Delivery, Properties, Receipt};

/// The endpoint's orphans as deliveries, oldest first: all that a queue in memory had, and those
/// that have expired, which a broker drops.
pub(super) async fn recover(hosted: &Hosted) -> Result<VecDeque<Delivery>, StoreError> {
    let (shared, mut orphans) = (&hosted.shared, VecDeque::new());
    let is_live = |summary: &Summary| !summary.in_custody;
    let is_forgotten = |record: &Record| {
        shared.policy.queue_is_volatile
            || Envelope::from_bytes(record.bytes.clone(), &shared.limits)
                .is_ok_and(|it| it.expiration_time().is_some_and(|end| end <= shared.now()))
    };
    let mut query = Query {
        endpoint: Some(hosted.name.to_string()),
        status: Some(Status::Pending),
        limit: Some(1000),
        ..Query::default()
    };
    loop {
        let page = shared.store.find(&query).await?;
        let Some(oldest) = page.last() else {
            return Ok(orphans);
        };
        query.before = Some(oldest.sequence);
        for summary in page.into_iter().filter(is_live) {
            let record = shared.store.record(&hosted.name, &summary.message_id);
            if let Some(record) = record.await?.filter(is_forgotten) {
                let message_id = Some(summary.message_id.into());
                let properties = Properties {
                    message_id,
                    ..Properties::default()
                };
                orphans.push_front(Delivery::new(record.bytes, properties, Box::new(FromStore)));
            }
        }
    }
}

#[derive(Debug)]
struct FromStore;

impl Receipt for FromStore {
    fn acknowledge(self: Box<Self>) {}

    fn is_stale(&self) -> bool {
        false
    }
}
