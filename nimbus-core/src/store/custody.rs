//! The ability to name an owner for each unfinished record, and to hold those that wait.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use super::{Admission, Change, Claim, Claimed, HandoffEnd, StoreError};
use crate::BoxFuture;

/// What a [`Store`](super::Store) offers through [`Store::custody`](super::Store::custody).
///
/// - A record that runs or is about to run has one **owner**, a replica, and a lease. It is taken
///   from its owner only when that lease has ended *and* the replica is no longer alive.
/// - A record that [waits](Change::Wait) has no owner, and its lease ends when it is due.
/// - The store alone is enough to run a record: it keeps [`Arrival::properties`](super::Arrival).
pub trait Custody: Send + Sync {
    /// Notes that a replica is alive for its [`lease`](Replica::lease), by the **store's own**
    /// clock. It must not wait for any other call. Gives, for each of its endpoints, how many other
    /// replicas are alive and not stopping.
    fn renew<'a>(&'a self, replica: &'a Replica) -> BoxFuture<'a, Result<Vec<usize>, StoreError>>;

    /// What there is to do at each of these endpoints. The bus asks about twice a second.
    fn look<'a>(
        &'a self,
        endpoints: &'a [String],
        now: SystemTime,
    ) -> BoxFuture<'a, Result<Vec<Outlook>, StoreError>>;

    /// [`Store::apply`](super::Store::apply), behind a fence:
    ///
    /// - A record that is answered with [`Admission::Run`] now belongs to `owner`. One that another
    ///   replica owns is parked, stays that replica's, and is a [`Admission::Duplicate`]. A session
    ///   with a record of another replica is held.
    /// - Any other change to a record that is not `owner`'s is ignored, except that one which
    ///   ends a run (`Release`, `Wait`, `Finish`) takes back one of its `starts`.
    /// - [`Change::Release`] also parks its record, and [`Change::Park`] releases the later ones.
    /// - A [request](super::Arrival::is_request) that would be deferred while a replica has it in
    ///   hand becomes `Skipped`, since that replica refuses it to its caller.
    fn apply_as<'a>(
        &'a self,
        endpoint: &'a str,
        owner: &'a Owner,
        changes: &'a [Change],
    ) -> BoxFuture<'a, Result<Vec<Admission>, StoreError>>;

    /// [`Store::claim`](super::Store::claim) for a replica, which comes to own what it takes.
    ///
    /// First it ends the leases that have run out, where a record waited, or its owner is not
    /// alive, or is the caller and does not hold it. Then it takes from the earliest lanes that
    /// have no lease: the first record of each, then the second of each, and so on. Those
    /// behind a first one take at most half of [`Claim::bytes`].
    fn claim_as<'a>(
        &'a self,
        endpoint: &'a str,
        replica: &'a Arc<str>,
        claim: &'a Claim,
    ) -> BoxFuture<'a, Result<Claims, StoreError>>;

    /// Ends the handoff at this position in a record's list, and makes the record due. The handoff
    /// may be the next one, which is not stored yet. Gives `false`, and changes nothing, if it has
    /// ended already or the record has its outcome.
    fn end_handoff<'a>(
        &'a self,
        endpoint: &'a str,
        message_id: &'a str,
        position: usize,
        end: &'a HandoffEnd,
    ) -> BoxFuture<'a, Result<bool, StoreError>>;

    /// A random number that never changes and is the same for all who share the store. The bus
    /// signs tickets with it.
    fn secret(&self) -> u128;
}

/// One running bus.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Replica {
    /// New at every start.
    pub id: Arc<str>,
    /// The name of its executable.
    pub program: String,
    /// Its version, as [`BusBuilder::version`](crate::BusBuilder::version) gave it, or empty.
    pub version: String,
    /// The machine that it runs on.
    pub machine: String,
    /// The endpoints that it hosts.
    pub endpoints: Vec<String>,
    /// How long it counts as alive from now; zero once it has stopped.
    pub lease: Duration,
    /// Whether it is shutting down, and so takes no more work.
    pub stopping: bool,
}

/// The replica that makes changes.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Owner {
    /// Its [`Replica::id`].
    pub replica: Arc<str>,
    /// When the leases of the records that it gains end.
    pub lease_until: SystemTime,
}

/// What there is to do at one endpoint. It may overstate.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Outlook {
    /// How many lanes wait for an owner. A store may stop counting at [`Self::MOST_LANES`].
    pub free_lanes: usize,
    /// Whether a claim has anything else to do, such as ending a lease.
    pub unsettled: bool,
    /// Whether an operator has paused it.
    pub paused: bool,
}

impl Outlook {
    /// How far lanes are counted.
    pub const MOST_LANES: usize = 1024;
}

/// The answer to [`Custody::claim_as`].
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Claims {
    /// What the caller has gained, in order of arrival.
    pub records: Vec<Claimed>,
    /// Those of [`Claim::holding`] that are no longer the caller's, if it [renews](Claim::renews).
    pub lost: Vec<Arc<str>>,
    /// When the endpoint's next lease ends.
    pub next_due: Option<SystemTime>,
    /// Whether it left work of its own for the next claim, so as not to write for long.
    pub unsettled: bool,
    /// How many parked records wait for their turn. A store that is not durable should say, so
    /// that the bus holds senders back before they fill the memory.
    pub backlog: Option<usize>,
}
