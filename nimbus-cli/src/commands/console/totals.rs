//! The counts of several endpoints, added up.

use nimbus_core::store::Status;

use crate::commands::resolver::service::Service;

#[derive(Clone, Copy)]
pub(super) struct Totals<'a>(pub &'a [Service]);

impl Totals<'_> {
    pub(super) fn count(self, status: Status) -> u64 {
        self.0.iter().map(|service| service.count(status)).sum()
    }

    pub(super) fn failures(self) -> u64 {
        let failures = Status::ALL.iter().filter(|status| status.is_failure());
        failures.map(|&status| self.count(status)).sum()
    }

    pub(super) fn blocked_sessions(self) -> u64 {
        self.0
            .iter()
            .map(|service| service.counts.blocked_sessions)
            .sum()
    }

    /// How many endpoints have pending work and no live replica.
    pub(super) fn unattended(self) -> u64 {
        self.0
            .iter()
            .filter(|service| service.is_unattended())
            .count() as u64
    }
}
