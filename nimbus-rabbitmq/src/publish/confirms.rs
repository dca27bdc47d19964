//! The publishes of one channel that the broker has not answered yet.

use std::collections::VecDeque;

use bytes::Bytes;
use futures_util::StreamExt;
use futures_util::future::BoxFuture;
use futures_util::stream::FuturesUnordered;
use lapin::message::BasicReturnMessage;
use lapin::options::BasicPublishOptions;
use lapin::types::ShortString;
use lapin::{BasicProperties, Channel, Confirmation};

use crate::failure::Failure;

pub(super) struct Publish {
    pub(super) exchange: ShortString,
    pub(super) routing_key: ShortString,
    pub(super) mandatory: bool,
    pub(super) bytes: Bytes,
    pub(super) properties: BasicProperties,
}

pub(super) enum Fate {
    Taken,
    /// No queue took a mandatory message.
    Returned,
    /// A queue was full, or failed.
    Rejected,
    /// The channel closed first.
    Unknown(Failure),
}

struct Confirmed {
    id: u64,
    /// The exchange and body of a mandatory message.
    identity: Option<(ShortString, Bytes)>,
    confirmation: lapin::Result<Confirmation>,
}

/// lapin hands a returned message to whichever confirmation completes next, which may belong to
/// an earlier publish. Taken at its word, it would report a lost command as sent. So returns are
/// matched by content, and a confirmation counts only once all that completed before it were seen.
pub(super) struct Confirms<'a> {
    channel: &'a Channel,
    /// Polls in the order of pushes and wake-ups. So publishes keep their order, and a fence
    /// (`None`) comes out after every confirmation that was complete when it went in.
    waiting: FuturesUnordered<BoxFuture<'a, Option<Confirmed>>>,
    seen: Vec<Confirmed>,
    /// How many of `seen` the fence in `waiting` covers. Zero without one.
    fenced: usize,
    returns: VecDeque<BasicReturnMessage>,
}

impl<'a> Confirms<'a> {
    pub(super) fn new(channel: &'a Channel) -> Self {
        Self {
            channel,
            waiting: FuturesUnordered::new(),
            seen: Vec::new(),
            fenced: 0,
            returns: VecDeque::new(),
        }
    }

    pub(super) fn publish(&mut self, id: u64, publish: Publish) {
        let channel = self.channel;
        self.waiting.push(Box::pin(async move {
            let Publish {
                exchange,
                routing_key,
                mandatory,
                bytes,
                properties,
            } = publish;
            let identity = mandatory.then(|| (exchange.clone(), bytes.clone()));
            let options = BasicPublishOptions {
                mandatory,
                immediate: false,
            };
            let written = channel.basic_publish(exchange, routing_key, options, &bytes, properties);
            let confirmation = match written.await {
                Ok(confirm) => confirm.await,
                Err(error) => Err(error),
            };
            Some(Confirmed {
                id,
                identity,
                confirmation,
            })
        }));
    }

    /// The next answers, once there are any. Cancel safe.
    pub(super) async fn answers(&mut self) -> Vec<(u64, Fate)> {
        loop {
            if self.fenced == 0 && !self.seen.is_empty() {
                self.fenced = self.seen.len();
                self.waiting.push(Box::pin(std::future::ready(None)));
            }
            match self.waiting.next().await {
                None => std::future::pending().await,
                Some(Some(mut confirmed)) => {
                    if let Ok(Confirmation::Ack(returned) | Confirmation::Nack(returned)) =
                        &mut confirmed.confirmation
                    {
                        self.returns.extend(returned.take());
                    }
                    self.seen.push(confirmed);
                }
                Some(None) => {
                    let certain = self.seen.drain(..std::mem::take(&mut self.fenced));
                    return certain
                        .map(|each| (each.id, answer(each, &mut self.returns)))
                        .collect();
                }
            }
        }
    }
}

fn answer(confirmed: Confirmed, returns: &mut VecDeque<BasicReturnMessage>) -> Fate {
    let returned = confirmed.identity.and_then(|(exchange, bytes)| {
        let at = returns
            .iter()
            .position(|each| each.exchange == exchange && each.data == bytes)?;
        returns.remove(at)
    });
    match confirmed.confirmation {
        Err(error) => Fate::Unknown(error.into()),
        Ok(_) if returned.is_some() => Fate::Returned,
        Ok(Confirmation::Ack(_)) => Fate::Taken,
        Ok(_) => Fate::Rejected,
    }
}
