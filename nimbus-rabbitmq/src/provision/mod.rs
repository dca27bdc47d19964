//! Brings the broker in line with a catalog, and holds the rule on it.

mod audit;
mod claims;
mod entities;
mod handover;
mod layout;
mod management;
mod moving;
mod queues;
mod service;
mod step;
mod survey;
mod unread;

use std::sync::Arc;

pub(crate) use entities::{declare_aside, declare_topic};
pub use nimbus_core::__tooling::provision::{
    Action, Change, Finding, Plan, Provision, ProvisionError, Severity,
};
use nimbus_core::__tooling::provision::{Job, Provisioner, Task, findings};
use nimbus_core::BoxFuture;
pub(crate) use queues::DEFAULT_DELIVERY_LIMIT;
pub(crate) use service::{Occasion, Standing, for_service};

use crate::admin::Admin;
use crate::connection::Connection;
use crate::failure::Failure;
use crate::names;
use crate::settings::Settings;
use claims::Scope;
use layout::Layout;
use management::Live;
use survey::Survey;

impl Provisioner for Settings {
    fn carry_out<'a>(&'a self, job: &'a Job<'a>) -> BoxFuture<'a, Result<Plan, ProvisionError>> {
        Box::pin(async move {
            let layout = Layout::new(job.routes.topology, self.quorum);
            check(self, job, layout)?;
            let connection = Arc::new(Connection::open(self, "provisioning").await?);
            let mut admin = Admin::new(&connection);
            let outcome = under_lock(self, job, &mut admin, layout).await;
            admin.close().await;
            // This releases the lock.
            connection.close().await;
            outcome
        })
    }
}

/// What is wrong before the broker is asked.
fn check(settings: &Settings, job: &Job<'_>, layout: Layout<'_>) -> Result<(), ProvisionError> {
    let usage = |why: &str| Err(ProvisionError::Usage(why.to_owned()));
    if job.prune && settings.management.is_none() {
        return usage(
            "pruning has to list the broker's bindings, which only the management API can. \
             Name it with `--management URL` or `.management(url)`",
        );
    }
    Plan::new([], layout.unusable_names()).unless_conflicts()?;
    match &job.task {
        Task::Move(task) if !names::fits(task.from) => {
            usage("the endpoint to move from has no usable name")
        }
        _ => Ok(()),
    }
}

async fn under_lock(
    settings: &Settings,
    job: &Job<'_>,
    admin: &mut Admin,
    layout: Layout<'_>,
) -> Result<Plan, ProvisionError> {
    if !matches!(job.task, Task::Plan) {
        admin.lock().await?;
    }
    let live = Live::read(settings).await?;
    if let Task::Move(task) = &job.task {
        return moving::run(task, admin, layout, live.as_ref()).await;
    }
    let mut survey = Survey::new(admin, layout);
    survey.version().await?;
    survey.entities(live.as_ref()).await?;
    survey.claims(Scope::Everything).await?;
    survey.draining(live.as_ref()).await?;
    survey.external_queues(job.external).await?;
    survey.unread_queues(&job.endpoints, live.as_ref()).await?;
    match &live {
        Some(live) => audit(job, &mut survey, live),
        None => survey.findings.push(without_management()),
    }
    conclude(survey, matches!(job.task, Task::Apply)).await
}

fn audit(job: &Job<'_>, survey: &mut Survey<'_>, live: &Live) {
    let (mut removals, findings) = audit::stale(survey.layout, live, &job.endpoints);
    removals.retain(|step| !survey.steps.contains(step));
    survey.findings.extend(findings);
    if job.prune {
        survey.steps.extend(removals);
    } else {
        survey
            .findings
            .extend(removals.iter().map(|step| findings::stale(&step.change())));
    }
    let second = audit::second_consumers(survey.layout, live, &survey.steps);
    let second = second
        .into_iter()
        .filter(|(command, _)| !survey.awaited.contains(command));
    survey.findings.extend(second.map(|(_, finding)| finding));
}

async fn conclude(mut survey: Survey<'_>, apply: bool) -> Result<Plan, ProvisionError> {
    let plan = survey.plan().unless_conflicts()?;
    if !apply {
        return Ok(plan);
    }
    survey.carry_out(|_| true).await?;
    Ok(plan.carried_out())
}

fn without_management() -> Finding {
    let message = "AMQP cannot list bindings, so missing bindings, stale ones and foreign queues \
                   bound to a command were not looked for. Name the management API with `--management URL`";
    Finding::unchecked("no-management", message.to_owned())
}

impl From<Failure> for ProvisionError {
    fn from(failure: Failure) -> Self {
        Self::Broker(failure.into())
    }
}
