//! Gathers the report on a bus's health.

use super::Bus;
use super::health::Report;

impl Bus {
    /// Liveness, readiness, and each endpoint's role and waits. It does no I/O.
    pub fn health_report(&self) -> Report {
        let running = self.running();
        let (shared, troubles) = (&running.shared, running.shared.troubles.all());
        let waits_of = |name: &str| {
            let own = troubles.iter().filter(|(_, endpoint, _)| endpoint == name);
            let mut waits = Vec::from_iter(own.map(|(.., wait)| wait.clone()));
            // Several parts meet the same outage.
            waits.dedup_by(|later, first| later.reason == first.reason);
            waits
        };
        let broker = shared.troubles.note_broker(shared.transport.health());
        let is_cut_off = broker.is_some() || troubles.iter().any(|(part, ..)| part.is_outage());
        let endpoints = running.endpoints.iter();
        // A driver that has stopped takes no more turns.
        let is_live = shared.is_stopping() || endpoints.clone().all(|each| each.stuck().is_none());
        Report {
            is_live,
            is_ready: is_live && !shared.is_stopping() && !is_cut_off,
            waits: broker.into_iter().chain(waits_of("")).collect(),
            endpoints: (endpoints.map(|each| each.report(waits_of(&each.hosted().name)))).collect(),
        }
    }
}
