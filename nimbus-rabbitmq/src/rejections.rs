//! The topics whose last message the broker did not take, for health.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::Duration;

use nimbus_core::transport::TransportError;
use tokio::time::Instant;

use crate::lock;

/// Only a later message shows that a queue has room again, and none may come.
const MEMORY: Duration = Duration::from_secs(60);

#[derive(Default)]
pub(crate) struct Rejections(Mutex<BTreeMap<String, (String, Instant)>>);

impl Rejections {
    pub(crate) fn note(&self, topic: &str, outcome: &Result<(), TransportError>) {
        match outcome {
            Err(TransportError::Unavailable(why)) => {
                lock(&self.0).insert(topic.to_owned(), (why.to_string(), Instant::now()))
            }
            _ => lock(&self.0).remove(topic),
        };
    }

    /// A new connection says nothing about what an old one could not send.
    pub(crate) fn forget(&self) {
        lock(&self.0).clear();
    }

    pub(crate) fn recent(&self) -> Option<String> {
        let mut topics = lock(&self.0);
        topics.retain(|_, (_, at)| at.elapsed() < MEMORY);
        let (topic, (why, _)) = topics.first_key_value()?;
        Some(format!(
            "the last message for `{topic}` was not sent: {why}"
        ))
    }
}
