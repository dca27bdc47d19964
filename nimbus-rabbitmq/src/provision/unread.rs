//! Messages that nobody would read: in a queue without a consumer, or for want of a queue.

use std::collections::BTreeSet;

use nimbus_core::__tooling::provision::findings::no_handler;

use super::management::Live;
use super::queues::QueueSpec;
use super::step::Step;
use super::survey::Survey;
use super::{Finding, audit};
use crate::admin::{Binding, Load};
use crate::failure::{Failure, RESOURCE_LOCKED};
use crate::names;

impl Survey<'_> {
    /// `endpoints` are the catalog's own, with or without handlers.
    pub(super) async fn unread_queues(
        &mut self,
        endpoints: &BTreeSet<&str>,
        live: Option<&Live>,
    ) -> Result<(), Failure> {
        let layout = self.layout;
        let mut queues = live
            .map(|live| audit::subscribers(layout, live))
            .unwrap_or_default();
        queues.extend(
            layout
                .topology
                .queues
                .iter()
                .map(|queue| queue.name.as_str()),
        );
        queues.extend(endpoints.iter().filter(|name| names::fits(name)));
        for name in queues {
            // Another connection's exclusive queue cannot be looked at, and has its reader.
            let load = match self.load(name).await {
                Err(failure) if failure.is(RESOURCE_LOCKED) => None,
                load => load?.flatten(),
            };
            let Some(Load {
                messages: waiting @ 1..,
                consumers,
            }) = load
            else {
                continue;
            };
            if endpoints.contains(name) && layout.own().all(|queue| queue.name != name) {
                self.findings.push(no_handler(name, waiting.into()));
            } else if consumers == 0 {
                let message = format!(
                    "the queue `{name}` holds messages ({waiting}) and has no consumer. Start the \
                     program that hosts its endpoint, or check that one does"
                );
                self.findings
                    .push(Finding::warning("unread-queue", message));
            }
        }
        Ok(())
    }

    /// The queues of external endpoints that have not started yet. Declaring one is the user's
    /// choice, since its service cannot start if it wants other arguments.
    pub(super) async fn external_queues(&mut self, declare: bool) -> Result<(), Failure> {
        let queues = self.layout.topology.queues.iter();
        for queue in queues.filter(|queue| queue.external && names::fits(&queue.name)) {
            let name = &queue.name;
            let Some(None) = self.load(name).await? else {
                continue;
            };
            if !declare {
                let message = format!(
                    "the external endpoint `{name}` has no queue until it first starts, so its events \
                     are lost and its commands fail. Start it, or declare its queue with \
                     `nb topology apply --external`"
                );
                self.findings.push(Finding::warning("no-queue", message));
                continue;
            }
            let spec = QueueSpec::external(name, self.layout.quorum);
            self.steps.extend([
                Step::Exchange(name.clone()),
                Step::Bind(spec.inlet()),
                Step::Queue(spec),
            ]);
            let topics = queue.subscriptions.iter();
            let topics = topics.filter(|topic| !self.layout.brings(topic, &self.awaited));
            self.steps
                .extend(topics.map(|topic| Step::Bind(Binding::to_exchange(topic, name))));
        }
        Ok(())
    }
}
