//! Tells a transport when an endpoint's store has finished with some types of message.

use std::sync::Arc;
use std::time::Duration;

use crate::BoxFuture;
use crate::store::unfinished::has_unfinished;
use crate::store::{Query, Store, StoreError};
use crate::transport::probe::StoreProbe;

const PAUSE: Duration = Duration::from_millis(100);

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
            while has_unfinished(&*self.0, &query).await? {
                tokio::time::sleep(PAUSE).await;
            }
        }
        Ok(())
    }
}
