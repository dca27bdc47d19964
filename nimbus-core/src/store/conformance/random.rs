//! Random calls, on which a store must agree with the one in memory.

use std::time::Duration;

use super::probe::*;
use crate::store::{
    Action, ActionKind, Change, Claim, MemoryStore, Query, Status, Store, StoreError, Summary,
};

/// Makes the same random calls on an empty `store` and on a [`MemoryStore`]. One seed always gives
/// the same calls. `retention` is the store's.
///
/// # Panics
///
/// At the first call that fails or gets two different answers, with the seed and the step.
pub async fn compare_with_memory(store: &dyn Store, retention: Duration, seed: u64, steps: u64) {
    let model = MemoryStore::new().retention(retention);
    let model = model.history_limit(usize::MAX).history_bytes(usize::MAX);
    let mut dice = Dice { seed, now: 0 };
    for step in 0..steps {
        dice.now = step;
        let endpoint = dice.pick(&["billing", "billing", "shipping"]);
        let call = dice.call(retention);
        let answers = (
            call.make(store, endpoint).await,
            call.make(&model, endpoint).await,
        );
        let [actual, expected] = <[_; 2]>::from(answers).map(|answer| {
            answer.unwrap_or_else(|error| panic!("seed {seed}, step {step}: {error}"))
        });
        assert_eq!(
            actual, expected,
            "seed {seed}, step {step}, at {endpoint}: {call:?}"
        );
    }
}

#[derive(Debug)]
enum Call {
    Apply(Vec<Change>),
    Claim(Claim),
    /// On the record at this index among those with this status.
    Act(Action, Status, usize),
    /// Two pages.
    Find(Query),
    Record(String),
    Prune(std::time::SystemTime),
}

impl Call {
    /// The answer as text, without sequences: only their order is promised.
    async fn make(&self, store: &dyn Store, endpoint: &str) -> Result<String, StoreError> {
        let plain = |summary: Summary| Summary {
            sequence: 0,
            ..summary
        };
        Ok(match self {
            Self::Apply(changes) => format!("{:?}", store.apply(endpoint, changes).await?),
            Self::Claim(claim) => format!("{:?}", store.claim(endpoint, claim).await?),
            Self::Act(action, status, index) => {
                let query = Query {
                    endpoint: Some(endpoint.to_owned()),
                    status: Some(*status),
                    ..Query::default()
                };
                let found = store.find(&query).await?;
                let target = found.get(index % found.len().max(1));
                let id = target.map_or("missing", |summary| &summary.message_id);
                format!("{id} {}", store.act(endpoint, id, action).await?)
            }
            Self::Find(query) => {
                let mut found = store.find(query).await?;
                let before = found.last().map(|summary| summary.sequence);
                found.extend(
                    store
                        .find(&Query {
                            before,
                            ..query.clone()
                        })
                        .await?,
                );
                format!("{:?}", Vec::from_iter(found.into_iter().map(plain)))
            }
            Self::Record(id) => {
                let record = store.record(endpoint, id).await?;
                let parts = record.map(|r| (plain(r.summary), r.bytes, r.attempts, r.actions));
                format!("{parts:?}")
            }
            Self::Prune(now) => format!("{:?}", store.prune(*now).await?),
        })
    }
}

struct Dice {
    seed: u64,
    now: u64,
}

const TYPES: &[&str] = &["urn:message:Shop:Charge", "urn:message:Shop:Refund", ""];
const SESSIONS: &[&str] = &["a", "b", "c", "\0"];
const CONVERSATIONS: &[&str] = &["x", "y"];
const FAILURES: &[Status] = &[Status::Failed, Status::Unsupported, Status::DeadLettered];

impl Dice {
    /// SplitMix64.
    fn below(&mut self, end: u64) -> u64 {
        self.seed = self.seed.wrapping_add(0x9E37_79B9_7F4A_7C15);
        let mixed = (self.seed ^ (self.seed >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
        (mixed ^ (mixed >> 31)) % end
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len() as u64) as usize]
    }

    fn one_in(&mut self, odds: u64) -> bool {
        self.below(odds) == 0
    }

    fn maybe<T>(&mut self, odds: u64, make: impl FnOnce(&mut Self) -> T) -> Option<T> {
        self.one_in(odds).then(|| make(self))
    }

    /// From a window that moves on, so that ids recur and new ones keep coming.
    fn id(&mut self) -> String {
        format!("m{}", self.now / 4 + self.below(12))
    }

    fn recent(&mut self, seconds: u64) -> std::time::SystemTime {
        at(self.now.saturating_sub(self.below(seconds)))
    }

    fn call(&mut self, retention: Duration) -> Call {
        let now = at(self.now);
        match self.below(40) {
            0..16 => Call::Apply((0..=self.below(10)).map(|_| self.change()).collect()),
            16..22 => Call::Claim(Claim {
                holding: (0..self.below(3)).map(|_| self.id().into()).collect(),
                ..Claim::new(
                    self.pick(&[0, 1, 3, 40]),
                    now,
                    at(self.now + self.below(20)),
                )
            }),
            22..30 => {
                let kind = self.pick(&[ActionKind::Resubmit, ActionKind::Skip]);
                let mut action = Action::new(kind, "operator", now);
                action.seen_attempts = self.maybe(5, |dice| dice.below(2) as u32);
                let status = self.maybe(4, |dice| dice.pick(Status::ALL));
                let status = status.unwrap_or_else(|| self.pick(FAILURES));
                Call::Act(action, status, self.below(100) as usize)
            }
            30..36 => Call::Find(self.query()),
            36..39 => Call::Record(self.id()),
            _ => Call::Prune(self.recent(60).checked_add(retention).unwrap_or(now)),
        }
    }

    fn change(&mut self) -> Change {
        let id = self.id();
        match self.below(20) {
            0..9 => admit_with(&id, |arrival| {
                arrival.message_type = self.pick(TYPES).into();
                arrival.session = (!self.one_in(8)).then(|| self.pick(SESSIONS).into());
                arrival.ordered = !self.one_in(6);
                arrival.conversation_id = self.maybe(2, |dice| dice.pick(CONVERSATIONS).into());
                arrival.received_at = self.recent(5);
            }),
            9..12 => finish_with(&id, Status::Completed, |outcome| outcome.at = at(self.now)),
            12..14 => finish_with(&id, self.pick(FAILURES), |outcome| {
                outcome.attempt = self.maybe(2, |dice| attempt(1 + dice.below(3) as u32));
                (outcome.blocks, outcome.kept_by_broker) = (self.one_in(2), self.one_in(6));
                outcome.at = at(self.now);
            }),
            14 => start(&id),
            15 | 16 => retry(&id, 1 + self.below(3) as u32),
            17 | 18 => Change::Park {
                message_id: id.into(),
                lease_until: at(self.now + self.below(20)),
            },
            _ => release(&id),
        }
    }

    fn query(&mut self) -> Query {
        Query {
            endpoint: self.maybe(3, |dice| dice.pick(&["billing", "shipping"]).into()),
            message_id: self.maybe(10, Self::id),
            message_type: self.maybe(4, |dice| dice.pick(TYPES).into()),
            status: self.maybe(3, |dice| dice.pick(Status::ALL)),
            session: self.maybe(3, |dice| dice.pick(SESSIONS).into()),
            conversation_id: self.maybe(4, |dice| dice.pick(CONVERSATIONS).into()),
            since: self.maybe(4, |dice| dice.recent(200)),
            until: self.maybe(4, |dice| dice.recent(100)),
            before: None,
            limit: self.maybe(2, |dice| 1 + dice.below(5) as usize),
        }
    }
}
