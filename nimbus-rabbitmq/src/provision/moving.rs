//! Plans the move of a command from one endpoint to another.

use std::collections::BTreeSet;

use nimbus_core::catalog::{Catalog, Kind};
use nimbus_core::topology::Topology;

use super::claims::{Scope, name_of};
use super::handover::Handover;
use super::layout::Layout;
use super::management::Live;
use super::step::Step;
use super::survey::Survey;
use super::{Finding, Plan, ProvisionError, Severity, audit, conclude, without_management};
use crate::admin::{Admin, Binding, Load, Marker};
use crate::failure::Failure;
use crate::names;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Mode {
    Prepare,
    Ordered,
    Unordered,
}

pub(super) struct Move<'a> {
    catalog: &'a Catalog,
    /// The command's topic.
    command: String,
    from: &'a str,
    to: &'a str,
}

impl<'a> Move<'a> {
    pub(super) fn new(
        catalog: &'a Catalog,
        layout: Layout<'_>,
        command: &str,
        from: &'a str,
        to: &'a str,
    ) -> Result<Self, String> {
        let commands = catalog
            .messages
            .iter()
            .filter(|message| message.kind == Kind::Command);
        let named = commands.filter(|each| {
            [&each.name, &each.topic, &each.urn]
                .iter()
                .any(|name| *name == command)
        });
        let topics: BTreeSet<&str> = named.map(|message| message.topic.as_str()).collect();
        let command = match Vec::from_iter(topics)[..] {
            [topic] => topic.to_owned(),
            [] => {
                return Err(format!(
                    "the catalog has no command `{command}`. `nb list` shows those it has"
                ));
            }
            ref several => {
                return Err(format!(
                    "`{command}` fits several commands. Write one of: {}",
                    several.join(", ")
                ));
            }
        };
        match layout.owner(&command).map(|queue| &queue.name) {
            _ if from == to => Err(format!(
                "`{command}` cannot move from `{from}` to the same endpoint"
            )),
            _ if !names::fits(from) => {
                Err("the endpoint to move from has no usable name".to_owned())
            }
            Some(owner) if owner == to => Ok(Self {
                catalog,
                command,
                from,
                to,
            }),
            _ => Err(format!(
                "in this catalog the endpoint `{to}` does not consume `{command}`. Give it the \
                 handler, mark the one in `{from}` as `draining`, and move the command then"
            )),
        }
    }

