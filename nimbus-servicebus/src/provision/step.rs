//! The writes to a namespace, and their order.

use std::time::Duration;

use nimbus_core::__tooling::provision::{Change, Phase, findings};

use super::live::Claim;
use crate::failure::{Cause, Result};
use crate::management::{Description, Filter, Management};
use crate::names;
use crate::owners::TRUSTED_FOR;

/// For a send that was under way when its sender last looked.
const LAST_SENDS: Duration = Duration::from_secs(1);

#[derive(Clone, Debug)]
pub(super) enum Step {
    Bus,
    CommandTopic(String),
    Queue {
        name: String,
        sessions: bool,
    },
    Subscription(String),
    Unsubscribe {
        endpoint: String,
        rule: String,
        filter: Filter,
    },
    Release {
        command: String,
        claim: Claim,
    },
    /// Makes a claim, or completes one that was left paused.
    Claim {
        command: String,
        endpoint: String,
    },
    /// Notes a prepared move in a claim.
    Announce {
        command: String,
        claim: Claim,
    },
    Subscribe {
        endpoint: String,
        filter: Filter,
    },
}

impl Step {
    pub(super) fn phase(&self) -> Phase {
        match self {
            Self::Bus | Self::CommandTopic(_) => Phase::Topics,
            Self::Queue { .. } => Phase::Queues,
            Self::Subscription(_) | Self::Announce { .. } => Phase::Inlets,
            Self::Unsubscribe { .. } => Phase::Unsubscribe,
            Self::Release { .. } => Phase::Release,
            Self::Claim { .. } => Phase::Claim,
            Self::Subscribe { .. } => Phase::Subscribe,
        }
    }

    pub(super) fn change(&self) -> Change {
        let (kind, name) = match self {
            Self::Bus => ("topic", names::BUS.to_owned()),
            Self::CommandTopic(command) => ("topic", names::claim_topic(command)),
            Self::Queue {
                name,
                sessions: true,
            } => ("queue", format!("{name} (with sessions)")),
            Self::Queue { name, .. } => ("queue", name.clone()),
            Self::Subscription(endpoint) => {
                ("subscription", format!("{} -> {endpoint}", names::BUS))
            }
            Self::Unsubscribe {
                endpoint, filter, ..
            }
            | Self::Subscribe { endpoint, filter } => ("rule", format!("{filter} -> {endpoint}")),
            Self::Release {
                command,
                claim: Claim {
                    owner: endpoint, ..
                },
            }
            | Self::Claim { command, endpoint } => ("claim", format!("{command} -> {endpoint}")),
            Self::Announce { command, claim } => {
                let next = claim.next.as_deref().unwrap_or_default();
                ("claim", format!("{command} -> {next} (prepared)"))
            }
        };
        self.phase().change(kind, name)
    }
}

/// Carries out steps. A command that no rule takes is dropped unseen, so its claim is paused
/// from before its old rule goes until its new one stands.
pub(super) struct Run<'a> {
    management: &'a Management,
    steps: Vec<Step>,
}

impl<'a> Run<'a> {
    pub(super) fn new(management: &'a Management, mut steps: Vec<Step>) -> Self {
        steps.sort_by_key(Step::phase);
        Self { management, steps }
    }

    pub(super) async fn all(&self) -> Result<()> {
        self.begin().await?;
        self.finish().await
    }

    /// Lays the groundwork, and returns once senders hold back the commands that lose their owner.
    pub(super) async fn begin(&self) -> Result<()> {
        for step in self
            .steps
            .iter()
            .filter(|step| step.phase().is_groundwork())
        {
            self.write(step).await?;
        }
        if self.set_released(true).await? {
            tokio::time::sleep(TRUSTED_FOR + LAST_SENDS).await;
        }
        Ok(())
    }

    /// Lets senders go on as before [`begin`](Self::begin).
    pub(super) async fn call_off(&self) -> Result<()> {
        self.set_released(false).await.map(drop)
    }

    pub(super) async fn finish(&self) -> Result<()> {
        for step in self
            .steps
            .iter()
            .filter(|step| !step.phase().is_groundwork())
        {
            self.write(step).await?;
        }
        for step in &self.steps {
            if let Step::Claim { command, endpoint } = step {
                self.rewrite(command, &Claim::of(endpoint)).await?;
            }
        }
        Ok(())
    }

    /// Pauses the claims that are to be released, or puts them back. Says whether there were any.
    async fn set_released(&self, pause: bool) -> Result<bool> {
        let mut any = false;
        for step in &self.steps {
            // A claim whose queue is gone cannot be written, and routes nothing.
            if let Step::Release { command, claim } = step
                && self.management.get(&claim.owner).await?.is_some()
            {
                let claim = if pause {
                    claim.clone().paused()
                } else {
                    claim.clone()
                };
                self.rewrite(command, &claim).await?;
                any = true;
            }
        }
        Ok(any)
    }

    fn forwarding(&self, endpoint: &str, metadata: Option<&str>) -> Description {
        let namespace = &self.management.settings.namespace;
        Description::subscription(&namespace.uri(&namespace.path(endpoint)), metadata)
    }

    async fn rewrite(&self, command: &str, claim: &Claim) -> Result<()> {
        let description = self.forwarding(&claim.owner, Some(&claim.metadata()));
        self.management
            .replace(&names::claim(command), &description.for_update())
            .await
    }

    async fn write(&self, step: &Step) -> Result<()> {
        let management = self.management;
        let of = |endpoint| names::on_bus(&names::subscription(endpoint));
        let (name, description) = match step {
            Step::Bus => (names::BUS.to_owned(), Description::bus()),
            Step::CommandTopic(command) => {
                (names::claim_topic(command), Description::command_topic())
            }
            Step::Queue { name, sessions } => (
                name.clone(),
                Description::queue(management.settings.lock_duration, *sessions),
            ),
            Step::Subscription(endpoint) => (of(endpoint), self.forwarding(endpoint, None)),
            Step::Subscribe { endpoint, filter } => {
                let rule = names::rule(&filter.to_string());
                (
                    format!("{}/rules/{rule}", of(endpoint)),
                    Description::rule(&rule, filter),
                )
            }
            Step::Unsubscribe { endpoint, rule, .. } => {
                return management
                    .delete(&format!("{}/rules/{rule}", of(endpoint)))
                    .await;
            }
            Step::Release { command, .. } => return self.release(command).await,
            Step::Claim { command, endpoint } => return self.claim(command, endpoint).await,
            Step::Announce { command, claim } => return self.rewrite(command, claim).await,
        };
        management.create(&name, &description).await.map(drop)
    }

    /// A claim that passes to another endpoint does so in one write, so it is never free.
    async fn release(&self, released: &str) -> Result<()> {
        let heir = self.steps.iter().find_map(|step| match step {
            Step::Claim { command, endpoint } if command == released => Some(endpoint),
            _ => None,
        });
        match heir {
            Some(endpoint) => self.rewrite(released, &Claim::of(endpoint).paused()).await,
            None => self.management.delete(&names::claim(released)).await,
        }
    }

    /// Service Bus lets one creation win, whatever has become of the lock.
    async fn claim(&self, command: &str, endpoint: &str) -> Result<()> {
        let description = self.forwarding(endpoint, Some(&Claim::of(endpoint).paused().metadata()));
        let entity = self
            .management
            .create(&names::claim(command), &description)
            .await?;
        let found = Claim::read(self.management, &entity);
        if found.is_of(endpoint) {
            return Ok(());
        }
        let refusal = findings::claimed(command, &found.owner, endpoint);
        Err(Cause::Refused.because(refusal.message))
    }
}
