//! Resubmit and skip by filter: first see what matches, then act on exactly that.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::SystemTime;

use nimbus_core::__tooling::ledger::Entry;
use nimbus_core::Result;
use nimbus_core::store::{Action, ActionKind, Query, Status, StoreError};

use crate::SqlStore;
use crate::db::Access;
use crate::read::find;
use crate::table::key::digest;

/// How many records one query reads, and one transaction changes.
const STEP: usize = 500;

/// The records that matched a filter and allowed an action, as they were at that moment.
#[derive(Clone, Debug)]
pub struct Selection {
    kind: ActionKind,
    /// By endpoint, in the order in which to act.
    targets: BTreeMap<String, Vec<Target>>,
}

#[derive(Clone, Debug)]
struct Target {
    sequence: u64,
    message_id: Arc<str>,
    /// How many actions it had had. With one more, another operator was first.
    actions: usize,
}

impl Selection {
    /// How many records there are.
    pub fn count(&self) -> u64 {
        self.by_endpoint().map(|(_, count)| count).sum()
    }

    /// How many records each endpoint has.
    pub fn by_endpoint(&self) -> impl Iterator<Item = (&str, u64)> {
        (self.targets.iter()).map(|(endpoint, targets)| (endpoint.as_str(), targets.len() as u64))
    }

    /// The [`Query::before`] that keeps later arrivals out when the filter is run again.
    pub fn before(&self) -> u64 {
        let sequences = self.targets.values().flatten().map(|t| t.sequence);
        sequences.max().map_or(0, |newest| newest + 1)
    }

    /// A text that changes when the records do, or when anyone acts on one of them.
    pub fn fingerprint(&self) -> String {
        let targets = self.targets.values().flatten();
        let seen = targets.map(|target| format!("{}:{} ", target.sequence, target.actions));
        digest(&[&self.kind.to_string(), &String::from_iter(seen)])
    }
}

impl SqlStore {
    /// Every record that matches and allows this action, whatever the query's `limit`.
    #[doc(hidden)]
    pub async fn select(
        &self,
        query: &Query,
        failure_group: Option<&str>,
        kind: ActionKind,
    ) -> Result<Selection, StoreError> {
        self.run(async {
            let mut targets = BTreeMap::<_, Vec<_>>::new();
            let mut tx = self.db().begin(Access::Read).await?;
            let wanted = |status: &&Status| query.status.is_none_or(|only| only == **status);
            for status in Status::ALL.iter().filter(wanted).filter(|s| s.allows(kind)) {
                let mut query = query.clone();
                (query.status, query.limit) = (Some(*status), Some(STEP));
                loop {
                    let page = find::page(&mut tx, &query, failure_group).await?;
                    let full = page.len() == STEP;
                    query.before = page.last().map(|stored| stored.entry.sequence);
                    for stored in page.into_iter().filter(|s| !s.entry.state.kept_by_broker) {
                        targets.entry(stored.endpoint).or_default().push(Target {
                            sequence: stored.entry.sequence,
                            message_id: stored.entry.arrival.message_id,
                            actions: stored.entry.state.actions.len(),
                        });
                    }
                    if !full {
                        break;
                    }
                }
            }
            tx.commit().await?;
            for targets in targets.values_mut() {
                targets.sort_unstable_by_key(|target| target.sequence);
                // Skipping a blocker first would release, and run, what was to be skipped too.
                if kind == ActionKind::Skip {
                    targets.reverse();
                }
            }
            Ok(Selection { kind, targets })
        })
        .await
    }

    /// Acts on each selected record that nobody has acted on since, and gives their number.
    ///
    /// It commits in steps. After an error, the same call does the rest.
    #[doc(hidden)]
    pub async fn act_on(
        &self,
        selection: &Selection,
        by: &str,
        at: SystemTime,
    ) -> Result<u64, StoreError> {
        let action = Action::new(selection.kind, by, at);
        let mut acted = 0;
        for (endpoint, targets) in &selection.targets {
            for step in targets.chunks(STEP) {
                let ids = Vec::from_iter(step.iter().map(|target| &*target.message_id));
                let unchanged = |index: usize, entry: &Entry| {
                    let seen = &step[index];
                    (entry.sequence, entry.state.actions.len()) == (seen.sequence, seen.actions)
                };
                let act = super::act(self.db(), endpoint, &ids, &action, unchanged);
                acted += self.run(act).await?;
            }
        }
        Ok(acted)
    }
}
