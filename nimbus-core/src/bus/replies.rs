//! The queue on which replies come back, and who waits for each.

use std::collections::HashMap;
use std::future::poll_fn;
use std::sync::{Arc, Mutex};

use tokio::sync::{OnceCell, oneshot};

use super::{Error, lock};
use crate::transport::{Receiver, Transport};
use crate::{Envelope, Limits, envelope};

/// Who waits for which request id; `None` once no more replies can come.
type Waiting = Arc<Mutex<Option<HashMap<Arc<str>, oneshot::Sender<Envelope>>>>>;

pub(crate) struct Replies {
    /// The reply queue is opened by the first request.
    address: OnceCell<String>,
    waiting: Waiting,
}

impl Replies {
    pub(crate) fn new() -> Self {
        Self {
            address: OnceCell::new(),
            waiting: Arc::new(Mutex::new(Some(HashMap::new()))),
        }
    }

    /// Ends every request that still waits.
    pub(crate) fn close(&self) {
        lock(&self.waiting).take();
    }

    /// Waits for the answer to a request, for as long as the first value is kept.
    pub(crate) fn expect(
        &self,
        id: &Arc<str>,
    ) -> Result<(Forget<'_>, oneshot::Receiver<Envelope>), Error> {
        let (answer, answered) = oneshot::channel();
        (lock(&self.waiting).as_mut().ok_or(Error::Stopped)?).insert(Arc::clone(id), answer);
        let (waiting, id) = (&self.waiting, Arc::clone(id));
        Ok((Forget { waiting, id }, answered))
    }

    pub(crate) async fn address(
        &self,
        transport: &dyn Transport,
        limits: Limits,
    ) -> Result<&String, Error> {
        self.address
            .get_or_try_init(|| async {
                let (address, replies) = transport.receive_replies().await?;
                tokio::spawn(hand_out_replies(replies, Arc::clone(&self.waiting), limits));
                Ok(address)
            })
            .await
    }
}

/// Removes a request from the waiting ones, also when its caller gives up.
pub(crate) struct Forget<'a> {
    waiting: &'a Waiting,
    id: Arc<str>,
}

impl Drop for Forget<'_> {
    fn drop(&mut self) {
        if let Some(waiting) = lock(self.waiting).as_mut() {
            waiting.remove(&self.id);
        }
    }
}

async fn hand_out_replies(mut replies: Box<dyn Receiver>, waiting: Waiting, limits: Limits) {
    while let Some(delivery) = poll_fn(|context| replies.poll_next(context)).await {
        delivery.receipt.acknowledge();
        let headers = &delivery.properties.headers;
        let answer = match Envelope::from_delivery(delivery.bytes, headers, &limits) {
            Ok(answer) => answer,
            Err(error) => {
                tracing::warn!(%error, "a reply is unreadable, so its request will time out");
                continue;
            }
        };
        let id = answer
            .request_id()
            .and_then(envelope::as_guid)
            .unwrap_or_default();
        match lock(&waiting)
            .as_mut()
            .and_then(|waiting| waiting.remove(id.as_str()))
        {
            Some(caller) => drop(caller.send(answer)),
            None => tracing::debug!(request_id = id, "a reply came after its caller gave up"),
        }
    }
}
