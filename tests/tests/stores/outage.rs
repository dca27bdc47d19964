//! The store goes away under a running bus, and comes back.

use std::collections::BTreeMap;

use nimbus_core::Bus;
use nimbus_core::store::Status;
use nimbus_core::transport::Health;
use nimbus_resolver::connect;
use nimbus_tests::postgres::Cluster;

use crate::support::{Database, Kind};
use crate::system::{Charge, Charges, until};

const ORDERS: u32 = 7;
const ROUND: u32 = 150;

async fn nothing_is_lost(url: &str, take_down: impl AsyncFnOnce(), bring_up: impl AsyncFnOnce()) {
    let (store, charges) = (connect(url).await.unwrap(), Charges::default());
    let bus = Bus::builder().store(store.clone()).state(charges.clone());
    let bus = bus.start().await.unwrap();
    let send_round = async |round| {
        for number in round * ROUND..(round + 1) * ROUND {
            let order = number % ORDERS;
            bus.send(Charge { order, number }).await.unwrap();
        }
    };
    send_round(0).await;
    until("work began", async || {
        !charges.by_order.lock().unwrap().is_empty()
    })
    .await;
    take_down().await;
    send_round(1).await;
    until("the bus noticed", async || bus.health() != Health::Healthy).await;
    bring_up().await;
    send_round(2).await;

    let all = BTreeMap::from([(Status::Completed, u64::from(3 * ROUND))]);
    let done = async || {
        store
            .counts()
            .await
            .is_ok_and(|counts| counts[0].statuses == all)
    };
    until("all were completed", done).await;
    until("the bus recovered", async || {
        bus.health() == Health::Healthy
    })
    .await;
    bus.shutdown().await.unwrap();
    let each_once = |order| Vec::from_iter((order..3 * ROUND).step_by(ORDERS as usize));
    let expected = BTreeMap::from_iter((0..ORDERS).map(|order| (order, each_once(order))));
    assert_eq!(*charges.by_order.lock().unwrap(), expected);
}

#[tokio::test(flavor = "multi_thread")]
async fn nothing_is_lost_while_sqlite_cannot_be_written() {
    let database = Database::new(Kind::Sqlite);
    let take_down = async || database.sql("ALTER TABLE counts RENAME TO away").await;
    let bring_up = async || database.sql("ALTER TABLE away RENAME TO counts").await;
    nothing_is_lost(&database.url, take_down, bring_up).await;
}

/// The server is set to lose its last commits in a crash, unless a client insists.
#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn nothing_is_lost_when_postgres_crashes() {
    let cluster = Cluster::new("synchronous_commit = off\nwal_writer_delay = 10s\nfsync = off");
    let url = cluster.url("postgres");
    nothing_is_lost(&url, async || cluster.crash(), async || cluster.restart()).await;
}
