//! Brings the namespace in line with a catalog, and holds the rule on it.
//!
//! Every run looks first without the lock, so that one with a conflict or with nothing to do writes
//! nothing. Then it takes the lock, and looks again.

mod audit;
mod entities;
mod layout;
pub(crate) mod live;
mod moving;
mod step;
mod survey;

use std::sync::Arc;
use std::time::Duration;

use nimbus_core::__tooling::Backoff;
use nimbus_core::__tooling::provision::{Job, Provisioner, Routes, Task, findings};
use nimbus_core::BoxFuture;
use nimbus_core::topology::Topology;
use nimbus_core::transport::Intake;
use tokio::sync::mpsc;
use tokio::time::Instant;

use crate::amqp::Connection;
use crate::failure::{Cause, Result, persist, unless};
use crate::management::{Description, Management};
use crate::namespace::Namespace;
use crate::receive::Reading;
use crate::settings::Options;
use crate::{Finding, Plan, ProvisionError, names};
use step::{Run, Step};
use survey::Survey;

impl Provisioner for Options {
    fn carry_out<'a>(&'a self, job: &'a Job<'a>) -> BoxFuture<'a, Result<Plan, ProvisionError>> {
        Box::pin(async move {
            let settings = self.settle()?;
            Plan::new([], layout::unusable_names(&settings.namespace, job.routes))
                .unless_conflicts()?;
            if let Task::Move(task) = &job.task
                && let Some(why) = names::flaw(task.from)
            {
                let usage = format!("the endpoint to move from has no usable name: {why}");
                return Err(ProvisionError::Usage(usage));
            }
            let (connection, management) = (
                Connection::open(&settings).await?,
                Management::new(&settings),
            );
            let outcome = provide(&connection, &management, job).await;
            connection.close().await;
            outcome
        })
    }
}

async fn provide(
    connection: &Arc<Connection>,
    management: &Management,
    job: &Job<'_>,
) -> Result<Plan, ProvisionError> {
    let plan = compare(management, job).await?.0.unless_conflicts()?;
    if matches!(job.task, Task::Plan) {
        return Ok(plan);
    }
    if plan.changes.is_empty() {
        return Ok(plan.carried_out());
    }
    let change = async {
        let (plan, steps) = compare(management, job).await?;
        let plan = plan.unless_conflicts()?;
        let keyed = match &job.task {
            Task::Move(task) => moving::to_drain(job.routes, task, &steps),
            _ => Vec::new(),
        };
        let run = Run::new(management, steps);
        match &job.task {
            Task::Move(task) if !keyed.is_empty() => {
                moving::drain_and_move(management, &run, task, &keyed).await?;
            }
            _ => run.all().await?,
        }
        Ok(plan.carried_out())
    };
    under_lock(connection, management, change).await?
}

async fn compare(management: &Management, job: &Job<'_>) -> Result<(Plan, Vec<Step>)> {
    if let Task::Move(task) = &job.task {
        return moving::survey(management, job.routes, task).await;
    }
    let mut survey = Survey::new(management, job.routes).await?;
    survey.endpoints(None).await?;
    survey.stale(job).await?;
    survey.second_consumers(true);
    Ok((survey.plan(), survey.steps))
}

pub(crate) fn check_names(namespace: &Namespace, topology: &Topology) -> Result<()> {
    accept(layout::unusable_names(namespace, Routes { topology }))
}

/// Declares or verifies a service's own part. Says whether it was allowed to look.
pub(crate) async fn for_service(
    connection: &Arc<Connection>,
    management: &Management,
    topology: &Topology,
) -> Result<bool> {
    let verify_only = management.settings.verify_only;
    let (plan, _) = match compare_service(management, topology).await {
        // It cannot subscribe either, so it cannot become a second consumer.
        Err(failure)
            if failure.cause == Cause::Denied && (verify_only || topology.queues.is_empty()) =>
        {
            tracing::warn!(
                "without the Manage right the topology is not verified, and a command without an \
                 owner is lost unnoticed"
            );
            return Ok(false);
        }
        Err(failure) if failure.cause == Cause::Denied => {
            return Err(failure.during(
                "this service may not declare its topology. Give it the right, or run \
                 `nb topology apply` and start it with `.verify_only()`",
            ));
        }
        outcome => outcome?,
    };
    if verify_only || plan.has_conflicts() || plan.changes.is_empty() {
        let missing = findings::missing(&plan.changes).filter(|_| !plan.has_conflicts());
        accept(plan.findings.into_iter().chain(missing))?;
    } else {
        let change = async {
            let (plan, steps) = compare_service(management, topology).await?;
            accept(plan.findings)?;
            Run::new(management, steps).all().await
        };
        under_lock(connection, management, change).await??;
    }
    Ok(true)
}

async fn compare_service(
    management: &Management,
    topology: &Topology,
) -> Result<(Plan, Vec<Step>)> {
    let mut survey = Survey::new(management, Routes { topology }).await?;
    if !topology.queues.is_empty() {
        survey.endpoints(None).await?;
        survey.second_consumers(false);
    }
    if management.settings.verify_only {
        survey
            .steps
            .retain(|step| !matches!(step, Step::Unsubscribe { .. }));
    }
    Ok((survey.plan(), survey.steps))
}

fn accept(found: impl IntoIterator<Item = Finding>) -> Result<()> {
    findings::accept(found).map_err(|refusal| Cause::Refused.because(refusal))
}

/// Does `work` while it holds the session of the lock's queue, and stops it if that is lost.
async fn under_lock<T>(
    connection: &Arc<Connection>,
    management: &Management,
    work: impl Future<Output = T>,
) -> Result<T> {
    let settings = &management.settings;
    let (path, timeout) = (settings.namespace.path(names::LOCK), settings.timeout);
    if management.get(names::LOCK).await?.is_none() {
        management
            .create(
                names::LOCK,
                &Description::queue(settings.lock_duration, true),
            )
            .await?;
    }
    // A holder that has died keeps it for a lock's duration.
    let deadline = Instant::now() + timeout + settings.lock_duration;
    let mut backoff = Backoff::up_to(Duration::from_secs(1));
    loop {
        let attempt = persist(timeout, || {
            Reading::open(connection, &path, true, Intake::new(0))
        })
        .await;
        match unless(Cause::Held, attempt)? {
            Some(held) => {
                return held
                    .until(&mpsc::unbounded_channel().0, Box::pin(work))
                    .await;
            }
            None if Instant::now() < deadline => backoff.pause().await,
            None => {
                let why = format!("somebody else is changing the topology, and holds `{path}`");
                return Err(Cause::Passing.because(why));
            }
        }
    }
}
