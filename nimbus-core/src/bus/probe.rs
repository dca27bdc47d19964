//! Tells a transport when an endpoint's store has finished with some types of message.

use std::sync::Arc;
use std::time::Duration;

use crate::BoxFuture;
use crate::store::{Query, Status, Store, StoreError};
use crate::transport::probe::StoreProbe;

const PAUSE: Duration = Duration::from_millis(100);
/// The statuses are read one after another, and a record may go either way between them.
const UNFINISHED: [Status; 5] = [
    Status::Pending,
    Status::Failed,
    Status::DeadLettered,
    Status::Deferred,
    Status::Pending,
];

pub(super) struct Probe(pub(super) Arc<dyn Store>);

impl StoreProbe for Probe {
    fn finished<'a>(&'a self, endpoint: &'a str, urns: &'a [String]) -> BoxFuture<'a, ()> {
        Box::pin(async move {
            while let Err(error) = self.wait(endpoint, urns).await {
                tracing::warn!(endpoint, %error, "a move waits, because the store cannot be read");
                tokio::time::sleep(10 * PAUSE).await;
            }
        })
    }
}

impl Probe {
    async fn wait(&self, endpoint: &str, urns: &[String]) -> Result<(), StoreError> {
        for urn in urns {
            let mut query = Query {
                endpoint: Some(endpoint.to_owned()),
                message_type: Some(urn.clone()),
                ..Query::default()
            };
            // Later arrivals do not count, or a busy endpoint would never have finished.
            let newest = self.0.find(&query).await?;
            query.before = Some(newest.first().map_or(0, |record| record.sequence + 1));
            while self.has_unfinished(&query).await? {
                tokio::time::sleep(PAUSE).await;
            }
        }
        Ok(())
    }

    async fn has_unfinished(&self, among: &Query) -> Result<bool, StoreError> {
        for status in UNFINISHED {
            let mut query = among.clone();
            query.status = Some(status);
            while let page @ [.., oldest] = &self.0.find(&query).await?[..] {
                if !status.is_failure() || page.iter().any(|record| record.blocks_session) {
                    return Ok(true);
                }
                query.before = Some(oldest.sequence);
            }
        }
        Ok(false)
    }
}
