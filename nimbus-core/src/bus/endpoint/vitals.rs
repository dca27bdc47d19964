//! What a driver last saw of its endpoint, for the report on health.

use std::time::SystemTime;

use crate::bus::health::{EndpointReport, Role, Wait};

/// One look at an endpoint.
#[derive(Clone, Copy)]
pub(super) struct Sample {
    pub(super) role: Role,
    pub(super) running: usize,
    pub(super) waiting: usize,
    /// Whether messages wait while every slot is taken.
    pub(super) is_saturated: bool,
}

pub(super) struct Vitals {
    last: Sample,
    role_since: SystemTime,
    saturated_since: SystemTime,
}

impl Vitals {
    pub(super) fn new(role: Role, now: SystemTime) -> Self {
        Self {
            last: Sample {
                role,
                running: 0,
                waiting: 0,
                is_saturated: false,
            },
            role_since: now,
            saturated_since: now,
        }
    }

    pub(super) fn note(&mut self, sample: Sample, now: SystemTime) {
        self.take_role(sample.role, now);
        if !self.last.is_saturated {
            self.saturated_since = now;
        }
        self.last = sample;
    }

    pub(super) fn take_role(&mut self, role: Role, now: SystemTime) {
        if role != self.last.role {
            (self.last.role, self.role_since) = (role, now);
        }
    }

    pub(super) fn report(&self, name: &str, mut waits: Vec<Wait>) -> EndpointReport {
        let last = self.last;
        waits.extend(last.is_saturated.then(|| Wait {
            reason:
                "messages wait for a handler to finish, since its concurrency is used up".into(),
            since: self.saturated_since,
        }));
        EndpointReport {
            name: name.to_owned(),
            role: last.role,
            since: self.role_since,
            running: last.running,
            waiting: last.waiting,
            waits,
        }
    }
}
