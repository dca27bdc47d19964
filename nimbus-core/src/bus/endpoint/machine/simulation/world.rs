//! The queue, the store and the operator, and the invariants as seen from outside the replicas.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use tokio::time::Instant;

use crate::bus::clock::Reading;
use crate::store::ledger::{Effect, Entry, Ledger};
use crate::store::{
    Action, ActionKind, Admission, Arrival, Change, Claim, Claims, HandoffEnd, Owner, Status,
};

pub(super) const STEP: Duration = Duration::from_millis(50);
pub(super) const LEASE: Duration = Duration::from_secs(4);
const MESSAGES: usize = 150;
/// Faults happen for this long, and everything must be finished by the end.
const STORM: Duration = Duration::from_secs(60);
const END: Duration = Duration::from_secs(400);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Fence {
    Whole,
    StoreTrustsAnyone,
    ReplicaIgnoresItsLease,
}

/// How often each kind of event happened.
pub(super) type Tally = BTreeMap<&'static str, u32>;

/// A connection to the queue, of which the first is served.
pub(super) type Channel = u32;

pub(super) struct World {
    pub(super) seed: u64,
    pub(super) fence: Fence,
    pub(super) dice: fastrand::Rng,
    pub(super) now: Reading,
    began: Instant,
    pub(super) tally: Tally,
    keys: Vec<Option<Arc<str>>>,

    ready: BTreeSet<usize>,
    unacknowledged: BTreeMap<usize, Channel>,
    channels: Vec<Channel>,
    last_channel: Channel,

    pub(super) ledger: Ledger,
    last_sequence: u64,
    away_until: Instant,
    /// The end of each replica's lease, and whether it is stopping.
    replicas: BTreeMap<Arc<str>, (Instant, bool)>,
    /// The messages that were running in a process as it was killed.
    pub(super) killed_with: BTreeSet<usize>,
}

pub(super) fn number(message_id: &str) -> usize {
    message_id.parse().unwrap()
}

impl World {
    pub(super) fn new(seed: u64, fence: Fence) -> Self {
        let began = Instant::now();
        Self {
            seed,
            fence,
            dice: fastrand::Rng::with_seed(seed),
            now: Reading {
                wall: UNIX_EPOCH + Duration::from_secs(1_700_000_000),
                instant: began,
            },
            began,
            tally: Tally::new(),
            keys: Vec::new(),
            ready: BTreeSet::new(),
            unacknowledged: BTreeMap::new(),
            channels: Vec::new(),
            last_channel: 0,
            ledger: Ledger::default(),
            last_sequence: 0,
            away_until: began,
            replicas: BTreeMap::new(),
            killed_with: BTreeSet::new(),
        }
    }

    /// Whether a fault that happens once in so many steps does now.
    pub(super) fn strikes(&mut self, fault: &'static str, once_in: u32) -> bool {
        let strikes = self.now.instant - self.began < STORM && self.dice.u32(..once_in) == 0;
        if strikes {
            self.count(fault);
        }
        strikes
    }

    pub(super) fn count(&mut self, event: &'static str) {
        *self.tally.entry(event).or_default() += 1;
    }

    pub(super) fn within(&mut self, millis: u64) -> Instant {
        self.now.instant + Duration::from_millis(self.dice.u64(..millis))
    }

    pub(super) fn step(&mut self) {
        self.now.wall += STEP;
        self.now.instant += STEP;
        if self.keys.len() < MESSAGES && self.dice.u32(..25) == 0 {
            for _ in 0..self.dice.usize(1..8).min(MESSAGES - self.keys.len()) {
                let key = [0, 0, 0, 1, 2, 3, 4, 5, 6, 7][self.dice.usize(..10)];
                self.ready.insert(self.keys.len());
                (self.keys).push((key < 7).then(|| format!("key {key}").into()));
            }
        }
        if self.strikes("store away", 700) {
            self.away_until = self.within(7000);
        }
        if self.is_store_there() && self.dice.u32(..20) == 0 {
            self.operate();
        }
    }

    /// Resubmits, skips and ends handoffs.
    fn operate(&mut self) {
        for number in 0..self.keys.len() {
            let id = number.to_string();
            let Some(Entry { state, .. }) = self.ledger.get(&id) else {
                continue;
            };
            if state.open_handoff().is_some() && self.dice.bool() {
                let end = HandoffEnd::new(None, "job", self.now.wall);
                assert!((self.ledger).end_handoff(&id, state.kept.handoffs.len() - 1, &end));
            } else if state.status.is_failure() && self.dice.bool() {
                let kind = [ActionKind::Skip, ActionKind::Resubmit][self.dice.usize(..4).min(1)];
                self.ledger
                    .act(&id, &Action::new(kind, "operator", self.now.wall));
            }
        }
    }

