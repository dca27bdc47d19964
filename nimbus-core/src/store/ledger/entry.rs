//! One record, with the state that only a store sees.

use std::sync::Arc;
use std::time::SystemTime;

use crate::store::{
    Action, ActionKind, Arrival, Attempt, Claimed, Handoff, HandoffEnd, Owner, Record, Status,
    Summary, Wait,
};

/// A record as a store keeps it.
#[derive(Clone, Debug)]
pub struct Entry {
    /// Its place in the order of arrival.
    pub sequence: u64,
    /// Its first delivery.
    pub arrival: Arrival,
    /// What has become of it.
    pub state: State,
}

/// The part of a record that changes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct State {
    /// Where it stands.
    pub status: Status,
    /// Whether it belongs to its session.
    pub ordered: bool,
    /// Whether it has no outcome yet and the store alone holds it.
    pub parked: bool,
    /// Whether it blocks its session.
    pub blocks: bool,
    /// Whether a broker keeps the message, so that this is only history.
    pub kept_by_broker: bool,
    /// When its lease ends, or ended.
    pub lease: Option<SystemTime>,
    /// The runs that began and never ended.
    pub starts: u32,
    /// When it last arrived, ended an attempt, finished or was acted on.
    pub updated_at: SystemTime,
    /// Why it was last set aside.
    pub reason: Option<String>,
    /// Its attempts, oldest first.
    pub attempts: Vec<Attempt>,
    /// What operators did, oldest first.
    pub actions: Vec<Action>,
    /// What only [`Custody`](crate::store::Custody) sets.
    pub kept: Kept,
}

/// The part of a record's state that version 1 of the stores does not have.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Kept {
    /// The replica that its lease belongs to.
    pub owner: Option<Arc<str>>,
    /// Whether its lease belongs to nobody, and ends when it is due.
    pub waits: bool,
    /// Whether it was taken from a replica that may have died of it.
    pub interrupted: bool,
    /// Whether it is a request that has not completed.
    pub is_request: bool,
    /// Its [`Wait::notes`].
    pub notes: Option<Arc<str>>,
    /// Its handoffs, oldest first.
    pub handoffs: Vec<Handoff>,
    /// The end of its next handoff, which came before that was stored.
    pub early_end: Option<Box<HandoffEnd>>,
}

impl State {
    /// Whether it still waits for its outcome.
    pub fn is_open(&self) -> bool {
        matches!(self.status, Status::Pending | Status::Deferred)
    }

    /// Whether nothing more can happen to it, so that it may be dropped.
    pub fn is_history(&self) -> bool {
        self.kept_by_broker || matches!(self.status, Status::Completed | Status::Skipped)
    }

    /// Takes an operator's action on this record alone, if it allows it.
    pub fn act(&mut self, action: &Action) -> bool {
        let stale = (action.seen_attempts).is_some_and(|seen| self.attempt_count() > seen);
        if stale || self.kept_by_broker || !self.status.allows(action.kind) {
            return false;
        }
        (self.status, self.parked) = match action.kind {
            ActionKind::Resubmit => (Status::Pending, true),
            ActionKind::Skip => (Status::Skipped, false),
        };
        self.blocks = false;
        self.end_lease();
        self.updated_at = action.at;
        (self.actions).push(Action::new(action.kind, action.by.clone(), action.at));
        true
    }

    /// The handoff that it waits for.
    pub fn open_handoff(&self) -> Option<&Handoff> {
        let last = self.kept.handoffs.last();
        last.filter(|handoff| handoff.end.is_none() && self.is_open())
    }

    pub(super) fn awaits_turn(&self) -> bool {
        self.status == Status::Pending && self.parked && !self.kept.waits
    }

    pub(super) fn is_owned_by(&self, replica: &str) -> bool {
        self.kept.owner.as_deref() == Some(replica)
    }

    pub(super) fn give_to(&mut self, owner: &Owner) {
        self.kept.owner = Some(Arc::clone(&owner.replica));
        self.lease = Some(owner.lease_until);
    }

    pub(super) fn end_lease(&mut self) {
        (self.lease, self.kept.owner, self.kept.waits) = (None, None, false);
    }

    /// Notes that its last run, if there was one, did not kill the process.
    pub(super) fn clear_suspicion(&mut self) {
        (self.starts, self.kept.interrupted) = (0, false);
    }

    /// Puts it behind the failure that blocks its session.
    pub(super) fn defer(&mut self, is_in_hand: bool) {
        self.end_lease();
        if is_in_hand && self.kept.is_request {
            (self.status, self.parked, self.ordered) = (Status::Skipped, false, false);
            self.reason = Some("its session was blocked, so its caller was refused".to_owned());
        } else {
            (self.status, self.parked) = (Status::Deferred, true);
        }
    }

