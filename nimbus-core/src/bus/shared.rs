//! What every part of one running bus can reach.

use std::any::{Any, TypeId};
use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::time::Duration;

use super::TracePropagator;
use super::middleware::Middleware;
use super::requests::Requests;
use super::route::Routes;
use super::shutdown::Stopping;
use crate::Limits;
use crate::store::{Query, Status, Store, StoreError};
use crate::transport::Transport;

pub(crate) type States = HashMap<TypeId, Arc<dyn Any + Send + Sync>>;

pub(crate) struct Shared {
    pub(crate) transport: Arc<dyn Transport>,
    pub(crate) store: Arc<dyn Store>,
    /// The transport's name in spans.
    pub(crate) system: String,
    pub(crate) limits: Limits,
    pub(crate) request_timeout: Duration,
    pub(crate) states: States,
    pub(crate) middleware: Vec<Middleware>,
    pub(crate) propagator: Option<Arc<dyn TracePropagator>>,
    pub(crate) routes: Routes,
    pub(crate) requests: Requests,
    /// How many of this process's handlers wait for a reply.
    pub(crate) handlers_awaiting_replies: AtomicUsize,
    pub(crate) stopping: Stopping,
}

impl Shared {
    pub(crate) fn is_stopping(&self) -> bool {
        self.stopping.has_begun()
    }

    /// How many records of an endpoint have a status. It reads them all, so it is for a store in memory.
    pub(crate) async fn count(&self, endpoint: &str, status: Status) -> Result<usize, StoreError> {
        let query = Query {
            endpoint: Some(endpoint.to_owned()),
            status: Some(status),
            limit: Some(usize::MAX),
            ..Query::default()
        };
        Ok(self.store.find(&query).await?.len())
    }

    /// Whether a message that is set aside must go to the broker's `_error` or `_skipped` queue,
    /// because only the broker would still have it after a restart.
    pub(crate) fn broker_keeps_failures(&self) -> bool {
        self.transport.is_durable() && !self.store.is_durable()
    }
}
