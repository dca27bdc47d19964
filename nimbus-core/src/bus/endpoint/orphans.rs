//! Takes up the messages that a durable store had from a transport that has since forgotten them.

use std::collections::VecDeque;

use super::Hosted;
use crate::store::{Query, Status, StoreError};
use crate::transport::{Delivery, Properties, Receipt};

/// The endpoint's `Pending` records as deliveries, oldest first, if no broker will redeliver them.
pub(super) async fn recover(hosted: &Hosted) -> Result<VecDeque<Delivery>, StoreError> {
    let (shared, mut orphans) = (&hosted.shared, VecDeque::new());
    if shared.transport.is_durable() {
        return Ok(orphans);
    }
    let mut query = Query {
        endpoint: Some(hosted.name.to_string()),
        status: Some(Status::Pending),
        ..Query::default()
    };
    loop {
        let page = shared.store.find(&query).await?;
        let Some(oldest) = page.last() else {
            return Ok(orphans);
        };
        query.before = Some(oldest.sequence);
        for summary in page {
            if let Some(record) = shared
                .store
                .record(&hosted.name, &summary.message_id)
                .await?
            {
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
