//! The rule on the live broker: an endpoint claims a command before it subscribes.

use std::collections::BTreeSet;

use nimbus_core::__tooling::provision::findings::{self, through_base};
use nimbus_core::topology::Queue;

use super::Finding;
use super::management::Live;
use super::step::Step;
use super::survey::Survey;
use crate::admin::{Binding, Marker};
use crate::failure::Failure;
use crate::names;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Scope<'a> {
    /// Looks at bases only for what is new. Each look at a missing marker is an error in the
    /// broker's log, and an ordinary restart should cause none.
    Service,
    Everything,
    /// Everything, and this endpoint gives up its claims.
    TakingFrom(&'a str),
}

impl Scope<'_> {
    fn yields(self, owner: Option<&str>) -> bool {
        matches!(self, Self::TakingFrom(from) if [Some(from), Some(names::IN_TRANSIT)].contains(&owner))
    }
}

impl Survey<'_> {
    pub(super) async fn claims(&mut self, scope: Scope<'_>) -> Result<(), Failure> {
        for queue in &self.layout.topology.queues {
            let mut unclaimed = BTreeSet::new();
            for command in &queue.claims {
                let name = names::claim(command);
                let claim = self.marker(&name, &queue.name).await?;
                if claim
                    .as_ref()
                    .is_some_and(|claim| *claim != Marker::Expected)
                    && !matches!(scope, Scope::TakingFrom(_))
                    && self
                        .is_promised(command, queue, claim == Some(Marker::Absent))
                        .await?
                {
                    continue;
                }
                let is_new = match claim {
                    Some(Marker::Other(owner)) if !scope.yields(owner.as_deref()) => {
                        self.contest(command, claimed(command, owner.as_deref(), queue));
                        // Only a race can have left this binding.
                        let binding = Binding::to_exchange(command, &queue.name);
                        self.precautions.push(Step::Unbind(binding));
                        continue;
                    }
                    Some(Marker::Other(owner)) => {
                        self.steps
                            .push(Step::Unmark(name.clone(), owner.unwrap_or_default()));
                        true
                    }
                    marker => marker == Some(Marker::Absent),
                };
                if is_new {
                    self.steps.push(Step::Mark(name, queue.name.clone()));
                    unclaimed.insert(command);
                }
                self.bases(queue, command, is_new, scope).await?;
            }
            let all = scope != Scope::Service || !self.admin.has_exchange(&queue.name).await?;
            for topic in &queue.subscriptions {
                if (all || unclaimed.contains(topic)) && !self.layout.brings(topic, &self.awaited) {
                    self.unknown_child(queue, topic, scope).await?;
                }
            }
        }
        let (layout, awaited) = (self.layout, self.awaited.clone());
        self.retain(|step| match step {
            Step::Bind(binding) if layout.subscriptions().any(|each| each == *binding) => {
                !layout.brings(&binding.source, &awaited)
            }
            _ => true,
        });
        Ok(())
    }

    /// Whether a prepared move decides who gets a command that this endpoint does not have yet.
    async fn is_promised(
        &mut self,
        command: &str,
        queue: &Queue,
        unclaimed: bool,
    ) -> Result<bool, Failure> {
        match self.marker(&names::next(command), &queue.name).await? {
            Some(Marker::Expected) => {
                self.findings.push(findings::awaited(command, &queue.name));
                self.awaited.insert(command.to_owned());
            }
            Some(Marker::Other(next)) if unclaimed => {
                self.contest(command, claimed(command, next.as_deref(), queue));
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// Ends the subscriptions of `draining` handlers, except where the endpoint is still a
    /// command's owner. The former subscriber of an event that became a command never was.
    pub(super) async fn draining(&mut self, live: Option<&Live>) -> Result<(), Failure> {
        for queue in self.layout.own() {
            for topic in &queue.draining {
                let mut is_owner = false;
                for command in self.layout.commands_reaching(topic) {
                    is_owner |= match self.marker(&names::claim(command), &queue.name).await? {
                        Some(Marker::Other(_)) => false,
                        // A move is exchanging the claim, or will.
                        Some(Marker::Absent) => {
                            self.admin.has_exchange(&names::next(command)).await?
                        }
                        Some(Marker::Expected) | None => true,
                    };
                }
                if !is_owner {
                    self.unbind(Binding::to_exchange(topic, &queue.name), live);
                }
            }
        }
        Ok(())
    }

    fn contest(&mut self, topic: &str, finding: Finding) {
        self.contested.insert(topic.to_owned());
        self.findings.push(finding);
    }

    /// A subscriber of a base may not know the command, and so has claimed only the base.
    async fn bases(
        &mut self,
        queue: &Queue,
        command: &str,
        is_new: bool,
        scope: Scope<'_>,
    ) -> Result<(), Failure> {
        for base in self.layout.bases(command) {
            let name = names::base(base);
            let exists = self.admin.has_exchange(&name).await;
            let unmarked = self.permitted(exists)? == Some(false);
            if unmarked
                && !self
                    .steps
                    .iter()
                    .any(|step| matches!(step, Step::Mark(marked, _) if *marked == name))
            {
                self.steps.push(Step::Mark(name, command.to_owned()));
            }
            let worth_a_look = is_new || unmarked || scope != Scope::Service;
            if worth_a_look
                && self.layout.is_command(base)
                && !queue.claims.contains(base)
                && let Some(Marker::Other(owner)) =
                    self.marker(&names::claim(base), &queue.name).await?
                && !scope.yields(owner.as_deref())
            {
                self.contest(
                    command,
                    through_base(command, base, &queue.name, name_of(owner.as_deref())),
                );
            }
        }
        Ok(())
    }

    /// The other way round: the topic is a base of a command that this catalog does not have.
    async fn unknown_child(
        &mut self,
        queue: &Queue,
        topic: &str,
        scope: Scope<'_>,
    ) -> Result<(), Failure> {
        if let Some(Marker::Other(Some(command))) = self.marker(&names::base(topic), "").await?
            && !queue.claims.contains(&command)
            && let Some(Marker::Other(owner)) =
                self.marker(&names::claim(&command), &queue.name).await?
            && !(scope.yields(owner.as_deref()) && self.layout.is_command(&command))
        {
            self.contest(
                topic,
                through_base(&command, topic, name_of(owner.as_deref()), &queue.name),
            );
        }
        Ok(())
    }
}

pub(super) fn name_of(owner: Option<&str>) -> &str {
    owner.unwrap_or("(a name too long for RabbitMQ's answer)")
}

fn claimed(command: &str, owner: Option<&str>, queue: &Queue) -> Finding {
    let (owner, endpoint) = (name_of(owner), &queue.name);
    if owner == names::IN_TRANSIT {
        let message = format!(
            "the endpoint `{endpoint}` cannot consume the command `{command}`, which is moving to \
             another. If that `nb topology move` was cut short, run it again"
        );
        return Finding::conflict("claimed-command", message);
    }
    findings::claimed(command, owner, endpoint)
}
