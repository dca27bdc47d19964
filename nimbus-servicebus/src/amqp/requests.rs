//! A pair of links to a node that answers requests: `$cbs`, or a queue's `$management`.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use fe2o3_amqp::session::SessionHandle;
use fe2o3_amqp::types::definitions::SenderSettleMode;
use fe2o3_amqp::types::messaging::{ApplicationProperties, Body, Message, MessageId, Properties};
use fe2o3_amqp::types::primitives::{SimpleValue, Value};
use fe2o3_amqp::{Receiver, Sender};
use nimbus_core::__tooling::lock;
use tokio::sync::{oneshot, watch};

use super::Task;
use crate::failure::{Cause, Failure, Result};
use crate::{message, names};

type Reply = Message<Body<Value>>;
type Waiting = Mutex<HashMap<String, oneshot::Sender<Reply>>>;

pub(crate) struct Requests {
    sender: tokio::sync::Mutex<Sender>,
    reply_to: String,
    waiting: Arc<Waiting>,
    /// Why it is of no more use.
    ended: watch::Sender<Option<Failure>>,
    _listener: Task,
}

impl Requests {
    pub(super) async fn attach(session: &mut SessionHandle<()>, node: &str) -> Result<Self> {
        let reply_to = names::unique("nimbus-");
        let sender = Sender::builder()
            .name(names::unique("nimbus-"))
            .target(node)
            .sender_settle_mode(SenderSettleMode::Settled);
        let sender = sender.attach(session).await?;
        let receiver = Receiver::builder()
            .name(&reply_to)
            .source(node)
            .target(reply_to.as_str())
            .auto_accept(true);
        let receiver = receiver.attach(session).await?;
        let (waiting, ended) = (Arc::default(), watch::Sender::new(None));
        Ok(Self {
            sender: sender.into(),
            reply_to,
            _listener: Task::spawn(listen(receiver, Arc::clone(&waiting), ended.clone())),
            waiting,
            ended,
        })
    }

    /// The body of the answer.
    pub(crate) async fn call(&self, properties: &[(&str, &str)], body: Value) -> Result<Value> {
        let (id, (answer, answered)) = (names::unique(""), oneshot::channel());
        {
            let mut waiting = lock(&self.waiting);
            waiting.retain(|_, caller| !caller.is_closed());
            waiting.insert(id.clone(), answer);
        }
        let properties = properties
            .iter()
            .map(|&(name, value)| (name.to_owned(), value.into()));
        let request = Message::builder()
            .properties(
                Properties::builder()
                    .message_id(id)
                    .reply_to(&self.reply_to)
                    .build(),
            )
            .application_properties(ApplicationProperties(properties.collect()))
            .value(body)
            .build();
        let exchange = async {
            let sent = self.sender.lock().await.send(request).await;
            sent.map_err(|error| self.end(error.into()))?;
            answered
                .await
                .map_err(|error| Cause::Passing.because(error))
        };
        tokio::select! {
            reply = exchange => outcome(reply?),
            failure = self.ended() => Err(failure),
        }
    }

    pub(super) fn end(&self, why: Failure) -> Failure {
        self.ended.send_replace(Some(why.clone()));
        why
    }

    pub(crate) fn has_ended(&self) -> bool {
        self.ended.borrow().is_some()
    }

    pub(super) async fn ended(&self) -> Failure {
        let mut ended = self.ended.subscribe();
        loop {
            if let Some(why) = &*ended.borrow_and_update() {
                return why.clone();
            }
            let _ = ended.changed().await;
        }
    }
}

async fn listen(
    mut receiver: Receiver,
    waiting: Arc<Waiting>,
    ended: watch::Sender<Option<Failure>>,
) {
    loop {
        let reply: Reply = match receiver.recv().await {
            Ok(delivery) => delivery.into_message(),
            Err(error) => return drop(ended.send_replace(Some(error.into()))),
        };
        let id = reply
            .properties
            .as_ref()
            .and_then(|it| it.correlation_id.as_ref());
        if let Some(MessageId::String(id)) = id
            && let Some(caller) = lock(&waiting).remove(id)
        {
            let _ = caller.send(reply);
        }
    }
}

fn outcome(reply: Reply) -> Result<Value> {
    let properties = reply.application_properties.unwrap_or_default().0;
    // The two kinds of node spell these differently.
    let get = |names: [&str; 2]| names.into_iter().find_map(|name| properties.get(name));
    let status = get(["status-code", "statusCode"])
        .and_then(|status| message::integer(&status.clone().into()))
        .unwrap_or(500);
    if (200..300).contains(&status) {
        return Ok(reply.body.try_into_value().unwrap_or_default());
    }
    let description = match get(["status-description", "statusDescription"]) {
        Some(SimpleValue::String(text)) => text,
        _ => "",
    };
    Err(Cause::of_status(status).because(format_args!("{description} ({status})")))
}
