//! What a resubmit or skip by filter would take, as it is at one moment.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;
use std::time::SystemTime;

use nimbus_core::store::{ActionKind, Query, Status, StoreError};

use super::errors::ErrorFilter;
use super::find;
use super::kinds::{self, ErrorKind};
use crate::SqlStore;
use crate::db::values;
use crate::table::{self, key::digest};

/// How many records one query reads.
const STEP: usize = 500;
/// Errors that differ only further on are shown as one.
const MOST_OF_ERROR: usize = 1000;

/// The records that matched a filter and allowed an action, as they were at that moment.
#[derive(Clone, Debug)]
pub struct Selection {
    pub(crate) kind: ActionKind,
    /// By endpoint, in the order in which to act.
    pub(crate) targets: BTreeMap<String, Vec<Target>>,
    answered_requests: u64,
}

#[derive(Clone, Debug)]
pub(crate) struct Target {
    pub(crate) sequence: u64,
    pub(crate) message_id: Arc<str>,
    /// How many actions it had had. With one more, another operator was first.
    pub(crate) actions: usize,
    status: Status,
    error: Box<str>,
}

impl Selection {
    /// How many records there are.
    pub fn count(&self) -> u64 {
        self.all().count() as u64
    }

    /// How many records each endpoint has.
    pub fn by_endpoint(&self) -> impl Iterator<Item = (&str, u64)> {
        (self.targets.iter()).map(|(endpoint, targets)| (endpoint.as_str(), targets.len() as u64))
    }

    /// How many wait behind a failure, and have not failed themselves.
    pub fn deferred(&self) -> u64 {
        self.all().filter(|t| t.status == Status::Deferred).count() as u64
    }

    /// How many requests a resubmit leaves out, since their callers may have asked again.
    pub fn answered_requests(&self) -> u64 {
        self.answered_requests
    }

    /// The records' sequences, the newest first.
    pub fn sequences(&self) -> Vec<u64> {
        let mut sequences = Vec::from_iter(self.all().map(|target| target.sequence));
        sequences.sort_unstable_by(|a, b| b.cmp(a));
        sequences
    }

    /// The [`Query::before`] that keeps later arrivals out when the filter is run again.
    pub fn before(&self) -> u64 {
        self.all().map(|t| t.sequence + 1).max().unwrap_or(0)
    }

    /// A text that changes when the records do, or when anyone acts on one of them.
    pub fn fingerprint(&self) -> String {
        let seen = (self.all()).map(|t| format!("{}:{}:{} ", t.sequence, t.actions, t.status));
        digest(&[&self.kind.to_string(), &String::from_iter(seen)])
    }

    /// Each different status and error among the records, the most common first.
    pub fn errors(&self) -> Vec<ErrorKind> {
        self.sorted().into_iter().map(|(kind, _)| kind).collect()
    }

    /// Keeps only the records of one of its [`errors`](Self::errors).
    pub fn keep_error(&mut self, id: &str) {
        let kinds = self.sorted().into_iter().filter(|(kind, _)| kind.id == id);
        let kept: HashSet<usize> = kinds.flat_map(|(_, positions)| positions).collect();
        let mut positions = 0..;
        self.keep(|_| positions.next().is_some_and(|at| kept.contains(&at)));
    }

    /// Leaves out the records that only wait.
    pub fn keep_failures(&mut self) {
        self.keep(|target| target.status.is_failure());
    }

    /// Adds the records of a selection for the same action.
    pub fn merge(&mut self, other: Self) {
        for (endpoint, targets) in other.targets {
            self.targets.entry(endpoint).or_default().extend(targets);
        }
        self.put_in_order();
    }

    /// No records.
    pub fn empty(kind: ActionKind) -> Self {
        Self {
            kind,
            targets: BTreeMap::new(),
            answered_requests: 0,
        }
    }

    fn all(&self) -> impl Iterator<Item = &Target> {
        self.targets.values().flatten()
    }

    fn sorted(&self) -> Vec<(ErrorKind, Vec<usize>)> {
        kinds::sort(self.all().map(|target| (target.status, &*target.error)))
    }

    fn keep(&mut self, mut wanted: impl FnMut(&Target) -> bool) {
        self.targets.retain(|_, targets| {
            targets.retain(&mut wanted);
            !targets.is_empty()
        });
    }

    fn put_in_order(&mut self) {
        for targets in self.targets.values_mut() {
            targets.sort_unstable_by_key(|target| target.sequence);
            targets.dedup_by_key(|target| target.sequence);
            // Skipping a blocker first would release, and run, what was to be skipped too.
            if self.kind == ActionKind::Skip {
                targets.reverse();
            }
        }
    }
}

#[doc(hidden)]
impl SqlStore {
    /// Every record that matches and allows this action, whatever the query's `limit`. A request
    /// is resubmitted only by its id: its caller has had an answer, and may have asked again.
    pub async fn select(
        &self,
        query: &Query,
        errors: Option<&ErrorFilter>,
        kind: ActionKind,
    ) -> Result<Selection, StoreError> {
        self.read(async |tx| {
            let mut selection = Selection::empty(kind);
            let takes_requests = kind != ActionKind::Resubmit || query.message_id.is_some();
            let statuses = find::statuses(query, errors).into_iter();
            for status in statuses.filter(|status| status.allows(kind)) {
                let mut query = query.clone();
                (query.status, query.limit) = (Some(status), Some(STEP));
                loop {
                    let page = find::page(tx, &query, errors).await?;
                    let full = page.len() == STEP;
                    query.before = page.last().map(|stored| stored.entry.sequence);
                    for stored in page.into_iter().filter(|s| !s.entry.state.kept_by_broker) {
                        let (entry, endpoint) = (stored.entry, stored.endpoint);
                        if entry.state.kept.is_request && !takes_requests {
                            selection.answered_requests += 1;
                            continue;
                        }
                        let error = entry.state.reason.as_deref().unwrap_or_default();
                        selection.targets.entry(endpoint).or_default().push(Target {
                            sequence: entry.sequence,
                            message_id: entry.arrival.message_id,
                            actions: entry.state.actions.len(),
                            status,
                            error: error[..error.floor_char_boundary(MOST_OF_ERROR)].into(),
                        });
                    }
                    if !full {
                        break;
                    }
                }
            }
            selection.put_in_order();
            Ok(selection)
        })
        .await
    }

    /// How many records an [`act_on`](Self::act_on) changed, for a caller that got no answer.
    pub async fn acted_on(
        &self,
        selection: &Selection,
        by: &str,
        at: SystemTime,
    ) -> Result<u64, StoreError> {
        self.read(async |tx| {
            let seen: HashMap<_, _> = selection.all().map(|t| (t.sequence, t.actions)).collect();
            let ids = Vec::from_iter(seen.keys().map(|&sequence| table::id(sequence)));
            let among_ids = format!("id {}", tx.dialect.in_list("$1"));
            let mut acted = 0;
            for step in ids.chunks(STEP) {
                for stored in table::select(tx, &among_ids, values![step.to_vec()]).await? {
                    let next = stored.entry.state.actions.get(seen[&stored.entry.sequence]);
                    acted += u64::from(next.is_some_and(|next| next.by == by && next.at == at));
                }
            }
            Ok(acted)
        })
        .await
    }
}
