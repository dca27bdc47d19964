//! Takes a parcel to the transport, or to the store if its time has not come.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use tokio::task::JoinSet;
use tokio::time::{Instant, timeout_at};

use super::parcel::{Letter, Parcel};
use super::shared::Shared;
use super::{Error, trace};
use crate::store::Timer;
use crate::transport::{Destination, TransportError};
use crate::{Envelope, Limits};

/// How often a bus asks its store for timers, and for what other processes have left it.
pub(crate) const POLL: Duration = Duration::from_millis(600);

pub(crate) async fn deliver(shared: &Shared, parcel: Parcel) -> Result<(), Error> {
    match parcel {
        Parcel::Cancel(message_id) => Ok(shared.timers()?.cancel(&message_id).await.map(drop)?),
        Parcel::Message(mut letter) => {
            let span = trace::span_to_send(shared, &letter);
            match letter.due.take() {
                Some(due) if due > shared.now() => {
                    Box::pin(trace::sent(span, schedule(shared, letter, due))).await
                }
                _ => {
                    let left = |end: SystemTime| end.duration_since(shared.now());
                    let time_to_live = letter.expires.map(|end| left(end).unwrap_or_default());
                    letter.outgoing.time_to_live = time_to_live;
                    // However short its time to live, a broker gives it to a waiting consumer.
                    if time_to_live == Some(Duration::ZERO)
                        && let Destination::Topic(topic) = &letter.outgoing.destination
                    {
                        let (topic, message_id) = (&topic.name, letter.message_id());
                        tracing::warn!(
                            topic,
                            message_id,
                            "a message expired before it could leave"
                        );
                        return Ok(());
                    }
                    let send = shared.transport.send(letter.outgoing);
                    trace::sent(span, async { Ok(send.await?) }).await
                }
            }
        }
    }
}

/// Leaves a letter with the store, from which a replica of its sender takes it when it is due.
pub(crate) async fn schedule(
    shared: &Shared,
    letter: Letter,
    due: SystemTime,
) -> Result<(), Error> {
    let outgoing = &letter.outgoing;
    let is_ours = |name: &&String| outgoing.handler_of.as_deref() == Some(name);
    let sender = shared
        .senders
        .iter()
        .find(is_ours)
        .unwrap_or(&shared.senders[0]);
    let any_size = Limits::default().with_max_bytes(usize::MAX);
    let envelope = Envelope::from_bytes(outgoing.bytes.clone(), &any_size).ok();
    let urn = envelope.as_ref().and_then(|it| it.message_types().next());
    let (id, lane) = (letter.message_id().to_owned(), letter.lane().to_owned());
    let timer = Timer {
        message_type: urn.unwrap_or_default().to_owned(),
        lane,
        ..Timer::new(id, sender.clone(), due, Parcel::Message(letter).to_text()?)
    };
    shared.timers()?.schedule(&timer).await?;
    if due < shared.now() + POLL {
        shared.timer_is_near.notify_one();
    }
    Ok(())
}

/// Delivers each lane's parcels in order, and the lanes side by side. It gives a result for each
/// parcel, or `None` where one before it in its lane failed. A lane that is not done within
/// `patience` fails, so that a full queue keeps no other lane's next turn waiting.
pub(crate) async fn deliver_in_lanes(
    shared: &Arc<Shared>,
    parcels: Vec<Parcel>,
    patience: Duration,
) -> Vec<Option<Result<(), Error>>> {
    let mut results = Vec::from_iter(parcels.iter().map(|_| None));
    let deadline = Instant::now() + patience;
    let mut lanes = HashMap::<_, Vec<_>>::new();
    for (position, parcel) in parcels.into_iter().enumerate() {
        (lanes.entry(parcel.lane().to_owned()).or_default()).push((position, parcel));
    }
    let mut lanes = Vec::from_iter(lanes.into_values());
    lanes.sort_unstable_by_key(|lane| lane[0].0);
    let mut tasks = JoinSet::from_iter(lanes.into_iter().map(|lane| {
        let shared = Arc::clone(shared);
        async move {
            let mut tried = Vec::new();
            for (position, parcel) in lane {
                let result = timeout_at(deadline, deliver(&shared, parcel)).await;
                let late = |_| {
                    let why = format!("it was not taken within {patience:?}. Is its queue full?");
                    Err(TransportError::Unavailable(why.into()).into())
                };
                tried.push((position, result.unwrap_or_else(late)));
                if let Some((_, Err(_))) = tried.last() {
                    break;
                }
            }
            tried
        }
    }));
    // The parcels of a task that panicked count as not tried.
    while let Some(joined) = tasks.join_next().await {
        for (position, result) in joined.unwrap_or_default() {
            results[position] = Some(result);
        }
    }
    results
}

/// Whether an error is the broker's or the store's trouble, and none of the message's.
pub(crate) fn is_outage(error: &Error) -> bool {
    matches!(
        error,
        Error::Transport(TransportError::Unavailable(_)) | Error::Store(_)
    )
}
