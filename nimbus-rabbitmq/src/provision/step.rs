//! One write to the broker.

use nimbus_core::__tooling::provision::{Change, Phase};
use nimbus_core::transport::TransportError;

use super::entities::{accept, declare_topic};
use super::queues::QueueSpec;
use super::survey::mark_version;
use crate::admin::{Admin, Binding, Marker};
use crate::failure::refused;
use crate::names;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Step {
    Exchange(String),
    Queue(QueueSpec),
    Unbind(Binding),
    /// Deletes a marker, given with its value.
    Unmark(String, String),
    Mark(String, String),
    Bind(Binding),
}

impl Step {
    pub(super) fn phase(&self) -> Phase {
        match self {
            Self::Exchange(_) => Phase::Topics,
            Self::Queue(_) => Phase::Queues,
            Self::Bind(binding) if binding.to_queue => Phase::Inlets,
            Self::Unbind(_) => Phase::Unsubscribe,
            Self::Unmark(..) => Phase::Release,
            Self::Mark(..) => Phase::Claim,
            Self::Bind(_) => Phase::Subscribe,
        }
    }

    pub(super) fn is_groundwork(&self) -> bool {
        self.phase().is_groundwork()
    }

    pub(super) fn is_claim(&self) -> bool {
        matches!(self, Self::Mark(name, _) if name.starts_with(names::CLAIM_PREFIX))
    }

    pub(super) async fn run(&self, admin: &mut Admin) -> Result<(), TransportError> {
        match self {
            Self::Exchange(name) => declare_topic(admin, name).await,
            Self::Queue(spec) => accept(spec.declare(admin, None).await?.findings),
            Self::Unbind(binding) => Ok(admin.unbind(binding).await?),
            Self::Unmark(name, _) => Ok(admin.delete_exchange(name).await?),
            Self::Mark(name, _) if name == names::VERSION => {
                Ok(mark_version(admin).await.map(drop)?)
            }
            Self::Mark(name, value) => match admin.mark(name, value).await? {
                Marker::Other(_) if name.starts_with(names::CLAIM_PREFIX) => Err(refused(format!(
                    "another endpoint has just declared the claim `{name}`"
                ))),
                _ => Ok(()),
            },
            Self::Bind(binding) => match admin.bind(binding).await {
                // The queue's bindings are down with it, and come back with it.
                Err(failure) if failure.is_queue_down() => Ok(()),
                bound => Ok(bound?),
            },
        }
    }

    pub(super) fn change(&self) -> Change {
        let (kind, name) = match self {
            Self::Exchange(name) => ("exchange", name.clone()),
            Self::Queue(spec) => ("queue", spec.name.clone()),
            Self::Bind(binding) | Self::Unbind(binding) => {
                let queue = if binding.to_queue { " (queue)" } else { "" };
                (
                    "binding",
                    format!("{} -> {}{queue}", binding.source, binding.destination),
                )
            }
            Self::Mark(name, value) | Self::Unmark(name, value) => {
                match name.strip_prefix(names::CLAIM_PREFIX) {
                    Some(command) => ("claim", format!("{command} -> {value}")),
                    None => ("marker", format!("{name} = {value}")),
                }
            }
        };
        self.phase().change(kind, name)
    }
}
