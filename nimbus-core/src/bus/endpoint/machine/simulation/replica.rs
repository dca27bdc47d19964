//! A process around a machine: its connections, its lease and its handlers, all of which can fail.

use std::collections::{BTreeMap, VecDeque};
use std::mem;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;

use super::world::{Channel, Fence, LEASE, World, number};
use crate::bus::endpoint::machine::job::Stage;
use crate::bus::endpoint::machine::slots::Run;
use crate::bus::endpoint::machine::{
    Action, Call, Conditions, Gained, JobId, LONGEST_BACK_OFF, Machine, Order, Provenance, Step,
};
use crate::bus::policy::{Policy, Settings};
use crate::store::{
    Admission, Arrival, Attempt, Change, Claims, Handoff, Outcome, Owner, Status, Wait,
};

const PREFETCH: u16 = 6;

/// A message, and the number of its last attempt.
struct Message(Arrival, u32);

impl AsRef<Arrival> for Message {
    fn as_ref(&self) -> &Arrival {
        &self.0
    }
}

/// The one call to the store, on its way there or back.
enum Flight {
    Out(Call, Owner),
    Applied(Vec<Change>, Vec<Admission>),
    Claimed(Option<Claims>),
}

pub(super) struct Replica {
    id: Arc<str>,
    machine: Machine<Message>,
    channel: Option<Channel>,
    /// When it finds out that the broker has closed its channel.
    notices_at: Option<Instant>,
    prefetched: VecDeque<Arrival>,
    receipts: BTreeMap<JobId, Vec<(Channel, usize)>>,
    flight: Option<(Flight, Instant)>,
    running: Vec<(Run<Message>, Instant)>,
    /// The number of its term, and the term's end.
    term: (u64, Instant),
    peers: usize,
    is_stopping: bool,
    frozen_until: Instant,
    cut_off_until: Instant,
    steps: u32,
}

impl Replica {
    pub(super) fn start(world: &mut World) -> Self {
        let policy = Policy {
            fenced: true,
            schedules: false,
            store_is_volatile: false,
            queue_is_volatile: false,
            lease: LEASE,
        };
        let settings = Settings {
            concurrency: 2,
            prefetch: PREFETCH,
            prefetch_bytes: usize::MAX,
            ordered: true,
        };
        let (channel, now) = (world.open_channel(), world.now.instant);
        Self {
            id: format!("replica {channel}").into(),
            machine: Machine::new(policy, settings),
            channel: Some(channel),
            notices_at: None,
            prefetched: VecDeque::new(),
            receipts: BTreeMap::new(),
            flight: None,
            running: Vec::new(),
            term: (0, now),
            peers: 0,
            is_stopping: false,
            frozen_until: now,
            cut_off_until: now,
            steps: 0,
        }
    }

    pub(super) fn step(&mut self, world: &mut World) {
        self.suffer(world);
        let now = world.now;
        if now.instant < self.frozen_until {
            return;
        }
        self.steps += 1;
        let reaches_store = world.is_store_there() && now.instant >= self.cut_off_until;
        if reaches_store && self.steps.is_multiple_of(8) {
            self.peers = world.renew(&self.id, LEASE, self.is_stopping);
            let has_lapsed = now.instant >= self.term.1;
            self.term = (
                self.term.0 + u64::from(has_lapsed),
                now.instant + LEASE * 4 / 5,
            );
            self.machine.saw(world.ledger.look(now.wall));
        }
        self.machine.observe(Conditions {
            term: match world.fence {
                Fence::ReplicaIgnoresItsLease => Some(0),
                _ => (now.instant < self.term.1).then_some(self.term.0),
            },
            is_stopping: self.is_stopping,
            peers: self.peers,
            ..Conditions::default()
        });

        for (run, _) in Vec::from_iter(self.running.extract_if(.., |(_, end)| *end <= now.instant))
        {
            self.end(run, world);
        }
        self.receive(world);
        if self.steps.is_multiple_of(4) {
            self.machine.tick(now);
        }
        self.machine.advance(now);
        self.call_store(world, reaches_store);
        while let Some(action) = self.machine.next_action() {
            let Action::Acknowledge(job) = action else {
                panic!("seed {}: a delivery was abandoned", world.seed)
            };
            for (channel, number) in self.receipts.remove(&job).unwrap_or_default() {
                world.acknowledge(channel, number);
            }
        }
        while let Some(run) = self.machine.next_run(now) {
            self.begin(run, world);
        }

        // Waiting holds nothing.
        for job in self
            .machine
            .jobs
            .values()
            .filter(|job| job.stage == Stage::BackingOff)
        {
            let wait = job
                .due
                .unwrap()
                .duration_since(now.wall)
                .unwrap_or_default();
            assert!(
                wait <= LONGEST_BACK_OFF,
                "seed {}: held for {wait:?}",
                world.seed
            );
        }
        if self.is_stopping && self.flight.is_none() && self.machine.is_quiet() && reaches_store {
            self.machine.let_go();
            let owner = Owner::new(Arc::clone(&self.id), now.wall);
            world.apply(&owner, &self.machine.next_batch().unwrap_or_default());
            world.renew(&self.id, Duration::ZERO, true);
            let owners = Vec::from_iter(world.ledger.entries().map(|entry| &entry.state));
            // Only a crash is a crash.
            assert!(
                !owners
                    .iter()
                    .any(|it| it.kept.owner.as_ref() == Some(&self.id)
                        && it.starts > 0
                        && !it.kept.interrupted),
                "seed {}: a clean stop counted against a message",
                world.seed
            );
            self.restart(world);
        }
    }