    pub(super) fn wait(&mut self, wait: &Wait) {
        self.end_lease();
        self.clear_suspicion();
        self.parked = true;
        self.kept.notes.clone_from(&wait.notes);
        if let Some(attempt) = &wait.attempt {
            self.add_attempt(attempt);
            self.updated_at = attempt.finished_at;
        }
        if let Some(handoff) = &wait.handoff {
            let end = self.kept.early_end.take().map(|end| *end);
            let has_ended = end.is_some();
            self.kept.handoffs.push(Handoff {
                end,
                ..handoff.clone()
            });
            if has_ended {
                return;
            }
        }
        (self.lease, self.kept.waits) = (Some(wait.until), true);
    }

    pub(super) fn end_handoff(&mut self, position: usize, end: &HandoffEnd) -> bool {
        if position == self.kept.handoffs.len() && self.kept.early_end.is_none() {
            self.kept.early_end = Some(Box::new(end.clone()));
            return true;
        }
        let Some(open @ Handoff { end: None, .. }) = self.kept.handoffs.get_mut(position) else {
            return false;
        };
        open.end = Some(end.clone());
        self.end_lease();
        true
    }

    pub(super) fn add_attempt(&mut self, attempt: &Attempt) {
        if self.attempts.is_empty() {
            // Most records only ever have one.
            self.attempts = vec![attempt.clone()];
        } else if self.attempts.iter().all(|a| a.number != attempt.number) {
            self.attempts.push(attempt.clone());
        }
    }

    fn attempt_count(&self) -> u32 {
        u32::try_from(self.attempts.len()).unwrap_or(u32::MAX)
    }
}

impl Entry {
    /// A live `Pending` record.
    pub fn new(sequence: u64, arrival: Arrival) -> Self {
        let state = State {
            status: Status::Pending,
            ordered: arrival.ordered && arrival.session.is_some(),
            parked: false,
            blocks: false,
            kept_by_broker: false,
            lease: None,
            starts: 0,
            updated_at: arrival.received_at,
            reason: None,
            attempts: Vec::new(),
            actions: Vec::new(),
            kept: Kept::default(),
        };
        Self {
            sequence,
            arrival,
            state,
        }
    }

    /// The session that it belongs to.
    pub fn session(&self) -> Option<&Arc<str>> {
        self.arrival.session.as_ref().filter(|_| self.state.ordered)
    }

    /// What [`Store::find`](crate::store::Store::find) gives for it.
    pub fn summary(&self, endpoint: &str) -> Summary {
        let Self { arrival, state, .. } = self;
        Summary {
            sequence: self.sequence,
            endpoint: endpoint.to_owned(),
            message_id: arrival.message_id.to_string(),
            message_type: arrival.message_type.to_string(),
            session: arrival.session.as_deref().map(str::to_owned),
            conversation_id: arrival.conversation_id.as_deref().map(str::to_owned),
            status: state.status,
            reason: state.reason.clone(),
            blocks_session: state.blocks,
            attempts: state.attempt_count(),
            received_at: arrival.received_at,
            updated_at: state.updated_at,
            in_custody: state.parked || state.kept.owner.is_some(),
            owner: state.kept.owner.as_deref().map(str::to_owned),
            waits_until: state.lease.filter(|_| state.kept.waits),
            caller_answered: state.kept.is_request && !state.is_open(),
        }
    }

    /// What [`Store::record`](crate::store::Store::record) gives for it.
    pub fn record(&self, endpoint: &str) -> Record {
        Record {
            summary: self.summary(endpoint),
            bytes: self.arrival.bytes.clone(),
            attempts: self.state.attempts.clone(),
            actions: self.state.actions.clone(),
            handoffs: self.state.kept.handoffs.clone(),
        }
    }

    /// What [`Store::claim`](crate::store::Store::claim) gives for it, before its new lease is set.
    pub fn claimed(&self) -> Claimed {
        let Self { arrival, state, .. } = self;
        Claimed {
            message_id: arrival.message_id.clone(),
            session: arrival.session.clone(),
            ordered: state.ordered,
            bytes: arrival.bytes.clone(),
            resubmitted: state.actions.iter().any(|a| a.kind == ActionKind::Resubmit),
            interrupted: state.lease.is_some() || state.kept.interrupted,
            starts: state.starts,
            attempts: state.attempts.clone(),
            properties: arrival.properties.clone(),
            notes: state.kept.notes.clone(),
            handoffs: state.kept.handoffs.clone(),
        }
    }
}
