//! What provisioning is on any broker: the catalog is validated, and a broker's crate then compares
//! or changes the broker, and answers with a [`Plan`].

pub mod findings;
mod moving;
mod plan;
mod routes;

use std::collections::BTreeSet;
use std::fmt;

pub use moving::{Family, Mode, Move, OldStore};
pub use plan::{Action, Change, Finding, Phase, Plan, ProvisionError, Severity};
pub use routes::Routes;

use crate::BoxFuture;
use crate::catalog::Catalog;
use crate::store::Store;
use crate::topology::Topology;

/// A broker's side of provisioning.
pub trait Provisioner: Sync {
    /// Changes nothing if it finds a conflict, which is an error even in a plan.
    fn carry_out<'a>(&'a self, job: &'a Job<'a>) -> BoxFuture<'a, Result<Plan, ProvisionError>>;
}

/// What is asked of a broker, for a catalog that breaks no rule.
#[derive(Debug)]
pub struct Job<'a> {
    /// The catalog's topology.
    pub routes: Routes<'a>,
    /// The catalog's own endpoints, also those that have no handler left.
    pub endpoints: BTreeSet<&'a str>,
    /// See [`Provision::prune`].
    pub prune: bool,
    /// See [`Provision::external`].
    pub external: bool,
    /// What to do.
    pub task: Task<'a>,
}

/// A step of `nb topology`.
#[derive(Debug)]
pub enum Task<'a> {
    /// Compare.
    Plan,
    /// Compare and change.
    Apply,
    /// Move a command.
    Move(Move<'a>),
}

/// Provisioning of one catalog on one broker, from the transport's `provision` method.
///
/// Every step validates the catalog first, and changes nothing if a rule fails or the broker has a
/// conflict.
#[must_use]
#[derive(Clone, Copy)]
pub struct Provision<'a> {
    broker: &'a dyn Provisioner,
    catalog: &'a Catalog,
    partial: bool,
    prune: bool,
    external: bool,
    unordered: bool,
    store: Option<OldStore<'a>>,
}

impl<'a> Provision<'a> {
    #[doc(hidden)]
    pub fn new(broker: &'a dyn Provisioner, catalog: &'a Catalog) -> Self {
        Self {
            broker,
            catalog,
            partial: false,
            prune: false,
            external: false,
            unordered: false,
            store: None,
        }
    }

    /// Whether the catalog is one part of a system, where a command's consumer may be elsewhere.
    pub fn partial(self, partial: bool) -> Self {
        Self { partial, ..self }
    }

    /// Whether to remove the subscriptions and claims that the catalog's own endpoints no longer
    /// need. It never deletes a queue. On RabbitMQ it takes the management API.
    pub fn prune(self, prune: bool) -> Self {
        Self { prune, ..self }
    }

    /// Whether to declare on RabbitMQ the queue of an external endpoint that has none, as
    /// MassTransit does by default. Its service cannot start if it declares that queue with other
    /// arguments. On Service Bus an external endpoint always gets its queue.
    pub fn external(self, external: bool) -> Self {
        Self { external, ..self }
    }

    /// Whether a keyed command may move to a running endpoint without waiting for the old one to
    /// finish its messages. Newer messages can then overtake older ones of their key.
    pub fn unordered(self, unordered: bool) -> Self {
        Self { unordered, ..self }
    }

    /// The store of the endpoint that a keyed command leaves. On Service Bus the move then also
    /// waits for the messages in it. On RabbitMQ that endpoint is asked, and this is not used.
    pub fn store(self, store: &'a dyn Store) -> Self {
        let store = Some(OldStore(store));
        Self { store, ..self }
    }

    /// Says what [`apply`](Self::apply) would do. Conflicts are part of the plan, not an error.
    pub async fn plan(self) -> Result<Plan, ProvisionError> {
        match self.run(&self.topology()?, Task::Plan).await {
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
        self.run_move([command, from, to], Mode::Prepare).await
    }

    /// Moves a command, given by its name, topic or URN, to the endpoint that consumes it in the
    /// catalog. No message reaches both endpoints, and a move that was cut short can be run again.
    ///
    /// If `to` is running, each of its replicas must have started with the handler, after
    /// [`prepare_move`](Self::prepare_move). On Service Bus, also name the [`store`](Self::store).
    pub async fn move_command(
        self,
        command: &str,
        from: &str,
        to: &str,
    ) -> Result<Plan, ProvisionError> {
        let mode = if self.unordered {
            Mode::Unordered
        } else {
            Mode::Ordered
        };
        self.run_move([command, from, to], mode).await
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
        Ok(Topology::plan(self.catalog))
    }

    async fn run_move(self, names: [&str; 3], mode: Mode) -> Result<Plan, ProvisionError> {
        let topology = &self.topology()?;
        let task = Move::new(self.catalog, Routes { topology }, names, mode, self.store);
        self.run(topology, Task::Move(task.map_err(ProvisionError::Usage)?))
            .await
    }

    async fn run(self, topology: &Topology, task: Task<'_>) -> Result<Plan, ProvisionError> {
        let routes = Routes { topology };
        let declared = self.catalog.endpoints.iter().filter(|it| !it.external);
        let mut endpoints = BTreeSet::from_iter(declared.map(|it| it.name.as_str()));
        endpoints.extend(routes.own().map(|queue| queue.name.as_str()));
        let job = Job {
            routes,
            endpoints,
            prune: self.prune,
            external: self.external,
            task,
        };
        self.broker.carry_out(&job).await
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
