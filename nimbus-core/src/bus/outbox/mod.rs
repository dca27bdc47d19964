//! What a bus keeps doing for the tables in its service's database.

pub(crate) mod kept;
mod relay;
mod upkeep;

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{mpsc, oneshot};
use tokio::task::AbortHandle;
use tokio::time::timeout;

use super::Error;
use super::parcel::Parcel;
use super::shared::Shared;
use crate::outbox::Entry;
use relay::{Relay, Request};
use upkeep::Upkeep;

/// How long a stopping bus goes on relaying. Other replicas may never let the outbox run empty.
const LAST_ENTRIES: Duration = Duration::from_secs(2);
/// How long it then has to note what has left. What it cannot note is sent again.
const LAST_WRITE: Duration = Duration::from_secs(5);

pub(crate) struct Keeper {
    relay: mpsc::UnboundedSender<Request>,
    upkeep: Arc<Upkeep>,
    tasks: [AbortHandle; 2],
}

impl Keeper {
    /// `None` without an outbox. `endpoints` are those whose handlers take transactions.
    pub(crate) fn spawn(shared: &Arc<Shared>, endpoints: Vec<String>) -> Option<Self> {
        let database = shared.database.as_ref()?;
        let (relay, requests) = mpsc::unbounded_channel();
        let upkeep = Arc::new(Upkeep::new(Arc::clone(shared), Arc::clone(database)));
        let tasks = [
            tokio::spawn(Relay::new(Arc::clone(shared), Arc::clone(database)).run(requests)),
            tokio::spawn(Arc::clone(&upkeep).run(endpoints)),
        ];
        Some(Self {
            relay,
            upkeep,
            tasks: tasks.map(|task| task.abort_handle()),
        })
    }

    /// Waits until nothing in the outbox is due, and gives how many entries have been sent so far.
    pub(crate) async fn catch_up(&self) -> u64 {
        self.upkeep.write_sent().await;
        self.ask(Request::CatchUp).await
    }

    /// Gives what has just been committed a chance to leave before the bus stops.
    pub(crate) async fn drain(&self) {
        let _ = timeout(LAST_ENTRIES, self.catch_up()).await;
    }

    pub(crate) async fn stop(&self) {
        let last = async { tokio::join!(self.ask(Request::Stop), self.upkeep.write_sent()) };
        let _ = timeout(LAST_WRITE, last).await;
        self.tasks.iter().for_each(AbortHandle::abort);
    }

    async fn ask(&self, request: fn(oneshot::Sender<u64>) -> Request) -> u64 {
        let (answer, answered) = oneshot::channel();
        let _ = self.relay.send(request(answer));
        answered.await.unwrap_or_default()
    }
}

pub(crate) fn entry(parcel: &Parcel) -> Result<Entry, Error> {
    use crate::transport::Destination::Topic;
    let summary = match parcel {
        Parcel::Cancel(message_id) => format!("cancel {message_id}"),
        Parcel::Message(letter) => match &letter.outgoing.destination {
            Topic(topic) => format!("{} {}", topic.name, letter.message_id()),
            _ => letter.message_id().to_owned(),
        },
    };
    Ok(Entry {
        lane: parcel.lane().to_owned(),
        summary,
        content: parcel.to_text()?,
    })
}
