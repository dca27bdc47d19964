//! A message that asks an endpoint to say when it has finished what came before it.

use std::time::Duration;

use lapin::BasicProperties;
use lapin::message::Delivery;
use serde::{Deserialize, Serialize};

use crate::admin::Admin;
use crate::failure::Failure;
use crate::names;

/// Its AMQP `type`, which names the version of its body too.
const TYPE: &str = "nimbus.fence.1";

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Fence {
    /// The URNs of the messages that must not be left in the endpoint's store either.
    pub(crate) message_types: Vec<String>,
    /// Names the queue in which the answer is counted.
    id: u64,
    /// For how many milliseconds its sender waits.
    patience: u64,
}

impl Fence {
    /// Sends a fence through a queue, and says whether it was answered in time.
    pub(crate) async fn pass(
        admin: &mut Admin,
        queue: &str,
        message_types: Vec<String>,
    ) -> Result<bool, Failure> {
        let patience = admin.timeout();
        let fence = Self {
            message_types,
            id: fastrand::u64(..),
            patience: patience.as_millis().try_into().unwrap_or(u32::MAX).into(),
        };
        let (answers, lease) = (fence.answers(queue), Duration::from_secs(60));
        admin.lease_queue(&answers, lease).await?;
        let properties = BasicProperties::default()
            .with_type(TYPE.into())
            .with_delivery_mode(2)
            .with_expiration(fence.patience.to_string().into());
        let body =
            serde_json::to_vec(&fence).map_err(|error| Failure::silent(error.to_string()))?;
        let (sent, mut answered) = (tokio::time::Instant::now(), false);
        let taken = admin.enqueue(queue, &body, properties).await?;
        while taken && !answered && sent.elapsed() < patience {
            tokio::time::sleep(Duration::from_millis(20)).await;
            answered = admin.lease_queue(&answers, lease).await? > 0;
        }
        admin.delete_queue(&answers).await?;
        Ok(answered)
    }

    /// The fence that a delivery is, if it is one.
    pub(crate) fn of(delivery: &Delivery) -> Option<Self> {
        let kind = delivery.properties.kind().as_ref()?;
        (kind.as_str() == TYPE).then(|| serde_json::from_slice(&delivery.data).ok())?
    }

    pub(crate) fn patience(&self) -> Duration {
        Duration::from_millis(self.patience)
    }

    pub(crate) fn answers(&self, queue: &str) -> String {
        names::attempts(queue, &self.id.to_be_bytes())
    }
}
