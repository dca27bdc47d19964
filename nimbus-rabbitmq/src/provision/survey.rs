//! Compares the broker with a layout, and changes nothing.

use std::collections::{BTreeMap, BTreeSet};

use nimbus_core::transport::TransportError;

use super::entities::declare_exchange;
use super::layout::Layout;
use super::management::Live;
use super::queues::down;
use super::step::Step;
use super::{Finding, Plan};
use crate::admin::{Admin, Binding, Load, Marker};
use crate::failure::{ACCESS_REFUSED, Failure};
use crate::names;

/// The version of the topology: the names, arguments and markers that this crate declares.
const VERSION: &str = "1";

pub(super) struct Survey<'a> {
    pub(super) admin: &'a mut Admin,
    pub(super) layout: Layout<'a>,
    /// What is known to be needed.
    pub(super) steps: Vec<Step>,
    /// What may be needed, and does no harm if it is not.
    pub(super) precautions: Vec<Step>,
    pub(super) findings: Vec<Finding>,
    /// The topics through which an endpoint would get somebody else's command.
    pub(super) contested: BTreeSet<String>,
    /// The commands that a prepared move will bring to their endpoint.
    pub(super) awaited: BTreeSet<String>,
    /// What each queue that was compared does to a message that keeps coming back.
    pub(super) delivery_limits: BTreeMap<String, Option<u32>>,
    /// Whether the user lacked the permission to compare something.
    denied: bool,
}

impl<'a> Survey<'a> {
    pub(super) fn new(admin: &'a mut Admin, layout: Layout<'a>) -> Self {
        Self {
            admin,
            layout,
            steps: Vec::new(),
            precautions: Vec::new(),
            findings: Vec::new(),
            contested: BTreeSet::new(),
            awaited: BTreeSet::new(),
            delivery_limits: BTreeMap::new(),
            denied: false,
        }
    }

    /// AMQP compares arguments only by declaring, which a user may not be allowed to do.
    pub(super) fn permitted<T>(
        &mut self,
        answer: Result<T, Failure>,
    ) -> Result<Option<T>, Failure> {
        match answer {
            Err(failure) if failure.is(ACCESS_REFUSED) => {
                self.denied = true;
                Ok(None)
            }
            answer => answer.map(Some),
        }
    }

    /// Reads a marker. `None` without the permission.
    pub(super) async fn marker(
        &mut self,
        name: &str,
        expected: &str,
    ) -> Result<Option<Marker>, Failure> {
        let marker = self.admin.marker(name, expected).await;
        self.permitted(marker)
    }

    /// Looks at a queue. `None` if that is not possible, which the findings then say.
    pub(super) async fn load(&mut self, queue: &str) -> Result<Option<Option<Load>>, Failure> {
        match self.admin.load(queue).await {
            Err(failure) if failure.is_queue_down() => {
                self.findings.push(down(queue, &failure));
                Ok(None)
            }
            load => self.permitted(load),
        }
    }

    /// Has a binding removed, if it exists or may.
    pub(super) fn unbind(&mut self, binding: Binding, live: Option<&Live>) {
        match live {
            Some(live) if !live.bindings.contains(&binding) => {}
            Some(_) => self.steps.push(Step::Unbind(binding)),
            None => self.precautions.push(Step::Unbind(binding)),
        }
    }

    pub(super) async fn version(&mut self) -> Result<(), Failure> {
        match self.marker(names::VERSION, VERSION).await? {
            Some(Marker::Absent) => self
                .steps
                .push(Step::Mark(names::VERSION.into(), VERSION.into())),
            Some(Marker::Other(version)) => self.findings.push(other_version(version)),
            _ => {}
        }
        Ok(())
    }

    /// The exchanges and queues, then the bindings between them.
    pub(super) async fn entities(&mut self, live: Option<&Live>) -> Result<(), Failure> {
        let queues: Vec<_> = self.layout.queues().collect();
        let mut missing = BTreeSet::new();
        for name in self
            .layout
            .topics()
            .into_iter()
            .chain(queues.iter().map(|queue| &queue.name))
        {
            let exists = self.admin.has_exchange(name).await;
            if self.permitted(exists)? == Some(false) {
                missing.insert((name.clone(), false));
                self.steps.push(Step::Exchange(name.clone()));
            } else {
                let differs = declare_exchange(self.admin, name).await;
                let differs = self.permitted(differs)?;
                self.findings.extend(differs.flatten());
            }
        }
        for queue in queues {
            if let Some(None) = self.load(&queue.name).await? {
                missing.insert((queue.name.clone(), true));
                self.steps.push(Step::Queue(queue));
            } else {
                let declared = queue.declare(self.admin, live).await;
                if let Some(declared) = self.permitted(declared)? {
                    self.findings.extend(declared.findings);
                    self.delivery_limits
                        .insert(queue.name, declared.delivery_limit);
                }
            }
        }
        for binding in self.layout.bindings() {
            let has_no_end = missing.contains(&(binding.source.clone(), false))
                || missing.contains(&(binding.destination.clone(), binding.to_queue));
            if has_no_end || live.is_some_and(|live| !live.bindings.contains(&binding)) {
                self.steps.push(Step::Bind(binding));
            } else if live.is_none() {
                self.precautions.push(Step::Bind(binding));
            }
        }
        Ok(())
    }

    pub(super) fn plan(&self) -> Plan {
        let mut findings = self.findings.clone();
        if self.denied {
            let message = "some claims and arguments were not compared, because that takes the \
                           `configure` permission";
            findings.push(Finding::unchecked("no-permission", message.to_owned()));
        }
        Plan::new(
            self.steps.iter().map(|step| (step.phase(), step.change())),
            findings,
        )
    }

    /// Drops the steps that are not wanted after all.
    pub(super) fn retain(&mut self, mut wanted: impl FnMut(&Step) -> bool) {
        self.steps.retain(&mut wanted);
        self.precautions.retain(wanted);
    }

    /// Carries out the chosen steps, and leaves the others for later.
    pub(super) async fn carry_out(
        &mut self,
        chosen: impl Fn(&Step) -> bool,
    ) -> Result<(), TransportError> {
        let all = self.steps.iter().chain(&self.precautions);
        let mut steps: Vec<Step> = all.filter(|step| chosen(step)).cloned().collect();
        self.retain(|step| !chosen(step));
        steps.sort_by_key(Step::phase);
        for step in steps {
            step.run(self.admin).await?;
        }
        Ok(())
    }
}

/// Records the version, and says if the broker has another.
///
/// To RabbitMQ the marker's value is an exchange, for which a limited user has no permission. A
/// virtual host without the marker has version 1, so that user can do without.
pub(super) async fn mark_version(admin: &mut Admin) -> Result<Option<Finding>, Failure> {
    match admin.mark(names::VERSION, VERSION).await {
        Ok(Marker::Other(version)) => Ok(Some(other_version(version))),
        Err(failure) if !failure.is(ACCESS_REFUSED) => Err(failure),
        _ => Ok(None),
    }
}

fn other_version(version: Option<String>) -> Finding {
    let message = format!(
        "this virtual host has version {} of the Nimbus topology (in the exchange `{}`), and this \
         program knows version {VERSION}. Upgrade Nimbus",
        version.as_deref().unwrap_or("?"),
        names::VERSION
    );
    Finding::conflict("newer-topology", message)
}
