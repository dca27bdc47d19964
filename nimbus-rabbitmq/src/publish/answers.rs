//! Replies and faults, which go to an address that a sender chose.

use nimbus_core::transport::{Outgoing, TransportError};

use super::Publisher;
use super::target::Target;
use crate::address::{self, Recipient};
use crate::admin::Admin;
use crate::provision;

impl Publisher {
    /// That nobody listens is no error. That this user may not answer is one.
    pub(super) async fn answer(
        &self,
        message: Outgoing,
        address: &str,
        reply_to: Option<&str>,
    ) -> Result<(), TransportError> {
        let target = match address::recipient(address, reply_to) {
            Some(Recipient::Exchange(name)) => Target::Exchange(name),
            Some(Recipient::Queue(name)) => Target::Queue(name),
            None => {
                tracing::warn!(
                    ?address,
                    "an answer is dropped: its address names nothing on RabbitMQ"
                );
                return Ok(());
            }
        };
        let again = address::names_a_queue(address).then(|| message.clone());
        let name = match self.submit(message, target).await {
            Err(TransportError::Unrouted { topic }) => topic,
            sent => return sent,
        };
        match again.filter(|_| !self.shared.settings.verify_only) {
            Some(message) => match self.declare_queue(&name).await {
                Ok(()) => return self.submit(message, Target::Exchange(name)).await,
                Err(TransportError::Refused(why)) => {
                    tracing::warn!(?address, %why, "an answer is dropped: its queue cannot be declared");
                }
                Err(error) => return Err(error),
            },
            None if address::is_temporary(address) => {
                tracing::debug!(?address, "an answer is dropped: its requester has gone")
            }
            None => tracing::warn!(?address, "an answer is dropped: its address has no queue"),
        }
        Ok(())
    }

    async fn declare_queue(&self, name: &str) -> Result<(), TransportError> {
        let link = self.shared.link().await.ok_or(TransportError::Closed)?;
        // As MassTransit does: it must find the arguments that it would declare.
        provision::declare_aside(&mut Admin::new(&link.consuming), false, name).await
    }
}
