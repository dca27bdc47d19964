//! What a service does about its own part of the topology when it connects.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use nimbus_core::__tooling::provision::findings;
use nimbus_core::__tooling::text::printable;
use nimbus_core::topology::Topology;
use nimbus_core::transport::TransportError;

use super::audit;
use super::claims::Scope;
use super::entities::{accept, declare_topic};
use super::layout::Layout;
use super::management::Live;
use super::step::Step;
use super::survey::{Survey, mark_version};
use crate::admin::{Admin, Marker};
use crate::connection::Connection;
use crate::names;
use crate::settings::Settings;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Occasion {
    Start,
    /// After a lost connection, queue or exchange. The service runs already, so it is not refused
    /// for a command that has moved: it goes on without it.
    Recovery,
    /// Nothing is known to be wrong. It binds again, and neither claims nor declares a queue.
    Upkeep,
}

/// What a service has learnt about its place on the broker.
#[derive(Clone, Default)]
pub(crate) struct Standing {
    /// The commands that a prepared move will bring to it.
    pub(crate) awaited: BTreeSet<String>,
    /// For the queues that it could compare: after how many deliveries they drop a message.
    pub(crate) delivery_limits: BTreeMap<String, Option<u32>>,
    /// Who else gets a command that it owns.
    pub(crate) second_consumer: Option<String>,
}

pub(crate) async fn for_service(
    connection: &Arc<Connection>,
    settings: &Settings,
    topology: &Topology,
    occasion: Occasion,
    standing: &mut Standing,
) -> Result<(), TransportError> {
    let layout = Layout::new(topology, settings.quorum);
    accept(layout.unusable_names())?;
    let live = match occasion {
        Occasion::Start => Live::read(settings).await?,
        Occasion::Upkeep => Live::read(settings).await.unwrap_or_else(|error| {
            tracing::warn!(%error, "second consumers cannot be looked for");
            None
        }),
        Occasion::Recovery if settings.verify_only => return Ok(()),
        Occasion::Recovery => None,
    };
    if let Some(live) = &live {
        standing.second_consumer = second_consumer(layout, live, occasion)?;
    }
    let mut admin = Admin::new(connection);
    let mut service = Service {
        admin: &mut admin,
        layout,
        live: live.as_ref(),
        occasion,
        standing,
    };
    let outcome = match settings.verify_only {
        true => service.verify().await,
        false => service.declare().await,
    };
    admin.close().await;
    outcome
}

/// A newcomer that would be a second consumer is refused. The owner is not: that would be an
/// outage, and would leave the command to the other consumer alone.
fn second_consumer(
    layout: Layout<'_>,
    live: &Live,
    occasion: Occasion,
) -> Result<Option<String>, TransportError> {
    let mut reports = Vec::new();
    for (command, finding) in audit::second_consumers(layout, live, &[]) {
        let Some(endpoint) = layout.owner(&command).map(|queue| &queue.name) else {
            continue;
        };
        if live.owner(&command) == Some(endpoint) {
            reports.push(printable(&finding.message).into_owned());
        } else if occasion == Occasion::Start
            && live.markers.get(&names::next(&command)) != Some(endpoint)
        {
            accept([finding])?;
        }
    }
    reports
        .iter()
        .for_each(|report| tracing::error!("{report}"));
    Ok(reports.into_iter().next())
}

struct Service<'a> {
    admin: &'a mut Admin,
    layout: Layout<'a>,
    live: Option<&'a Live>,
    occasion: Occasion,
    standing: &'a mut Standing,
}

