//! What a bus keeps doing beside its endpoints: staying alive, looking for work, and pruning.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, sleep, sleep_until, timeout};

use super::courier::POLL;
use super::endpoint::Mailbox;
use super::lock;
use super::shared::Shared;
use super::term::Term;
use super::troubles::Part;
use crate::Host;
use crate::store::{Custody, Replica, StoreError};

const PRUNE_EVERY: Duration = Duration::from_secs(60);
/// A look that takes longer is made again, on what may be a new connection.
const LOOK_TIMEOUT: Duration = Duration::from_secs(10);

pub(crate) async fn prune(shared: Arc<Shared>) {
    loop {
        if let Err(error) = shared.store.prune(shared.now()).await {
            tracing::warn!(%error, "the store could not drop old history");
        }
        sleep(PRUNE_EVERY).await;
    }
}

/// This bus as a replica of its endpoints, under the store's custody.
pub(crate) struct Presence {
    shared: Arc<Shared>,
    replica: Replica,
    /// In the order of the replica's endpoints.
    mailboxes: Vec<Mailbox>,
}

impl Presence {
    /// Takes a first lease and a first look, if the policy is fenced and there is anything to host.
    pub(crate) async fn announce(
        shared: &Arc<Shared>,
        version: &str,
        endpoints: Vec<(String, Mailbox)>,
    ) -> Result<Option<Arc<Self>>, StoreError> {
        let Some(custody) = shared.custody().filter(|_| !endpoints.is_empty()) else {
            return Ok(None);
        };
        let (host, (endpoints, mailboxes)) = (Host::current(), endpoints.into_iter().unzip());
        let replica = Replica {
            id: Arc::clone(&shared.replica),
            program: host.process_name.clone().unwrap_or_default(),
            version: version.to_owned(),
            machine: host.machine_name.clone().unwrap_or_default(),
            endpoints,
            lease: shared.policy.lease,
            stopping: false,
        };
        let presence = Self {
            shared: Arc::clone(shared),
            replica,
            mailboxes,
        };
        presence.renew(custody).await?;
        presence.look(custody).await?;
        Ok(Some(Arc::new(presence)))
    }

    /// Renews the lease ten times in its length, and ends the term if that comes too late.
    pub(crate) async fn stay_alive(self: Arc<Self>) {
        let (shared, lease) = (&self.shared, self.replica.lease);
        let Some(custody) = shared.custody() else {
            return;
        };
        loop {
            let was_stopping = shared.is_stopping();
            let mut renewal = pin!(async {
                tokio::select! {
                    () = sleep(lease / 10) => {}
                    // The others are to know at once, and this one whether there are any.
                    () = shared.stopping.wait(), if !was_stopping => {}
                }
                within(lease / 2, self.renew(custody)).await
            });
            let renewed = loop {
                let term = shared.term().filter(|term| !term.ended.is_set());
                tokio::select! {
                    biased;
                    renewed = &mut renewal => break renewed,
                    () = sleep_until(term.as_ref().map_or_else(Instant::now, |term| term.end())),
                        if term.is_some() => term.iter().for_each(|term| self.lapse(term)),
                }
            };
            shared
                .troubles
                .set(Part::Store, "", renewed.err().map(unavailable));
        }
    }

    /// Tells each endpoint what operators and other replicas have left for it.
    pub(crate) async fn keep_looking(self: Arc<Self>) {
        while let Some(custody) = self.shared.custody() {
            sleep(POLL).await;
            let looked = within(LOOK_TIMEOUT, self.look(custody)).await;
            (self.shared.troubles).set(Part::Outlook, "", looked.err().map(unavailable));
        }
    }

    /// Ends the lease, so that operators see the replica gone. If that fails it runs out by itself.
    pub(crate) async fn withdraw(&self) {
        let replica = Replica {
            lease: Duration::ZERO,
            stopping: true,
            ..self.replica.clone()
        };
        if let Some(custody) = self.shared.custody() {
            let _ = timeout(Duration::from_secs(2), custody.renew(&replica)).await;
        }
    }

    async fn renew(&self, custody: &dyn Custody) -> Result<(), StoreError> {
        let replica = Replica {
            stopping: self.shared.is_stopping(),
            ..self.replica.clone()
        };
        // From before the store reads its own clock, and with a margin for handlers to stop in.
        let asked = Instant::now();
        let end = asked + replica.lease * 4 / 5;
        let peers = custody.renew(&replica).await?;
        match self.shared.term() {
            Some(term) if term.lasts(Instant::now()) && !term.ended.is_set() => term.extend_to(end),
            earlier => {
                let number = earlier
                    .inspect(|term| self.lapse(term))
                    .map_or(0, |term| term.number + 1);
                *lock(&self.shared.term) = Some(Arc::new(Term::new(number, asked, end)));
                self.shared.troubles.set(Part::Lease, "", None);
            }
        }
        for (mailbox, peers) in self.mailboxes.iter().zip(peers) {
            mailbox.tell_peers(peers);
        }
        Ok(())
    }

    fn lapse(&self, term: &Term) {
        term.ended.set();
        // In memory, only a thread that was blocked can have caused it, and it is over by now.
        if !self.shared.policy.store_is_volatile {
            let reason = "this replica could not renew its lease in time, because the store was away \
                or the process was held up. It has cancelled its handlers, and starts none";
            (self.shared.troubles).set(Part::Lease, "", Some(reason.to_owned()));
        }
    }

    async fn look(&self, custody: &dyn Custody) -> Result<(), StoreError> {
        let outlooks = (custody.look(&self.replica.endpoints, self.shared.now())).await?;
        for (mailbox, outlook) in self.mailboxes.iter().zip(outlooks) {
            mailbox.tell_outlook(outlook);
        }
        Ok(())
    }
}

async fn within(
    limit: Duration,
    call: impl Future<Output = Result<(), StoreError>>,
) -> Result<(), StoreError> {
    (timeout(limit, call).await)
        .unwrap_or_else(|_| Err(StoreError::new(format!("no answer within {limit:?}"))))
}

fn unavailable(error: StoreError) -> String {
    format!("the store is unavailable: {error}")
}
