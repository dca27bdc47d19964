//! Brings the broker in line with a catalog, and holds the rule on it.

mod audit;
mod claims;
mod entities;
mod handover;
mod layout;
mod management;
mod moving;
mod plan;
mod queues;
mod service;
mod step;
mod survey;
mod unread;

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

pub(crate) use entities::{declare_aside, declare_topic};
use nimbus_core::catalog::Catalog;
use nimbus_core::topology::Topology;
pub use plan::{Action, Change, Finding, Plan, ProvisionError, Severity};
pub(crate) use service::{Occasion, Standing, for_service};

use crate::admin::Admin;
use crate::connection::Connection;
use crate::failure::Failure;
use crate::settings::Settings;
use claims::Scope;
use layout::Layout;
use management::Live;
use moving::{Mode, Move};
use survey::Survey;

/// Provisioning of one catalog on one broker, from [`RabbitMq::provision`](crate::RabbitMq::provision).
///
/// Every step validates the catalog first, and changes nothing if a rule fails or the broker has a
/// conflict.
///
/// ```no_run
/// # async fn run(catalog: nimbus_core::catalog::Catalog) -> nimbus_core::Result<()> {
/// let broker = nimbus_rabbitmq::RabbitMq::new("amqp://localhost").management("http://localhost:15672");
/// println!("{}", broker.provision(&catalog).prune(true).apply().await?);
/// # Ok(())
/// # }
/// ```
#[must_use]
#[derive(Clone, Copy)]
pub struct Provision<'a> {
    settings: &'a Settings,
    catalog: &'a Catalog,
    partial: bool,
    prune: bool,
    external: bool,
    unordered: bool,
}

