//! Sending, with one link for each entity.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use fe2o3_amqp::Sender;
use fe2o3_amqp::types::messaging::Outcome;
use nimbus_core::__tooling::lock;
use nimbus_core::catalog::Kind;
use nimbus_core::transport::{Destination, Outgoing, TransportError};
use tokio::sync::Semaphore;
use tokio::time::Instant;

use crate::amqp::{Connection, Link};
use crate::failure::{Cause, Result, persist, unless};
use crate::management::Description;
use crate::owners::Owners;
use crate::shared::Shared;
use crate::{message, names};

/// More sends than this wait their turn here, where waiting is not mistaken for a silent broker.
const IN_FLIGHT: usize = 256;
/// Reply queues come and go, and a connection has only so many links.
const KEPT_LINKS: usize = 256;

type Slot = Arc<tokio::sync::Mutex<Option<Arc<Outlet>>>>;

struct Outlet {
    connection: Arc<Connection>,
    link: Link<tokio::sync::Mutex<Sender>>,
    /// The size of the largest message that the entity takes.
    limit: usize,
}

pub(crate) struct Publisher {
    shared: Arc<Shared>,
    pub(crate) owners: Owners,
    /// By path, with the time of their last use.
    outlets: Mutex<HashMap<String, (Slot, Instant)>>,
    turns: Semaphore,
}

impl Publisher {
    pub(crate) fn new(shared: &Arc<Shared>, may_look: bool) -> Self {
        Self {
            shared: Arc::clone(shared),
            owners: Owners::new(may_look),
            outlets: Mutex::default(),
            turns: Semaphore::new(IN_FLIGHT),
        }
    }

    pub(crate) async fn send(&self, outgoing: &Outgoing) -> Result<(), TransportError> {
        let namespace = &self.shared.settings.namespace;
        match &outgoing.destination {
            Destination::Topic(topic) => {
                let path = namespace.path(names::BUS);
                // Each try asks again: the command may have begun to move meanwhile.
                let attempt = || async {
                    let _turn = self.turns.acquire().await;
                    let outlet = self.outlet(&path).await?;
                    if topic.kind == Kind::Command
                        && !self.owners.has_one(&self.shared.management, topic).await?
                    {
                        return Ok(false);
                    }
                    self.transfer(&path, &outlet, outgoing).await.map(|()| true)
                };
                let is_routed = persist(self.timeout(), attempt).await.map_err(|failure| {
                    match failure.cause {
                        Cause::NotFound => failure.during(format_args!(
                            "the topic `{path}` is missing. Run `nb topology apply`"
                        )),
                        _ => failure.during(format_args!("cannot send `{}`", topic.name)),
                    }
                })?;
                is_routed
                    .then_some(())
                    .ok_or_else(|| TransportError::Unrouted {
                        topic: topic.name.clone(),
                    })
            }
            Destination::Address { address, .. } => {
                let path = namespace.path_at(address).ok_or_else(|| {
                    Cause::Refused.because(format_args!("{address:?} is no address on Service Bus"))
                })?;
                unless(Cause::NotFound, self.send_to(&path, outgoing).await)?;
                Ok(())
            }
            Destination::Error(endpoint) => {
                Ok(self.set_aside(&names::error(endpoint), outgoing).await?)
            }
            Destination::Skipped(endpoint) => {
                Ok(self.set_aside(&names::skipped(endpoint), outgoing).await?)
            }
            other => Err(Cause::Refused
                .because(format_args!("Service Bus cannot send to {other:?}"))
                .into()),
        }
    }

    fn timeout(&self) -> Duration {
        self.shared.settings.timeout
    }

    /// The bus tries this until it works, so health has to show that it does not.
    async fn set_aside(&self, queue: &str, outgoing: &Outgoing) -> Result<()> {
        let Shared {
            settings,
            management,
            ..
        } = &*self.shared;
        let path = settings.namespace.path(queue);
        let outcome = match self.send_to(&path, outgoing).await {
            Err(failure) if failure.cause == Cause::NotFound && !settings.verify_only => {
                match management
                    .create(queue, &Description::queue(settings.lock_duration, false))
                    .await
                {
                    Ok(_) => self.send_to(&path, outgoing).await,
                    Err(failure) => Err(failure),
                }
            }
            outcome => outcome,
        };
        self.shared.report(&path, outcome.clone().err());
        outcome
    }

    async fn send_to(&self, path: &str, outgoing: &Outgoing) -> Result<()> {
        let attempt = || async {
            let _turn = self.turns.acquire().await;
            self.transfer(path, &*self.outlet(path).await?, outgoing)
                .await
        };
        let outcome = persist(self.timeout(), attempt).await;
        outcome.map_err(|failure| failure.during(format_args!("cannot send to `{path}`")))
    }

    async fn transfer(&self, path: &str, outlet: &Outlet, outgoing: &Outgoing) -> Result<()> {
        let message = message::write(outgoing, outlet.limit)?;
        let settled = outlet.connection.bounded(async {
            let settlement = outlet.link.end.lock().await.send_batchable(message).await?;
            Ok(settlement.await?)
        });
        match settled.await {
            Ok(Outcome::Accepted(_)) => Ok(()),
            Ok(Outcome::Rejected(rejected)) if let Some(error) = rejected.error.clone() => {
                Err(error.into())
            }
            Ok(other) => Err(Cause::Passing.because(format_args!("it was not taken: {other:?}"))),
            Err(failure) => {
                let slot = self.slot(path);
                slot.lock()
                    .await
                    .take_if(|kept| std::ptr::eq(&**kept, outlet));
                Err(failure)
            }
        }
    }

    fn slot(&self, path: &str) -> Slot {
        let mut outlets = lock(&self.outlets);
        if outlets.len() >= KEPT_LINKS
            && let Some(oldest) = outlets.values().map(|(_, used)| *used).min()
        {
            outlets.retain(|_, (_, used)| *used > oldest);
        }
        let now = Instant::now();
        let (slot, used) = outlets
            .entry(path.to_owned())
            .or_insert_with(|| (Slot::default(), now));
        *used = now;
        Arc::clone(slot)
    }

    async fn outlet(&self, path: &str) -> Result<Arc<Outlet>> {
        let connection = self.shared.connection().await?;
        let slot = self.slot(path);
        let mut kept = slot.lock().await;
        if let Some(outlet) = kept.as_ref().filter(|it| !it.connection.is_lost()) {
            return Ok(Arc::clone(outlet));
        }
        let link = connection.sender(path).await?;
        let limit = link
            .end
            .max_message_size()
            .and_then(|it| it.try_into().ok());
        let outlet = Outlet {
            connection,
            limit: limit.unwrap_or(usize::MAX),
            link: link.map(Into::into),
        };
        Ok(Arc::clone(kept.insert(Arc::new(outlet))))
    }
}