    /// Nothing is stranded: in the end every message is over, and the queue is empty.
    pub(super) fn is_finished(&self) -> bool {
        let is_over = |number: usize| self.entry(number).is_some_and(|it| it.state.is_history());
        let is_empty = self.ready.is_empty() && self.unacknowledged.is_empty();
        let is_finished = is_empty && self.keys.len() == MESSAGES && (0..MESSAGES).all(is_over);
        if !is_finished && self.now.instant - self.began > END {
            let stranded = (0..MESSAGES).find(|&number| !is_over(number));
            let entry = stranded.and_then(|number| self.entry(number));
            panic!(
                "seed {}: stranded: {entry:?} {:?}",
                self.seed, self.unacknowledged
            );
        }
        is_finished
    }

    pub(super) fn conclude(self) -> Tally {
        self.tally
    }

    fn entry(&self, number: usize) -> Option<&Entry> {
        self.ledger.get(&number.to_string())
    }

    /// One owner, and in order: it is this replica's, and all before it of its key are over.
    pub(super) fn check_start(&self, replica: &str, number: usize) {
        let (seed, state) = (self.seed, &self.entry(number).unwrap().state);
        assert_eq!(
            (state.kept.owner.as_deref(), state.status),
            (Some(replica), Status::Pending),
            "seed {seed}: {replica} started {number}, which is not its own"
        );
        let same_key = |&earlier: &usize| state.ordered && self.keys[earlier] == self.keys[number];
        for earlier in (0..number).filter(same_key) {
            let state = self.entry(earlier).map(|entry| &entry.state);
            assert!(
                state.is_some_and(|state| state.is_history()),
                "seed {seed}: {replica} started {number} before {earlier}: {state:?}"
            );
        }
    }

    pub(super) fn open_channel(&mut self) -> Channel {
        self.last_channel += 1;
        self.channels.push(self.last_channel);
        self.last_channel
    }

    pub(super) fn close_channel(&mut self, channel: Channel) {
        self.channels.retain(|&each| each != channel);
        let returned = (self.unacknowledged).extract_if(.., |_, holder| *holder == channel);
        self.ready.extend(returned.map(|(number, _)| number));
    }

    pub(super) fn deliver(&mut self, channel: Channel, prefetch: usize) -> Option<Arrival> {
        if self.channels.first() != Some(&channel) || self.unacknowledged.len() >= prefetch {
            return None;
        }
        let number = self.ready.pop_first()?;
        self.unacknowledged.insert(number, channel);
        Some(self.arrival(number))
    }

    pub(super) fn arrival(&self, number: usize) -> Arrival {
        Arrival {
            session: self.keys[number].clone(),
            ordered: self.keys[number].is_some(),
            ..Arrival::new(number.to_string(), "body", self.now.wall)
        }
    }

    /// Nothing is lost: what leaves the queue has its outcome, or is the store's to run.
    pub(super) fn acknowledge(&mut self, channel: Channel, number: usize) {
        if self.unacknowledged.get(&number) == Some(&channel) {
            self.unacknowledged.remove(&number);
            let state = self.entry(number).map(|entry| &entry.state);
            assert!(
                state
                    .is_some_and(|state| !state.is_open() || state.parked || state.lease.is_some()),
                "seed {}: {number} was acknowledged as {state:?}",
                self.seed
            );
        }
    }

    pub(super) fn is_store_there(&self) -> bool {
        self.now.instant >= self.away_until
    }

    /// Gives the number of its peers.
    pub(super) fn renew(&mut self, replica: &Arc<str>, lease: Duration, stopping: bool) -> usize {
        let now = self.now.instant;
        self.replicas.remove(replica);
        let others = self.replicas.values();
        let peers = others
            .filter(|(end, stopping)| *end > now && !stopping)
            .count();
        (self.replicas).insert(Arc::clone(replica), (now + lease, stopping));
        peers
    }

    pub(super) fn apply(&mut self, owner: &Owner, changes: &[Change]) -> Vec<Admission> {
        let mut admissions = Vec::new();
        for change in changes {
            let state = |world: &Self| Some(world.ledger.get(change.message_id())?.state.clone());
            let before = state(self);
            let is_admission = matches!(change, Change::Admit(_));
            let fence = (is_admission || self.fence != Fence::StoreTrustsAnyone).then_some(owner);
            if let Effect::Answer(answer) =
                self.ledger.apply(change, fence, &mut self.last_sequence)
            {
                admissions.push(answer);
            }
            let (Some(mut before), Some(after)) = (before, state(self)) else {
                continue;
            };
            if !is_admission && before.kept.owner.as_ref() != Some(&owner.replica) {
                self.count("write refused");
                before.starts = after.starts;
                assert_eq!(before, after, "seed {}: not refused: {change:?}", self.seed);
            } else if after.blocks && !before.blocks {
                self.count("blocked");
            } else if after.kept.waits && !before.kept.waits {
                self.count("waited in the store");
            }
        }
        admissions
    }

    pub(super) fn claim(&mut self, replica: &Arc<str>, claim: &Claim) -> Claims {
        let now = self.now.instant;
        let is_alive = |id: &str| self.replicas.get(id).is_some_and(|(end, _)| *end > now);
        let claims = self.ledger.claim_as(replica, claim, is_alive);
        if !claims.lost.is_empty() {
            self.count("record lost");
        }
        claims
    }
}
