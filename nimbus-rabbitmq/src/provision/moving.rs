//! Plans the move of a command from one endpoint to another.

use std::collections::BTreeSet;

use nimbus_core::__tooling::provision::{Family, Mode, Move};

use super::claims::{Scope, name_of};
use super::handover::Handover;
use super::layout::Layout;
use super::management::Live;
use super::step::Step;
use super::survey::Survey;
use super::{Plan, ProvisionError, Severity, audit, conclude, without_management};
use crate::admin::{Admin, Binding, Marker};
use crate::failure::Failure;
use crate::names;

pub(super) async fn run(
    task: &Move<'_>,
    admin: &mut Admin,
    whole: Layout<'_>,
    live: Option<&Live>,
) -> Result<Plan, ProvisionError> {
    let Move {
        command,
        from,
        to,
        mode,
        ..
    } = task;
    let Family {
        commands: family,
        held,
        topology,
    } = task.family(whole.routes, held(task, admin, whole).await?);
    let layout = Layout::new(&topology, whole.quorum);
    let backlog = admin.load(from).await?;
    let claim = admin.marker(&names::claim(command), to).await?;

    let is_moved = claim == Marker::Expected;
    let mut survey = Survey::new(admin, layout);
    match claim {
        Marker::Other(owner) if !held.contains(command) => {
            survey
                .findings
                .push(task.not_from(name_of(owner.as_deref())));
            return conclude(survey, false).await;
        }
        Marker::Absent if backlog.is_none() => survey.findings.push(task.unknown_source()),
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
        for (_, mut finding) in second {
            if is_moved {
                finding.severity = Severity::Warning;
            }
            survey.findings.push(finding);
        }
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
    let handover = Handover::new(task.catalog, from, &survey);
    if *mode == Mode::Prepare {
        survey.retain(Step::is_groundwork);
        handover.announce(&mut survey).await?;
        return conclude(survey, true).await;
    }
    let fenced = handover.check(&mut survey, *mode == Mode::Ordered).await?;
    let waiting = backlog
        .filter(|_| fenced.is_empty())
        .map_or(0, |load| load.messages);
    survey.findings.extend(task.not_drained(waiting.into()));
    let plan = survey.plan().unless_conflicts()?;
    handover.carry_out(&mut survey, &fenced).await?;
    Ok(plan.carried_out())
}

/// The commands around the one that moves, which the old endpoint has claimed or was giving up.
async fn held(
    task: &Move<'_>,
    admin: &mut Admin,
    layout: Layout<'_>,
) -> Result<BTreeSet<String>, Failure> {
    let mut held = BTreeSet::new();
    for command in task.relatives(layout.routes) {
        let is_held = match admin.marker(&names::claim(&command), task.from).await? {
            Marker::Other(owner) => owner.as_deref() == Some(names::IN_TRANSIT),
            marker => marker == Marker::Expected,
        };
        held.extend(is_held.then_some(command));
    }
    Ok(held)
}
