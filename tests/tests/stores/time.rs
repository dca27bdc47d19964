//! Timers, long retries and handoffs in a database that several buses share.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use nimbus_core::store::Query;
use nimbus_core::topology::Topology;
use nimbus_core::transport::*;
use nimbus_core::{BoxFuture, Bus, BusBuilder, Envelope, Retry, SendOptions};
use nimbus_resolver::connect;
use tokio::task::JoinSet;

use crate::support::{Database, Kind, on_both};
use crate::system::{Charge, Charges, Import, until};

async fn builder(database: &Database, charges: &Charges) -> BusBuilder {
    let store = connect(&database.url).await.unwrap();
    Bus::builder().store(store).state(charges.clone())
}

/// Notes each charge and when it was sent, and delivers none: a receiver would hide a second copy.
#[derive(Clone, Default)]
struct Outlet {
    queues: InMemory,
    sent: Arc<Mutex<Vec<(Charge, SystemTime)>>>,
}

type Answer<'a, T> = BoxFuture<'a, Result<T, TransportError>>;

impl Transport for Outlet {
    fn send(&self, message: Outgoing) -> Answer<'_, ()> {
        let charge = Envelope::from_slice(&message.bytes).unwrap().message();
        (self.sent.lock().unwrap()).push((charge.unwrap(), SystemTime::now()));
        Box::pin(async { Ok(()) })
    }

    fn is_durable(&self) -> bool {
        true
    }

    fn start<'a>(&'a self, topology: &'a Topology) -> Answer<'a, ()> {
        self.queues.start(topology)
    }

    fn address(&self, name: &str) -> String {
        self.queues.address(name)
    }

    fn receive<'a>(&'a self, queue: &'a str, prefetch: u16) -> Answer<'a, Box<dyn Receiver>> {
        self.queues.receive(queue, prefetch)
    }

    fn receive_replies(&self) -> Answer<'_, ReplyQueue> {
        self.queues.receive_replies()
    }

    fn health(&self) -> Health {
        self.queues.health()
    }

    fn close(&self) -> BoxFuture<'_, ()> {
        self.queues.close()
    }
}

on_both!(two_replicas_send_each_of_ten_thousand_timers_once_and_in_order);
async fn two_replicas_send_each_of_ten_thousand_timers_once_and_in_order(kind: Kind) {
    const TIMERS: usize = 10_000;
    let (database, outlet) = (Database::new(kind), Outlet::default());
    let start = async |outlet: &Outlet| {
        let builder = builder(&database, &Charges::default()).await;
        builder.transport(outlet.clone()).start().await.unwrap()
    };
    let (bus, next) = (start(&outlet).await, Arc::new(AtomicUsize::new(0)));
    let in_an_hour = SystemTime::now() + Duration::from_hours(1);
    let senders = (0..8).map(|_| {
        let (bus, next) = (bus.clone(), Arc::clone(&next));
        async move {
            while let number @ ..TIMERS = next.fetch_add(1, Ordering::SeqCst) {
                let (order, number) = (number as u32 % 500, number as u32);
                let due = in_an_hour + Duration::from_micros(100) * number;
                let options = SendOptions::new().deliver_at(due);
                (bus.send_with(Charge { order, number }, options).await).unwrap();
            }
        }
    });
    JoinSet::from_iter(senders).join_all().await;
    bus.shutdown().await.unwrap();
    assert!(outlet.sent.lock().unwrap().is_empty());

    let outlet = Outlet::default();
    let replicas = [start(&outlet).await, start(&outlet).await];
    // However long the scheduling took, they all come due in the second after the next.
    let shift = in_an_hour.duration_since(SystemTime::now()).unwrap() - Duration::from_secs(1);
    let sooner = format!("UPDATE timers SET due = due - {}", shift.as_nanos());
    database.sql(&sooner).await;
    let timers = replicas[0].store().timers().unwrap();
    until("all were sent", async || {
        timers.upcoming(1).await.unwrap().is_empty()
    })
    .await;
    for bus in &replicas {
        bus.shutdown().await.unwrap();
    }
    let mut sent = outlet.sent.lock().unwrap();
    for (charge, at) in sent.iter() {
        assert!(*at >= in_an_hour - shift + Duration::from_micros(100) * charge.number);
    }
    sent.sort_by_key(|(charge, _)| charge.order);
    let expected = (0..500).flat_map(|order| (order..TIMERS as u32).step_by(500));
    assert!(sent.iter().map(|(charge, _)| charge.number).eq(expected));
}

on_both!(a_retry_and_then_a_handoff_hold_their_session_through_restarts);
async fn a_retry_and_then_a_handoff_hold_their_session_through_restarts(kind: Kind) {
    let (database, charges) = (Database::new(kind), Charges::default());
    let start = async || {
        let retry = Retry::none().then_later([Duration::from_secs(3)]);
        (builder(&database, &charges)
            .await
            .retry(retry)
            .start()
            .await)
            .unwrap()
    };
    let first = start().await;
    first.send(Import { order: 1 }).await.unwrap();
    for order in [1, 2] {
        first.send(Charge { order, number: 7 }).await.unwrap();
    }
    until("the retry waited", async || {
        let records = first.store().find(&Query::default()).await.unwrap();
        charges.count() == 1 && records.iter().any(|each| each.waits_until.is_some())
    })
    .await;
    first.shutdown().await.unwrap();

    let second = start().await;
    until("it was handed off", async || {
        !charges.tickets.lock().unwrap().is_empty()
    })
    .await;
    second.shutdown().await.unwrap();

    let third = start().await;
    third.idle().await;
    assert_eq!(charges.count(), 1);
    let tickets = charges.tickets.lock().unwrap().clone();
    assert_eq!(tickets.len(), 1);
    let elsewhere = builder(&Database::new(Kind::Sqlite), &charges)
        .await
        .start()
        .await
        .unwrap();
    assert!(!elsewhere.complete(&tickets[0]).await.unwrap());
    assert!(third.complete(&tickets[0]).await.unwrap());
    until("its session went on", async || charges.count() == 2).await;
    assert!(!third.complete(&tickets[0]).await.unwrap());
}
