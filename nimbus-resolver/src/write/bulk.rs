//! Resubmit and skip by filter: first see what matches, then act on exactly that.

use std::time::SystemTime;

use nimbus_core::__tooling::ledger::Entry;
use nimbus_core::Result;
use nimbus_core::store::{Action, StoreError};

use crate::SqlStore;
use crate::read::selection::Selection;

/// How many records one transaction changes.
const STEP: usize = 500;

impl SqlStore {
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
                let act = super::act(self, endpoint, &ids, &action, unchanged);
                acted += self.run(act).await?;
            }
        }
        Ok(acted)
    }
}
