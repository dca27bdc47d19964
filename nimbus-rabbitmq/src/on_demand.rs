//! Connections for work that uses channels up.

use std::sync::{Arc, Mutex, Weak};

use lapin::Channel;

use crate::connection::Connection;
use crate::failure::Failure;
use crate::lock;

/// A connection that is opened when it is first needed, and replaced once it is used up. It lasts
/// as long as somebody holds it.
pub(crate) struct OnDemand {
    purpose: &'static str,
    current: Mutex<Weak<Connection>>,
    opening: tokio::sync::Mutex<()>,
}

impl OnDemand {
    pub(crate) fn new(purpose: &'static str) -> Self {
        Self {
            purpose,
            current: Mutex::default(),
            opening: tokio::sync::Mutex::default(),
        }
    }

    pub(crate) fn current(&self) -> Option<Arc<Connection>> {
        lock(&self.current)
            .upgrade()
            .filter(|connection| connection.is_alive())
    }

    pub(crate) async fn channel(
        &self,
        like: &Connection,
    ) -> Result<(Arc<Connection>, Channel), Failure> {
        let _alone = self.opening.lock().await;
        if let Some(connection) = self.current()
            && let Some(channel) = connection.try_channel().await?
        {
            return Ok((connection, channel));
        }
        let connection = Arc::new(like.another(self.purpose).await?);
        *lock(&self.current) = Arc::downgrade(&connection);
        let channel = connection.channel().await?;
        Ok((connection, channel))
    }
}

/// Lets go of a connection, and closes it if nobody else holds it.
pub(crate) async fn release(connection: Option<Arc<Connection>>) {
    if let Some(last) = connection.and_then(Arc::into_inner) {
        last.close().await;
    }
}
