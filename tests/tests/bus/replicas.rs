//! Two replicas of an endpoint on one store.

use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};

use nimbus_core::store::Status;
use nimbus_core::transport::{Health, InMemory};
use nimbus_core::{Bus, Permanent};
use tokio::time::sleep;

use crate::broker::Broker;
use crate::database::Database;
use crate::support::*;
use crate::system::*;

type Story = Arc<Mutex<Vec<String>>>;

/// Its steps fail at first, and take 40 seconds once they are resubmitted.
async fn replica(name: &'static str, database: &Database, story: &Story) -> Bus {
    let story = Arc::clone(story);
    let script = Script::new(move |call| {
        let story = Arc::clone(&story);
        async move {
            let tell = |event| story.lock().unwrap().push(format!("{name} {event}"));
            match (call.handler, call.ctx.attempt()) {
                ("step", 1) => return Err(Permanent::new("never").into()),
                ("step", _) => tell("begins"),
                _ => return Ok(()),
            }
            tokio::select! {
                () = sleep(seconds(40)) => tell("ends"),
                () = call.ctx.cancelled() => {
                    tell("is cancelled");
                    return Err("cancelled".into());
                }
            }
            Ok(())
        }
    });
    (script.builder().store(database.clone()).start().await).unwrap()
}

/// `a` runs a released message, and `b` stands by on a connection of its own.
async fn one_runs_a_long_message(database: &Database, story: &Story) -> [Bus; 2] {
    let a = replica("a", database, story).await;
    a.send(keyed("A", 1)).await.unwrap();
    let id = only(&a, Status::Failed).await.summary.message_id;
    a.resubmit("worker", &id).await.unwrap();
    sleep(seconds(1)).await;
    [a, replica("b", &database.other_connection(), story).await]
}

#[tokio::test(start_paused = true)]
async fn a_live_replica_keeps_its_message_while_its_other_calls_are_stuck() {
    let (database, story) = (Database::fenced(), Story::default());
    let [a, _b] = one_runs_a_long_message(&database, &story).await;
    database.is_locked.store(true, Ordering::SeqCst);
    sleep(seconds(30)).await;
    assert_ne!(a.health(), Health::Healthy);
    database.is_locked.store(false, Ordering::SeqCst);
    sleep(seconds(60)).await;
    assert_eq!(*story.lock().unwrap(), ["a begins", "a ends"]);
    assert_eq!(a.health(), Health::Healthy);
}

#[tokio::test(start_paused = true)]
async fn a_replica_that_is_cut_off_is_cancelled_before_another_starts() {
    let (database, story) = (Database::fenced(), Story::default());
    let [a, b] = one_runs_a_long_message(&database, &story).await;
    database.down.store(true, Ordering::SeqCst);
    sleep(seconds(25)).await;
    assert_ne!(a.health(), Health::Healthy);
    database.down.store(false, Ordering::SeqCst);
    sleep(seconds(60)).await;
    assert_eq!(
        *story.lock().unwrap(),
        ["a begins", "a is cancelled", "b begins", "b ends"]
    );
    assert_eq!([a.health(), b.health()], [Health::Healthy, Health::Healthy]);
    assert_eq!(with_status(&b, Status::Failed).await, []);
}

#[tokio::test(start_paused = true)]
async fn replicas_that_read_no_queue_share_its_keys() {
    let script = |calls: Story, name: &'static str| {
        Script::new(move |call| {
            let calls = Arc::clone(&calls);
            async move {
                calls
                    .lock()
                    .unwrap()
                    .push(format!("{:04} {name}", call.number));
                sleep(seconds(1)).await;
                Ok(())
            }
        })
    };
    let (database, story, mut buses) = (Database::fenced(), Story::default(), Vec::new());
    // Each has queues of its own, and only the first one's get messages.
    for name in ["a", "b", "c"] {
        let builder = script(Arc::clone(&story), name).builder().concurrency(8);
        buses.push(
            builder
                .store(database.other_connection())
                .start()
                .await
                .unwrap(),
        );
    }
    sleep(seconds(3)).await;
    for number in 0..960 {
        (buses[0]
            .send(keyed(&(number % 96).to_string(), number))
            .await)
            .unwrap();
    }
    // One replica alone would need 120 seconds.
    sleep(seconds(48)).await;
    let story = story.lock().unwrap();
    let numbers = Vec::from_iter(story.iter().map(|line| line[..4].parse::<u32>().unwrap()));
    assert_eq!(numbers.len(), 960);
    for key in 0..96 {
        assert!(
            numbers
                .iter()
                .filter(|number| *number % 96 == key)
                .is_sorted()
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_replica_that_has_lost_only_its_store_leaves_the_queue_to_the_other() {
    let (broker, script) = (Broker::default(), Script::succeeding());
    let first = Database::fenced();
    let (second, mut buses) = (first.other_connection(), Vec::new());
    for database in [&first, &second] {
        let builder = script.builder().transport(broker.clone());
        buses.push(builder.store(database.clone()).start().await.unwrap());
    }
    // The second time, the first replica must have come back to the queue.
    for (round, database) in [(0, &first), (1, &second)] {
        database.down.store(true, Ordering::SeqCst);
        for number in 0..20 {
            buses[0]
                .send(keyed("A", 20 * round + number))
                .await
                .unwrap();
            sleep(seconds(1)).await;
        }
        assert!(script.numbers("step").into_iter().eq(0..20 * (round + 1)));
        database.down.store(false, Ordering::SeqCst);
        sleep(seconds(10)).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_stopping_replica_reports_its_own_queue_in_memory() {
    let script = Script::new(async |_| {
        sleep(seconds(5)).await;
        Ok(())
    });
    let (database, mut buses) = (Database::fenced(), Vec::new());
    for _ in 0..2 {
        let builder = script
            .builder()
            .transport(InMemory::new())
            .prefetch(1)
            .concurrency(1);
        buses.push(builder.store(database.clone()).start().await.unwrap());
    }
    sleep(seconds(3)).await;
    for number in 0..10 {
        buses[0].send(unkeyed(number)).await.unwrap();
    }
    sleep(seconds(1)).await;
    let report = buses[0].shutdown().await.unwrap();
    assert_eq!(report.left[0].waiting, 9);
}
