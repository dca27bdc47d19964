//! What a service does about its own part of the topology when it connects.

use std::collections::BTreeSet;
use std::sync::Arc;

use nimbus_core::topology::Topology;
use nimbus_core::transport::TransportError;

use super::claims::Scope;
use super::entities::{accept, declare_topic};
use super::layout::Layout;
use super::management::Live;
use super::step::Step;
use super::survey::{Survey, VERSION, other_version};
use super::{Finding, audit, lock_if_permitted};
use crate::admin::{Admin, Binding, Marker};
use crate::connection::Connection;
use crate::names;
use crate::settings::Settings;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Occasion {
    Start,
    /// After a lost connection or queue. The service runs already, so it is not refused for a
    /// command that has moved: it goes on without it.
    Recovery,
}

pub(crate) async fn for_service(
    connection: &Arc<Connection>,
    settings: &Settings,
    topology: &Topology,
    occasion: Occasion,
) -> Result<(), TransportError> {
    let layout = Layout {
        topology,
        quorum: settings.quorum,
    };
    let admin = &mut Admin::new(connection);
    accept(layout.unusable_names())?;
    let live = match occasion {
        Occasion::Start => Live::read(settings).await?,
        Occasion::Recovery if settings.verify_only => return Ok(()),
        Occasion::Recovery => None,
    };
    if let Some(live) = &live {
        let hosted = |(command, finding): (String, _)| layout.owner(&command).map(|_| finding);
        accept(
            audit::second_consumers(layout, live, &[])
                .into_iter()
                .filter_map(hosted),
        )?;
    }
    if settings.verify_only {
        let locked = lock_if_permitted(admin).await?;
        let verified = verify(admin, layout, live.as_ref()).await;
        if locked {
            admin.unlock().await;
        }
        return verified;
    }

    if let Marker::Other(version) = admin.mark(names::VERSION, VERSION).await? {
        accept([other_version(version)])?;
    }
    // Outside the lock, which every other service waits for. An exchange alone routes nothing.
    for topic in layout.topics() {
        declare_topic(admin, topic).await?;
    }
    if !topology.queues.is_empty() {
        admin.lock().await?;
        let subscribed = subscribe(admin, layout, occasion).await;
        admin.unlock().await;
        subscribed?;
    }
    for binding in layout.base_bindings() {
        admin.bind(&binding).await?;
    }
    Ok(())
}

async fn verify(
    admin: &mut Admin,
    layout: Layout<'_>,
    live: Option<&Live>,
) -> Result<(), TransportError> {
    let mut survey = Survey::new(admin, layout);
    survey.version().await?;
    survey.entities(live).await?;
    survey.claims(Scope::Everything).await?;
    let plan = survey.plan();
    accept(plan.findings)?;
    let missing: Vec<String> = plan
        .changes
        .iter()
        .map(|change| format!("{} `{}`", change.kind, change.name))
        .collect();
    let listed = match missing.split_at_checked(5) {
        Some((first, rest)) if !rest.is_empty() => {
            format!("{} and {} more", first.join(", "), rest.len())
        }
        _ => missing.join(", "),
    };
    let message = format!(
        "this service only verifies the topology, and the broker lacks: {listed}. Run `nb topology apply`"
    );
    accept((!missing.is_empty()).then(|| Finding::conflict("missing", message)))
}

/// Makes every check before the first claim or binding, so that a refused service leaves none.
async fn subscribe(
    admin: &mut Admin,
    layout: Layout<'_>,
    occasion: Occasion,
) -> Result<(), TransportError> {
    let mut survey = Survey::new(admin, layout);
    survey.claims(Scope::Service).await?;
    let findings = survey.plan().findings;
    let Survey {
        mut steps,
        contested,
        ..
    } = survey;
    let mut subscriptions: Vec<Binding> = layout.subscriptions().collect();
    if occasion == Occasion::Recovery && !contested.is_empty() {
        tracing::warn!(topics = ?contested, "another endpoint consumes these now, so only what is queued here is handled");
        let commands =
            |binding: &Binding| Vec::from_iter(layout.commands_reaching(&binding.source));
        subscriptions.retain(|binding| {
            commands(binding)
                .into_iter()
                .chain([&binding.source])
                .all(|topic| !contested.contains(topic))
        });
        let kept: BTreeSet<String> = subscriptions
            .iter()
            .flat_map(commands)
            .map(|command| names::claim(command))
            .collect();
        steps.retain(|step| matches!(step, Step::Mark(name, _) if kept.contains(name)));
    } else {
        accept(findings)?;
    }

    for queue in layout.queues() {
        declare_topic(admin, &queue.name).await?;
        accept(queue.declare(admin).await?)?;
    }
    let inlets = layout.queues().map(|queue| queue.inlet());
    steps.extend(inlets.chain(subscriptions).map(Step::Bind));
    for (done, step) in steps.iter().enumerate() {
        if let Err(error) = step.run(admin).await {
            // Such as a binding that the user has no permission for.
            if matches!(error, TransportError::Refused(_)) {
                take_back_claims(admin, layout, &steps[..done]).await?;
            }
            return Err(error);
        }
    }
    Ok(())
}

/// Undoes the new claims among `steps`, and first the subscriptions that needed them.
async fn take_back_claims(
    admin: &mut Admin,
    layout: Layout<'_>,
    steps: &[Step],
) -> Result<(), TransportError> {
    let is_new = |command: &String| {
        steps
            .iter()
            .any(|step| matches!(step, Step::Mark(name, _) if *name == names::claim(command)))
    };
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
