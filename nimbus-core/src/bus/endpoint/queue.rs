//! An endpoint's hold on its queue, which it gives up when another replica should read that.

use std::sync::Arc;
use std::task::{Context, Poll};

use crate::BoxFuture;
use crate::bus::Retry;
use crate::bus::hosted::Hosted;
use crate::bus::troubles::Part;
use crate::transport::{Delivery, Intake, Receiver, TransportError};

pub(super) enum Queue {
    Open(Box<dyn Receiver>),
    Closed,
    Opening(BoxFuture<'static, Box<dyn Receiver>>),
}

impl Queue {
    pub(super) async fn open(hosted: &Hosted) -> Result<Self, TransportError> {
        receive(hosted).await.map(Self::Open)
    }

    /// Gives back all that is unacknowledged, and says whether it had the queue.
    pub(super) fn close(&mut self) -> bool {
        !matches!(std::mem::replace(self, Self::Closed), Self::Closed)
    }

    /// If it is closed it opens again, however long that takes.
    pub(super) fn reopen(&mut self, hosted: &Arc<Hosted>) {
        if !matches!(self, Self::Closed) {
            return;
        }
        let hosted = Arc::clone(hosted);
        *self = Self::Opening(Box::pin(async move {
            let (name, mut failures) = (&hosted.name, 0u32);
            loop {
                let opened = receive(&hosted).await;
                let trouble = (opened.as_ref().err())
                    .map(|error| format!("the endpoint `{name}` cannot read its queue: {error}"));
                hosted.shared.troubles.set(Part::Queue, name, trouble);
                if let Ok(receiver) = opened {
                    return receiver;
                }
                failures = failures.saturating_add(1);
                tokio::time::sleep(Retry::after_outage(failures)).await;
            }
        }));
    }

    /// The next delivery, if there is one by now.
    pub(super) fn next(&mut self, context: &mut Context<'_>) -> Option<Delivery> {
        if let Self::Opening(opening) = self
            && let Poll::Ready(receiver) = opening.as_mut().poll(context)
        {
            *self = Self::Open(receiver);
        }
        let Self::Open(receiver) = self else {
            return None;
        };
        match receiver.poll_next(context) {
            Poll::Ready(delivery) => delivery,
            Poll::Pending => None,
        }
    }

    /// See [`Receiver::volatile_backlog`].
    pub(super) fn volatile_backlog(&self) -> usize {
        match self {
            Self::Open(receiver) => receiver.volatile_backlog(),
            Self::Closed | Self::Opening(_) => 0,
        }
    }
}

async fn receive(hosted: &Hosted) -> Result<Box<dyn Receiver>, TransportError> {
    let intake = Intake {
        bytes: hosted.settings.prefetch_bytes,
        store_has_custody: hosted.shared.policy.fenced,
        ..Intake::new(hosted.settings.prefetch)
    };
    (hosted.shared.transport.receive_with(&hosted.name, intake)).await
}
