//! Moves a command from one endpoint to another, while its senders wait.

use std::time::Duration;

use nimbus_core::__tooling::provision::{Family, Mode, Move, Routes};
use tokio::time::{Instant, timeout};

use super::live::{self, Claim};
use super::step::{Run, Step};
use super::survey::Survey;
use crate::failure::Result;
use crate::management::{Filter, Management};
use crate::{Finding, Plan, ProvisionError, names};

pub(super) async fn survey(
    management: &Management,
    whole: Routes<'_>,
    task: &Move<'_>,
) -> Result<(Plan, Vec<Step>)> {
    let Move {
        command, from, to, ..
    } = task;
    let claims = live::claims(management, &task.relatives(whole)).await?;
    let held = claims.iter().filter(|(_, claim)| claim.is_of(from));
    let held = held.map(|(command, _)| command.clone()).collect();
    let Family {
        commands,
        held,
        topology,
    } = task.family(whole, held);
    let backlog = live::backlog(management, from).await?;
    let refusal = match claims.get(command) {
        Some(claim) if !claim.is_of(from) && !claim.is_of(to) => Some(task.not_from(&claim.owner)),
        None if backlog.is_none() => Some(task.unknown_source()),
        _ => None,
    };
    if let Some(refusal) = refusal {
        return Ok((Plan::new([], vec![refusal]), Vec::new()));
    }

    let mut survey = Survey::new(
        management,
        Routes {
            topology: &topology,
        },
    )
    .await?;
    survey.endpoints(Some(from)).await?;
    let stays = |command: &str| {
        whole
            .owner(command)
            .is_some_and(|owner| owner.name == *from)
    };
    let leaves = |filter: &Filter| {
        commands
            .iter()
            .any(|it| !stays(it) && survey.takes(filter, it))
    };
    let removals = survey.removals(from, leaves);
    survey.steps.extend(removals);
    for command in held.iter().filter(|it| whole.owner(it).is_none()) {
        let (command, claim) = (command.clone(), claims[command].clone());
        survey.steps.push(Step::Release { command, claim });
    }
    survey.second_consumers(true);

    let keyed = to_drain(whole, task, &survey.steps);
    if task.store.is_none() && !keyed.is_empty() {
        let message = format!(
            "no store is named, so newer messages can overtake those that wait in the store of \
             `{from}`. If it has one, give the move `--store`"
        );
        (survey.findings).push(Finding::warning("not-drained", message));
    }
    if task.mode == Mode::Prepare {
        survey.steps.retain(|step| step.phase().is_groundwork());
        for command in held.iter().filter(|it| !stays(it)) {
            let next = whole.owner(command).map(|it| it.name.clone());
            if next != claims[command].next {
                let claim = Claim {
                    next,
                    ..claims[command].clone()
                };
                survey.steps.push(Step::Announce {
                    command: command.clone(),
                    claim,
                });
            }
        }
    } else if keyed.is_empty() {
        survey
            .findings
            .extend(task.not_drained(backlog.unwrap_or(0)));
    }
    Ok((survey.plan(), survey.steps))
}

/// The commands with session keys that change hands, and have to keep their order.
pub(super) fn to_drain(routes: Routes<'_>, task: &Move<'_>, steps: &[Step]) -> Vec<String> {
    let released = steps.iter().filter_map(|step| match step {
        Step::Release { command, .. } if task.mode != Mode::Unordered => Some(command),
        _ => None,
    });
    let keyed = released.filter(|command| routes.topology.keyed_topics.contains(*command));
    keyed.cloned().collect()
}

/// With the senders paused, waits for a moment at which the old endpoint has nothing left.
pub(super) async fn drain_and_move(
    management: &Management,
    run: &Run<'_>,
    task: &Move<'_>,
    keyed: &[String],
) -> Result<(), ProvisionError> {
    run.begin().await?;
    // Senders give up after their whole timeout.
    let deadline = Instant::now() + management.settings.patience();
    while let Some(obstacle) = obstacle(management, task, keyed).await? {
        if Instant::now() > deadline {
            run.call_off().await?;
            let message = format!("{obstacle}, or move the command with `--unordered`");
            return Err(ProvisionError::Conflicts(Plan::new(
                [],
                vec![Finding::conflict("not-ready", message)],
            )));
        }
        tokio::time::sleep(Duration::from_millis(250)).await;
    }
    Ok(run.finish().await?)
}

/// What the old endpoint has left, and the remedy. It looks in the order in which a message goes.
async fn obstacle(
    management: &Management,
    task: &Move<'_>,
    keyed: &[String],
) -> Result<Option<String>> {
    let from = task.from;
    let subscription = names::on_bus(&names::subscription(from));
    let unforwarded = live::backlog(management, &subscription).await?;
    let waiting = unforwarded.unwrap_or(0) + live::backlog(management, from).await?.unwrap_or(0);
    if waiting > 0 {
        return Ok(Some(format!(
            "the queue `{from}` still holds messages ({waiting}), which newer ones of their key \
             would overtake. Try again when `{from}` keeps up"
        )));
    }
    let stored = timeout(management.settings.patience(), task.waits_in_store(keyed)).await;
    Ok(match stored {
        Ok(Ok(waits)) => waits.then(|| {
            format!(
                "the store of `{from}` has unfinished messages, which newer ones of their key \
                 would overtake. Let them run, resubmit or skip those that failed, and try again"
            )
        }),
        Ok(Err(error)) => Some(format!("{error}. Try again when it can be read")),
        Err(_) => Some("the store does not answer. Try again when it does".to_owned()),
    })
}