    fn suffer(&mut self, world: &mut World) {
        if world.strikes("killed", 1200) {
            let ids = self
                .machine
                .jobs
                .values()
                .map(|job| number(&job.message_id));
            world.killed_with.extend(ids);
            return self.restart(world);
        }
        self.is_stopping |= world.strikes("stopped", 900);
        if world.strikes("frozen", 500) {
            self.frozen_until = world.within(9000);
        }
        if world.strikes("cut off from the store", 700) {
            self.cut_off_until = world.within(9000);
        }
        if let Some(channel) = self.channel
            && world.strikes("connection half closed", 400)
        {
            world.close_channel(channel);
            self.notices_at = Some(world.within(6000));
        }
    }

    fn restart(&mut self, world: &mut World) {
        self.channel
            .into_iter()
            .for_each(|it| world.close_channel(it));
        *self = Self::start(world);
    }

    fn receive(&mut self, world: &mut World) {
        let has_noticed = (self.notices_at.take_if(|at| *at <= world.now.instant)).is_some();
        if (has_noticed || self.machine.may_close_queue())
            && let Some(channel) = self.channel.take()
        {
            world.close_channel(channel);
            self.prefetched.clear();
            self.channel = (!self.machine.yields_queue()).then(|| world.open_channel());
        }
        let Some(channel) = self.channel else { return };
        let deliveries = std::iter::from_fn(|| world.deliver(channel, PREFETCH.into()));
        self.prefetched.extend(deliveries);
        while self.machine.has_room()
            && let Some(arrival) = self.prefetched.pop_front()
        {
            let receipt = (channel, number(&arrival.message_id));
            let job =
                (self.machine).delivered(Message(arrival, 0), Provenance::default(), world.now);
            self.receipts.entry(job).or_default().push(receipt);
        }
    }

    fn call_store(&mut self, world: &mut World, reaches_store: bool) {
        let now = world.now;
        let next = match self.flight.take_if(|(_, at)| *at <= now.instant) {
            None if self.flight.is_some() => return,
            None => self.machine.next_call(now).map(|call| {
                Flight::Out(
                    call,
                    Owner::new(Arc::clone(&self.id), self.machine.lease_until(now)),
                )
            }),
            Some((Flight::Out(Call::Apply(changes), owner), _)) => {
                let admissions = reaches_store.then(|| world.apply(&owner, &changes));
                Some(
                    match admissions.filter(|_| !world.strikes("answer lost", 12)) {
                        Some(admissions) => Flight::Applied(changes, admissions),
                        None => Flight::Out(Call::Apply(changes), owner),
                    },
                )
            }
            Some((Flight::Out(Call::Claim(claim), _), _)) => {
                let claims = reaches_store.then(|| world.claim(&self.id, &claim));
                Some(Flight::Claimed(
                    claims.filter(|_| !world.strikes("answer lost", 25)),
                ))
            }
            Some((Flight::Applied(changes, admissions), _)) => {
                return self.machine.applied(changes, admissions);
            }
            Some((Flight::Claimed(None), _)) => return self.machine.claim_failed(),
            Some((Flight::Claimed(Some(mut claims)), _)) => {
                let gained = mem::take(&mut claims.records)
                    .into_iter()
                    .map(|record| Gained {
                        work: Message(
                            world.arrival(number(&record.message_id)),
                            record.attempts.len() as u32,
                        ),
                        was_interrupted: record.interrupted,
                        starts: record.starts,
                        has_waited: record.notes.is_some(),
                    });
                return self.machine.claimed(&claims, gained.collect(), now);
            }
        };
        self.flight = next.map(|flight| (flight, world.within(80)));
    }

    fn begin(&mut self, mut run: Run<Message>, world: &mut World) {
        let Message(arrival, attempts) = &mut run.work;
        let number = number(&arrival.message_id);
        world.check_start(&self.id, number);
        let has_key = |(other, _): &(Run<Message>, _)| other.work.0.session == arrival.session;
        assert!(
            !(arrival.ordered && self.running.iter().any(has_key)),
            "seed {}: the key of {number} runs twice here",
            world.seed
        );
        assert!(
            run.order == Order::Handle || world.killed_with.contains(&number),
            "seed {}: {number} is blamed, and was never killed",
            world.seed
        );
        *attempts = (*attempts).max(run.history.len() as u32);
        let longest = [100, 400, 400, 5000][world.dice.usize(..4)];
        self.running.push((run, world.within(longest)));
    }

    fn end(&mut self, run: Run<Message>, world: &mut World) {
        let (Message(arrival, attempts), now) = (run.work, world.now);
        let id = Arc::clone(&arrival.message_id);
        let attempt = Some(Attempt::new(attempts + 1, now.wall, now.wall));
        let step = match world.dice.u32(..100) {
            0..18 => Step::Retry {
                attempt,
                after: Duration::from_millis([100, 600, 4000][world.dice.usize(..3)]),
                notes: "notes".into(),
            },
            18..22 => {
                world.count("handed off");
                let deadline = now.wall + Duration::from_secs(2);
                let handoff = Handoff::new("job".into(), "handler".into(), attempts + 1, deadline);
                Step::HandOff(Wait {
                    attempt,
                    handoff: Some(handoff),
                    ..Wait::new(id, deadline)
                })
            }
            fate => Step::Finish(Outcome {
                attempt,
                blocks: fate < 28 && arrival.ordered,
                ..Outcome::new(
                    id,
                    if fate < 28 {
                        Status::Failed
                    } else {
                        Status::Completed
                    },
                    now.wall,
                )
            }),
        };
        (self.machine).ended(run.id, Message(arrival, attempts + 1), step, now);
    }
}
