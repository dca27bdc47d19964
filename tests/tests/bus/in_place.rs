//! Handlers that have proved quick run without a task of their own, and keep every guarantee.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use nimbus_core::store::Status;
use nimbus_core::{Bus, BusBuilder, Result};
use tokio::task;
use tokio::time::{Instant, sleep};

use crate::database::Database;
use crate::support::*;
use crate::system::*;

/// Steps from this number on do what a test asks, and earlier ones return at once.
const ODD_ONE: u32 = 1000;

struct Warm {
    bus: Bus,
    script: Script,
    tasks: Arc<Mutex<HashSet<task::Id>>>,
}

impl Warm {
    async fn start<F>(odd_one: fn() -> F) -> Self
    where
        F: Future<Output = Result<()>> + Send + 'static,
    {
        Self::start_with(|builder| builder, odd_one).await
    }

    async fn start_with<F>(settings: fn(BusBuilder) -> BusBuilder, odd_one: fn() -> F) -> Self
    where
        F: Future<Output = Result<()>> + Send + 'static,
    {
        let tasks = Arc::<Mutex<HashSet<_>>>::default();
        let seen = Arc::clone(&tasks);
        let script = Script::new(move |call| {
            seen.lock().unwrap().insert(task::id());
            async move {
                match (call.handler, call.number) {
                    ("step", ODD_ONE..) => odd_one().await,
                    _ => Ok(()),
                }
            }
        });
        let bus = settings(script.builder()).start().await.unwrap();
        let warm = Self { bus, script, tasks };
        assert!(warm.tasks_used(0..50).await > 10, "it is trusted too soon");
        assert_eq!(warm.tasks_used(0..50).await, 1);
        warm
    }

    async fn tasks_used(&self, numbers: Range<u32>) -> usize {
        self.tasks.lock().unwrap().clear();
        for number in numbers {
            self.bus.send(unkeyed(number)).await.unwrap();
        }
        self.bus.idle().await;
        self.tasks.lock().unwrap().len()
    }
}

async fn take_a_second() -> Result<()> {
    sleep(seconds(1)).await;
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn quick_handlers_that_begin_to_wait_do_so_side_by_side() {
    let warm = Warm::start(take_a_second).await;
    let began = Instant::now();
    let tasks = warm.tasks_used(ODD_ONE..ODD_ONE + 20).await;
    assert_eq!(tasks, 20, "only the first may start in place");
    assert_eq!(began.elapsed().as_secs(), 1);
    assert_eq!(warm.script.numbers("step").len(), 120);
    assert_eq!(with_status(&warm.bus, Status::Completed).await.len(), 120);
}

#[tokio::test(start_paused = true)]
async fn after_one_slow_attempt_a_handler_has_to_prove_itself_again() {
    let warm = Warm::start(take_a_second).await;
    warm.tasks_used(ODD_ONE..ODD_ONE + 1).await;
    assert_eq!(warm.tasks_used(0..900).await, 900);
    warm.tasks_used(0..100).await;
    assert_eq!(warm.tasks_used(0..50).await, 1);
}

#[tokio::test(start_paused = true)]
async fn a_quick_handlers_panic_blocks_its_session_and_nothing_else() {
    let warm = Warm::start(|| async { std::panic::resume_unwind(Box::new("a bug")) }).await;
    for step in [keyed("a", ODD_ONE), keyed("a", 1), keyed("b", 2)] {
        warm.bus.send(step).await.unwrap();
    }
    let failed = only(&warm.bus, Status::Failed).await;
    assert_mentions(reason(&failed), &["panicked: a bug"]);
    only(&warm.bus, Status::Deferred).await;
    assert_eq!(warm.script.numbers("step")[100..], [ODD_ONE, 2]);
}

#[tokio::test(start_paused = true)]
async fn shutdown_cuts_off_a_quick_handler_that_never_returns() {
    let warm = Warm::start(std::future::pending).await;
    warm.bus.send(unkeyed(ODD_ONE)).await.unwrap();
    sleep(seconds(1)).await;
    let report = warm.bus.shutdown().await.unwrap();
    assert_eq!(report.left[0].interrupted.len(), 1);
}

#[tokio::test(start_paused = true)]
async fn without_custody_messages_under_a_lease_get_tasks_so_that_it_is_renewed() {
    let without_custody = |builder: BusBuilder| builder.store(Database::in_memory());
    let warm = Warm::start_with(without_custody, || async { Err("declined".into()) }).await;
    for step in [keyed("a", ODD_ONE), keyed("a", 1), keyed("a", 2)] {
        warm.bus.send(step).await.unwrap();
    }
    let id = only(&warm.bus, Status::Failed).await.summary.message_id;
    warm.bus.skip("worker", &id).await.unwrap();
    assert_eq!(warm.tasks_used(0..0).await, 2);
}