impl Service<'_> {
    async fn declare(&mut self) -> Result<(), TransportError> {
        if self.occasion != Occasion::Upkeep {
            accept(mark_version(self.admin).await?)?;
        }
        for topic in self.layout.topics() {
            declare_topic(self.admin, topic).await?;
        }
        let steps = self.survey().await?;
        if steps.iter().any(Step::is_claim) {
            self.admin.lock().await?;
            let subscribed = async {
                let steps = self.survey().await?;
                self.subscribe(steps).await
            };
            let subscribed = subscribed.await;
            self.admin.unlock().await;
            subscribed?;
        } else {
            self.subscribe(steps).await?;
        }
        for binding in self.layout.base_bindings() {
            self.admin.bind(&binding).await?;
        }
        Ok(())
    }

    /// Makes every check before the first claim or binding, so that a refused service leaves none.
    async fn survey(&mut self) -> Result<Vec<Step>, TransportError> {
        let layout = self.layout;
        let mut survey = Survey::new(self.admin, layout);
        survey.claims(Scope::Service).await?;
        survey.draining(None).await?;
        let findings = survey.plan().findings;
        let Survey {
            mut steps,
            precautions,
            contested: mut withheld,
            awaited,
            ..
        } = survey;
        match self.occasion {
            Occasion::Start => accept(findings)?,
            Occasion::Recovery if withheld.is_empty() => {}
            Occasion::Recovery => {
                tracing::warn!(topics = ?withheld, "another endpoint consumes these now, so only what is queued here is handled");
            }
            // A claim that is gone was pruned on purpose.
            Occasion::Upkeep => {
                let commands = layout.commands().map(|topic| &topic.name);
                withheld.extend(
                    commands
                        .filter(|command| is_claimed_in(&steps, command))
                        .cloned(),
                );
            }
        }
        withheld.extend(awaited.iter().cloned());
        self.standing.awaited = awaited;
        let subscriptions = layout.subscriptions();
        let subscriptions = Vec::from_iter(
            subscriptions.filter(|binding| !layout.brings(&binding.source, &withheld)),
        );
        let commands = subscriptions
            .iter()
            .flat_map(|binding| layout.commands_reaching(&binding.source));
        let kept: BTreeSet<String> = commands.map(|command| names::claim(command)).collect();
        steps.retain(|step| {
            !step.is_claim() || matches!(step, Step::Mark(name, _) if kept.contains(name))
        });
        let inlets = layout.queues().map(|queue| queue.inlet());
        steps.extend(inlets.chain(subscriptions).map(Step::Bind));
        steps.extend(precautions);
        Ok(steps)
    }

    async fn subscribe(&mut self, steps: Vec<Step>) -> Result<(), TransportError> {
        for queue in self
            .layout
            .queues()
            .filter(|_| self.occasion != Occasion::Upkeep)
        {
            declare_topic(self.admin, &queue.name).await?;
            let declared = queue.declare(self.admin, self.live).await?;
            accept(declared.findings)?;
            // Only the start has seen the policies.
            self.standing
                .delivery_limits
                .entry(queue.name)
                .or_insert(declared.delivery_limit);
        }
        for (done, step) in steps.iter().enumerate() {
            if !self.may_still(step).await? {
                continue;
            }
            match (step.run(self.admin).await, step) {
                (Err(TransportError::Refused(why)), Step::Unbind(_)) => {
                    tracing::warn!(%why, "a subscription could not be ended. Run `nb topology apply`");
                }
                // Such as a binding that the user has no permission for.
                (Err(error @ TransportError::Refused(_)), _) => {
                    take_back_claims(self.admin, self.layout, &steps[..done]).await?;
                    return Err(error);
                }
                (outcome, _) => outcome?,
            }
        }
        Ok(())
    }

    /// Without the lock, a move may have begun since the survey. It takes the claim away and
    /// pauses before it unbinds, so a binding that follows a look at the claim is removed too.
    async fn may_still(&mut self, step: &Step) -> Result<bool, TransportError> {
        let Step::Bind(binding) = step else {
            return Ok(true);
        };
        for command in self.layout.commands_reaching(&binding.source) {
            if self
                .admin
                .marker(&names::claim(command), &binding.destination)
                .await?
                != Marker::Expected
            {
                return Ok(false);
            }
        }
        Ok(true)
    }

    async fn verify(&mut self) -> Result<(), TransportError> {
        let mut survey = Survey::new(self.admin, self.layout);
        survey.version().await?;
        // A limited user cannot record the version.
        survey.steps.clear();
        survey.entities(self.live).await?;
        survey.claims(Scope::Everything).await?;
        if self.occasion == Occasion::Start {
            accept(survey.plan().findings)?;
            self.standing.delivery_limits = survey.delivery_limits.clone();
        } else {
            // A running service goes on without a command that has moved or was pruned.
            let (layout, mut gone) = (self.layout, survey.contested.clone());
            let commands = layout.commands().map(|topic| &topic.name);
            gone.extend(
                commands
                    .filter(|command| is_claimed_in(&survey.steps, command))
                    .cloned(),
            );
            survey.retain(|step| match step {
                Step::Bind(binding) => !layout.brings(&binding.source, &gone),
                step => step.is_groundwork(),
            });
        }
        self.standing.awaited = survey.awaited.clone();
        accept(findings::missing(&survey.plan().changes))
    }
}

fn is_claimed_in(steps: &[Step], command: &str) -> bool {
    let claim = names::claim(command);
    steps
        .iter()
        .any(|step| matches!(step, Step::Mark(name, _) if *name == claim))
}

/// Undoes the new claims among `steps`, and first the subscriptions that needed them.
async fn take_back_claims(
    admin: &mut Admin,
    layout: Layout<'_>,
    steps: &[Step],
) -> Result<(), TransportError> {
    let is_new = |command: &String| is_claimed_in(steps, command);
    for step in steps.iter().rev() {
        match step {
            Step::Bind(binding) if layout.commands_reaching(&binding.source).any(is_new) => {
                let is_all_new = layout.commands_reaching(&binding.source).all(is_new);
                if !is_all_new {
                    // An older claim relies on this subscription, so the claims have to stay too.
                    return Ok(());
                }
                admin.unbind(binding).await?;
            }
            Step::Mark(name, _) => admin.delete_exchange(name).await?,
            _ => {}
        }
    }
    Ok(())
}