enum Task<'a> {
    Plan,
    Apply,
    Prepare(Move<'a>),
    Move(Move<'a>),
}

impl<'a> Provision<'a> {
    pub(crate) fn new(settings: &'a Settings, catalog: &'a Catalog) -> Self {
        Self {
            settings,
            catalog,
            partial: false,
            prune: false,
            external: false,
            unordered: false,
        }
    }

    /// Whether the catalog is one part of a system, where a command's consumer may be elsewhere.
    pub fn partial(self, partial: bool) -> Self {
        Self { partial, ..self }
    }

    /// Whether to remove the bindings and claims that the catalog's own endpoints no longer need.
    /// It takes the [management API](crate::RabbitMq::management), and never deletes a queue.
    pub fn prune(self, prune: bool) -> Self {
        Self { prune, ..self }
    }

    /// Whether to declare the queue of an external endpoint that has none, as MassTransit does by
    /// default. Its service cannot start if it declares that queue with other arguments.
    pub fn external(self, external: bool) -> Self {
        Self { external, ..self }
    }

    /// Whether a keyed command may move to a running endpoint without waiting for the old one to
    /// finish its messages. Newer messages can then overtake older ones of their key.
    pub fn unordered(self, unordered: bool) -> Self {
        Self { unordered, ..self }
    }

    /// Says what [`apply`](Self::apply) would do. Conflicts are part of the plan, not an error.
    pub async fn plan(self) -> Result<Plan, ProvisionError> {
        match async { self.run(&self.topology()?, Task::Plan).await }.await {
            Err(ProvisionError::Conflicts(plan)) => Ok(plan),
            outcome => outcome,
        }
    }

    /// Declares what is missing, and says what it did. A second run changes nothing.
    pub async fn apply(self) -> Result<Plan, ProvisionError> {
        self.run(&self.topology()?, Task::Apply).await
    }

    /// Announces a [move](Self::move_command), and routes nothing. The endpoint `to` can then start
    /// with its new handler, and gets the command once it is moved.
    pub async fn prepare_move(
        self,
        command: &str,
        from: &str,
        to: &str,
    ) -> Result<Plan, ProvisionError> {
        let topology = self.topology()?;
        let task = Move::new(self.catalog, self.layout(&topology), command, from, to);
        self.run(
            &topology,
            Task::Prepare(task.map_err(ProvisionError::Usage)?),
        )
        .await
    }

    /// Moves a command, given by its name, topic or URN, to the endpoint that consumes it in the
    /// catalog. No message reaches both endpoints, and a move that was cut short can be run again.
    ///
    /// If `to` is running, each of its replicas must have started with the handler, after
    /// [`prepare_move`](Self::prepare_move).
    pub async fn move_command(
        self,
        command: &str,
        from: &str,
        to: &str,
    ) -> Result<Plan, ProvisionError> {
        let topology = self.topology()?;
        let task = Move::new(self.catalog, self.layout(&topology), command, from, to);
        self.run(&topology, Task::Move(task.map_err(ProvisionError::Usage)?))
            .await
    }

    fn topology(self) -> Result<Topology, ProvisionError> {
        let report = if self.partial {
            self.catalog.validate_partial()
        } else {
            self.catalog.validate()
        };
        if report.has_errors() {
            return Err(ProvisionError::Catalog(report));
        }
        if self.prune && self.settings.management.is_none() {
            return Err(ProvisionError::Usage(
                "pruning has to list the broker's bindings, which only the management API can. \
                 Name it with `--management URL` or `.management(url)`"
                    .to_owned(),
            ));
        }
        let topology = Topology::plan(self.catalog);
        let findings = self.layout(&topology).unusable_names();
        if findings.is_empty() {
            Ok(topology)
        } else {
            Err(ProvisionError::Conflicts(Plan {
                findings,
                ..Plan::default()
            }))
        }
    }

    fn layout(self, topology: &Topology) -> Layout<'_> {
        Layout {
            topology,
            quorum: self.settings.quorum,
        }
    }

    async fn run(self, topology: &Topology, task: Task<'_>) -> Result<Plan, ProvisionError> {
        let connection = Arc::new(Connection::open(self.settings, "provisioning").await?);
        let mut admin = Admin::new(&connection);
        let outcome = self
            .under_lock(&mut admin, self.layout(topology), task)
            .await;
        admin.close().await;
        // This releases the lock.
        connection.close().await;
        outcome
    }

    async fn under_lock(
        self,
        admin: &mut Admin,
        layout: Layout<'_>,
        task: Task<'_>,
    ) -> Result<Plan, ProvisionError> {
        if !matches!(task, Task::Plan) {
            admin.lock().await?;
        }
        let live = Live::read(self.settings).await?;
        match &task {
            Task::Prepare(task) => {
                return task.run(admin, layout, live.as_ref(), Mode::Prepare).await;
            }
            Task::Move(task) => {
                let mode = if self.unordered {
                    Mode::Unordered
                } else {
                    Mode::Ordered
                };
                return task.run(admin, layout, live.as_ref(), mode).await;
            }
            Task::Plan | Task::Apply => {}
        }
        let mut survey = Survey::new(admin, layout);
        survey.version().await?;
        survey.entities(live.as_ref()).await?;
        survey.claims(Scope::Everything).await?;
        survey.draining(live.as_ref()).await?;
        survey.external_queues(self.external).await?;
        let real = self
            .catalog
            .endpoints
            .iter()
            .filter(|endpoint| !endpoint.external);
        let mut endpoints: BTreeSet<&str> = real.map(|endpoint| endpoint.name.as_str()).collect();
        endpoints.extend(layout.own().map(|queue| queue.name.as_str()));
        survey.unread_queues(&endpoints, live.as_ref()).await?;
        match &live {
            Some(live) => self.audit(&mut survey, live, &endpoints),
            None => survey.findings.push(without_management()),
        }
        conclude(survey, matches!(task, Task::Apply)).await
    }

    fn audit(self, survey: &mut Survey<'_>, live: &Live, endpoints: &BTreeSet<&str>) {
        let (mut removals, findings) = audit::stale(survey.layout, live, endpoints);
        removals.retain(|step| !survey.steps.contains(step));
        survey.findings.extend(findings);
        if self.prune {
            survey.steps.extend(removals);
        } else {
            survey.findings.extend(removals.iter().map(|step| {
                let Change { kind, name, .. } = step.change();
                Finding::warning(
                    "stale",
                    format!("the catalog no longer has the {kind} `{name}`. `--prune` removes it"),
                )
            }));
        }
        let second = audit::second_consumers(survey.layout, live, &survey.steps);
        let second = second
            .into_iter()
            .filter(|(command, _)| !survey.awaited.contains(command));
        survey.findings.extend(second.map(|(_, finding)| finding));
    }
}

async fn conclude(mut survey: Survey<'_>, apply: bool) -> Result<Plan, ProvisionError> {
    let plan = survey.plan();
    if plan.has_conflicts() {
        return Err(ProvisionError::Conflicts(plan));
    }
    if apply {
        survey.carry_out(|_| true).await?;
    }
    Ok(Plan {
        applied: apply,
        ..plan
    })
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

impl fmt::Debug for Provision<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Provision")
            .field("partial", &self.partial)
            .field("prune", &self.prune)
            .finish_non_exhaustive()
    }
}