    pub(super) async fn run(
        &self,
        admin: &mut Admin,
        whole: Layout<'_>,
        live: Option<&Live>,
        mode: Mode,
    ) -> Result<Plan, ProvisionError> {
        let Self {
            command, from, to, ..
        } = self;
        let (family, held) = self.family(admin, whole).await?;
        let topology = part(whole, &family);
        let layout = Layout {
            topology: &topology,
            ..whole
        };
        let backlog = admin.load(from).await?;
        let claim = admin.marker(&names::claim(command), to).await?;

        let is_moved = claim == Marker::Expected;
        let mut survey = Survey::new(admin, layout);
        match claim {
            Marker::Other(owner) if !held.contains(command) => {
                let owner = name_of(owner.as_deref());
                let message = format!(
                    "the command `{command}` belongs to the endpoint `{owner}`, not to `{from}`"
                );
                survey
                    .findings
                    .push(Finding::conflict("claimed-command", message));
                return conclude(survey, false).await;
            }
            Marker::Absent if backlog.is_none() => {
                let message = format!(
                    "the broker has no queue `{from}`, and no endpoint has claimed `{command}`"
                );
                survey
                    .findings
                    .push(Finding::conflict("unknown-endpoint", message));
            }
            _ => {}
        }
        survey.version().await?;
        survey.entities(live).await?;
        survey.claims(Scope::TakingFrom(from)).await?;
        for unowned in held
            .iter()
            .filter(|command| layout.owner(command).is_none())
        {
            survey
                .steps
                .push(Step::Unmark(names::claim(unowned), (*from).to_owned()));
        }

        let leaving = family.iter().filter(|command| {
            layout
                .owner(command)
                .is_none_or(|owner| owner.name != *from)
        });
        let routes: BTreeSet<&String> = leaving
            .flat_map(|command| layout.bases(command).iter().chain([command]))
            .collect();
        if let Some(live) = live {
            let old = live
                .bindings
                .iter()
                .filter(|each| each.destination == *from && routes.contains(&each.source));
            survey.steps.extend(old.cloned().map(Step::Unbind));
            let second = audit::second_consumers(layout, live, &survey.steps);
            // Several second consumers are unbound one after the other.
            let severity = if is_moved {
                Severity::Warning
            } else {
                Severity::Conflict
            };
            let second = second.into_iter().map(|(_, finding)| Finding {
                severity,
                ..finding
            });
            survey.findings.extend(second);
        } else {
            for topic in routes {
                let steps = if held.contains(topic) {
                    &mut survey.steps
                } else {
                    &mut survey.precautions
                };
                steps.push(Step::Unbind(Binding::to_exchange(topic, from)));
                // MyServiceBus binds straight to its queue.
                survey
                    .precautions
                    .push(Step::Unbind(Binding::to_queue(topic, from)));
            }
            // The new owner cannot have been bound to what the old one still claims.
            let is_new = |step: &mut Step| matches!(step, Step::Bind(binding) if binding.destination == *to && held.contains(&binding.source));
            survey
                .steps
                .extend(survey.precautions.extract_if(.., is_new));
            survey.findings.push(without_management());
        }
        let handover = Handover::new(self.catalog, from, &survey);
        if mode == Mode::Prepare {
            survey.retain(Step::is_groundwork);
            handover.announce(&mut survey).await?;
            return conclude(survey, true).await;
        }
        let fenced = handover.check(&mut survey, mode == Mode::Ordered).await?;
        if let Some(Load {
            messages: waiting @ 1..,
            ..
        }) = backlog.filter(|_| fenced.is_empty())
        {
            let message = format!(
                "the queue `{from}` still holds messages ({waiting}). Keep its `draining` handler running until it is empty"
            );
            survey
                .findings
                .push(Finding::warning("not-drained", message));
        }
        let plan = survey.plan();
        if plan.has_conflicts() {
            return Err(ProvisionError::Conflicts(plan));
        }
        handover.carry_out(&mut survey, &fenced).await?;
        Ok(Plan {
            applied: true,
            ..plan
        })
    }

    /// The command, with those that cannot move apart from it because an endpoint subscribes to a
    /// base that they share. Then those of them that the old endpoint has claimed.
    async fn family(
        &self,
        admin: &mut Admin,
        layout: Layout<'_>,
    ) -> Result<(BTreeSet<String>, BTreeSet<String>), Failure> {
        let (mut family, mut held) = (BTreeSet::new(), BTreeSet::new());
        let mut next = vec![&self.command];
        while let Some(command) = next.pop() {
            if !family.insert(command.clone()) {
                continue;
            }
            for topic in layout.bases(command).iter().chain([command]) {
                if layout.is_command(topic) {
                    match admin.marker(&names::claim(topic), self.from).await? {
                        Marker::Expected => held.insert(topic.clone()),
                        Marker::Other(Some(owner)) if owner == names::IN_TRANSIT => {
                            held.insert(topic.clone())
                        }
                        _ => false,
                    };
                }
                let mut queues = layout.topology.queues.iter();
                let is_consumed = queues.any(|queue| {
                    queue.subscriptions.contains(topic) || queue.draining.contains(topic)
                });
                if is_consumed || held.contains(topic) {
                    next.extend(
                        layout
                            .commands_reaching(topic)
                            .filter(|other| !family.contains(*other)),
                    );
                }
            }
        }
        Ok((family, held))
    }
}

/// The topology, as far as it concerns these commands.
fn part(layout: Layout<'_>, commands: &BTreeSet<String>) -> Topology {
    let identities: BTreeSet<&String> = commands
        .iter()
        .flat_map(|command| layout.bases(command).iter().chain([command]))
        .collect();
    let mut part = layout.topology.clone();
    part.topics.retain(|topic| identities.contains(&topic.name));
    for queue in &mut part.queues {
        queue.claims.retain(|command| commands.contains(command));
        queue
            .subscriptions
            .retain(|topic| identities.contains(topic));
    }
    part.queues.retain(|queue| !queue.claims.is_empty());
    part
}
