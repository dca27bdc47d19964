//! What twenty endpoints with nothing to do ask of the database.

use std::time::{Duration, Instant, SystemTime};

use nimbus_benchmarks::measure::rate;
use nimbus_core::Retry;
use nimbus_core::store::{Action, ActionKind, Query, Store};
use nimbus_tests::postgres::Cluster;
use tokio::time::sleep;

use crate::system::{Work, a, builder};

pub async fn measure() {
    let cluster = Cluster::new("shared_preload_libraries = pg_stat_statements");
    let (url, outside) = (cluster.create_database(), cluster.url("postgres"));
    cluster.sql(&outside, "CREATE EXTENSION pg_stat_statements");
    let builder = builder(&url, Work::FailOnce).await.retry(Retry::none());
    let bus = builder.start().await.expect("start");
    for number in 0..20 {
        bus.send(a::Order::new(number)).await.expect("send");
    }
    sleep(Duration::from_secs(5)).await;

    let transactions = || {
        let begun = "SELECT sum(calls) FROM pg_stat_statements WHERE query LIKE 'BEGIN%'";
        let count = cluster.sql(&outside, begun).trim().parse::<f64>();
        count.expect("a count")
    };
    // A whole minute, so that one round of pruning is in it.
    let (before, began) = (transactions(), Instant::now());
    sleep(Duration::from_secs(60)).await;
    let per_second = (transactions() - before) / began.elapsed().as_secs_f64();

    let operator = nimbus_resolver::open(&url).await.expect("store");
    let mut slowest = 0f64;
    for failed in operator.find(&Query::default()).await.expect("find") {
        sleep(Duration::from_millis(70 * failed.sequence % 600)).await;
        let operator = operator.clone();
        let resubmit = async move {
            let action = Action::new(ActionKind::Resubmit, "operator", SystemTime::now());
            let acted = operator.act(&failed.endpoint, &failed.message_id, &action);
            assert!(acted.await.expect("resubmit"));
        };
        slowest = slowest.max(1000.0 / rate(1, resubmit).await);
    }
    println!(
        "20 idle endpoints in one process: {per_second:.1} transactions/s (at most 5); \
         the slowest of 20 resubmits ran after {slowest:.0} ms (at most 1,000)"
    );
    bus.shutdown().await.expect("shutdown");
}
