//! Scripts, and ways to look at a bus.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use nimbus_core::store::{Query, Record, Status, Summary};
use nimbus_core::transport::{Destination, Outgoing, Transport};
use nimbus_core::{BoxFuture, Bus, BusBuilder, ConsumeContext, Result, Retry};

use crate::system::{Relay, Worker};

/// One run of a handler.
#[derive(Clone)]
pub struct Call {
    pub handler: &'static str,
    pub number: u32,
    pub ctx: ConsumeContext,
}

/// What every handler does, and the log of their runs.
#[derive(Clone)]
pub struct Script {
    behaviour: Arc<dyn Fn(Call) -> BoxFuture<'static, Result<()>> + Send + Sync>,
    calls: Arc<Mutex<Vec<Call>>>,
}

impl Script {
    pub fn new<F>(behaviour: impl Fn(Call) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<()>> + Send + 'static,
    {
        Self {
            behaviour: Arc::new(move |call| Box::pin(behaviour(call))),
            calls: Arc::default(),
        }
    }

    /// Fails the runs that `fails` picks, and does nothing else.
    pub fn failing(fails: impl Fn(&Call) -> bool + Send + Sync + 'static) -> Self {
        Self::new(move |call| {
            std::future::ready(if fails(&call) {
                Err("declined".into())
            } else {
                Ok(())
            })
        })
    }

    pub fn succeeding() -> Self {
        Self::failing(|_| false)
    }

    pub async fn run(&self, handler: &'static str, number: u32, ctx: ConsumeContext) -> Result<()> {
        let call = Call {
            handler,
            number,
            ctx,
        };
        self.calls.lock().unwrap().push(call.clone());
        (self.behaviour)(call).await
    }

    pub fn calls(&self, handler: &str) -> Vec<Call> {
        self.calls
            .lock()
            .unwrap()
            .iter()
            .filter(|call| call.handler == handler)
            .cloned()
            .collect()
    }

    pub fn numbers(&self, handler: &str) -> Vec<u32> {
        self.calls(handler).iter().map(|call| call.number).collect()
    }

    /// Hosts nothing yet, and does not retry.
    pub fn unhosted(&self) -> BusBuilder {
        Bus::builder()
            .partial()
            .retry(Retry::none())
            .state(self.clone())
    }

    pub fn builder(&self) -> BusBuilder {
        self.unhosted().host::<Worker>().host::<Relay>()
    }

    pub async fn start(&self) -> Bus {
        self.builder().start().await.unwrap()
    }
}

pub const fn seconds(count: u64) -> Duration {
    Duration::from_secs(count)
}

/// The records with a status, oldest first.
pub async fn with_status(bus: &Bus, status: Status) -> Vec<Summary> {
    let mut query = Query::default();
    (query.status, query.limit) = (Some(status), Some(usize::MAX));
    bus.store()
        .find(&query)
        .await
        .unwrap()
        .into_iter()
        .rev()
        .collect()
}

/// The one record with a status, once the bus is idle.
pub async fn only(bus: &Bus, status: Status) -> Record {
    bus.idle().await;
    let found = with_status(bus, status).await;
    let [summary] = &found[..] else {
        panic!("not exactly one {status} record: {found:#?}")
    };
    bus.store()
        .record(&summary.endpoint, &summary.message_id)
        .await
        .unwrap()
        .unwrap()
}

pub fn reason(record: &Record) -> &str {
    record.summary.reason.as_deref().unwrap_or_default()
}

/// Puts bytes in a queue, as a foreign sender would.
pub async fn inject(transport: &impl Transport, queue: &str, bytes: impl Into<Vec<u8>>) {
    let destination = Destination::Address {
        address: transport.address(queue),
        reply_to: None,
    };
    transport
        .send(Outgoing::new(destination, bytes.into().into()))
        .await
        .unwrap();
}

/// The least envelope of a contract in the namespace `Test`.
pub fn foreign(name: &str, body: &str) -> String {
    format!(r#"{{"messageType":["urn:message:Test:{name}"],"message":{body}}}"#)
}

#[track_caller]
pub fn assert_mentions(text: impl ToString, parts: &[&str]) {
    let text = text.to_string();
    for part in parts {
        assert!(text.contains(part), "{part:?} is missing from: {text}");
    }
}
