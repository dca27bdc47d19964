//! The counts of several endpoints, added up.

use std::collections::BTreeMap;

use nimbus_core::store::Status;
use nimbus_resolver::operator::EndpointCounts;

#[derive(Default)]
pub(super) struct Totals {
    statuses: BTreeMap<Status, u64>,
    pub blocked_sessions: u64,
}

impl Totals {
    pub(super) fn of<'a>(endpoints: impl IntoIterator<Item = &'a EndpointCounts>) -> Self {
        let mut totals = Self::default();
        for endpoint in endpoints {
            totals.blocked_sessions += endpoint.blocked_sessions;
            for (&status, count) in &endpoint.statuses {
                *totals.statuses.entry(status).or_default() += count;
            }
        }
        totals
    }

    pub(super) fn failures(&self) -> u64 {
        let failures = Status::ALL.iter().filter(|status| status.is_failure());
        failures.map(|&status| self.count(status)).sum()
    }

    pub(super) fn count(&self, status: Status) -> u64 {
        self.statuses.get(&status).copied().unwrap_or_default()
    }
}
