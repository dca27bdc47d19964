//! Seeded runs with failures, panics, retries, resubmits, skips, a flaky store and restarts.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use nimbus_core::store::{MemoryStore, Status};
use nimbus_core::transport::InMemory;
use nimbus_core::{Bus, Retry};
use tokio::time::sleep;

use crate::database::Database;
use crate::support::*;
use crate::system::*;

const MESSAGES: u32 = 600;

/// A number below `bound` that depends only on its inputs.
fn roll(bound: u64, inputs: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    inputs.hash(&mut hasher);
    hasher.finish() % bound
}

#[derive(Default)]
struct Observed {
    running_keys: BTreeSet<String>,
    overlaps: u32,
    /// Every run, per key.
    runs: BTreeMap<String, Vec<u32>>,
    successes: BTreeMap<(u32, &'static str), u32>,
}

fn script(seed: u64, observed: &Arc<Mutex<Observed>>) -> Script {
    let observed = Arc::clone(observed);
    Script::new(
        move |Call {
                  handler,
                  number,
                  ctx,
              }| {
            let observed = Arc::clone(&observed);
            async move {
                if handler == "alarm" {
                    return Ok(());
                }
                let key = ctx.session_key().map(str::to_owned);
                if let Some(key) = &key {
                    let mut observed = observed.lock().unwrap();
                    observed.overlaps += u32::from(!observed.running_keys.insert(key.clone()));
                    observed.runs.entry(key.clone()).or_default().push(number);
                }
                let dice = |purpose: &str, bound| {
                    roll(bound, (seed, purpose, handler, number, ctx.attempt()))
                };
                // Under every third seed handlers take no time, and so come to run without a task.
                if !seed.is_multiple_of(3) {
                    sleep(Duration::from_millis(dice("time", 40))).await;
                } else if dice("yield", 4) == 0 {
                    tokio::task::yield_now().await;
                }
                if let Some(key) = &key {
                    observed.lock().unwrap().running_keys.remove(key);
                }
                match dice("fate", 100) {
                    0..15 => return Err("try again".into()),
                    15..18 => return Err(ctx.permanent("never").into()),
                    18..21 => std::panic::resume_unwind(Box::new("a bug")),
                    _ => {
                        *observed
                            .lock()
                            .unwrap()
                            .successes
                            .entry((number, handler))
                            .or_default() += 1
                    }
                }
                Ok(())
            }
        },
    )
}

/// Resubmits or skips each failed message, and says whether there were any.
async fn operate(bus: &Bus, seed: u64, script: &Script, skipped: &mut BTreeSet<u32>) -> bool {
    let failed = with_status(bus, Status::Failed).await;
    for summary in &failed {
        let calls = ["step", "first"]
            .into_iter()
            .flat_map(|handler| script.calls(handler));
        let number = calls
            .into_iter()
            .find(|call| call.ctx.message_id() == summary.message_id)
            .unwrap()
            .number;
        if roll(4, (seed, number, summary.attempts)) == 0 {
            assert!(bus.skip("worker", &summary.message_id).await.unwrap());
            skipped.insert(number);
        } else {
            assert!(bus.resubmit("worker", &summary.message_id).await.unwrap());
        }
    }
    !failed.is_empty()
}

async fn simulate(seed: u64) {
    let observed = Arc::default();
    let (script, queues) = (
        script(seed, &observed),
        InMemory::with_capacity(2 * MESSAGES as usize),
    );
    let database = Database {
        has_custody: seed % 4 == 1,
        ..Database::unreliable()
    };
    let memory = MemoryStore::new();
    let try_to_start = || {
        let builder = script
            .builder()
            .transport(queues.clone())
            .retry(Retry::fixed(1, Duration::from_millis(150)));
        let builder = builder
            .concurrency(1 + roll(8, (seed, "slots")) as usize)
            .prefetch(16);
        if seed.is_multiple_of(2) {
            builder.store(memory.clone())
        } else {
            builder.store(database.clone())
        }
        .start()
    };
    // The store may lose an answer then, too.
    let start = async || match try_to_start().await {
        Err(_) => try_to_start().await,
        started => started,
    };
    let is_event = |number| roll(3, (seed, "kind", number)) == 0;

    let (mut bus, mut skipped) = (start().await.unwrap(), BTreeSet::new());
    for number in 0..MESSAGES {
        let key = match roll(60, (seed, "key", number)) {
            0..5 => None,
            5..25 => Some("hot".to_owned()),
            key => Some(key.to_string()),
        };
        if is_event(number) {
            bus.publish(StepNoted { key, number }).await.unwrap();
        } else {
            bus.send(DoStep { key, number }).await.unwrap();
        }
        match roll(200, (seed, "then", number)) {
            0 => {
                bus.shutdown().await.unwrap();
                bus = start().await.unwrap();
            }
            1..12 => drop(operate(&bus, seed, &script, &mut skipped).await),
            12..40 => sleep(Duration::from_millis(roll(200, (seed, number)))).await,
            _ => {}
        }
    }
    // A claim whose answer was lost keeps its records until its lease ends.
    for _ in 0..1000 {
        bus.idle().await;
        if !operate(&bus, seed, &script, &mut skipped).await
            && with_status(&bus, Status::Pending).await.is_empty()
        {
            break;
        }
        sleep(seconds(1)).await;
    }

    let completed = with_status(&bus, Status::Completed).await;
    let completed = completed
        .iter()
        .filter(|summary| summary.endpoint == "worker")
        .count();
    assert_eq!(
        completed + skipped.len(),
        MESSAGES as usize,
        "seed {seed}: messages were lost"
    );
    assert!(!skipped.is_empty(), "seed {seed} skipped nothing");
    let observed = observed.lock().unwrap();
    assert_eq!(
        observed.overlaps, 0,
        "seed {seed}: one key ran twice at once"
    );
    for (key, runs) in &observed.runs {
        assert!(
            runs.is_sorted(),
            "seed {seed}: key {key} ran out of order: {runs:?}"
        );
    }
    for number in 0..MESSAGES {
        for handler in if is_event(number) {
            &["first", "second"][..]
        } else {
            &["step"]
        } {
            let successes = observed
                .successes
                .get(&(number, handler))
                .copied()
                .unwrap_or(0);
            let expected = if skipped.contains(&number) {
                0..=1
            } else {
                1..=1
            };
            assert!(
                expected.contains(&successes),
                "seed {seed}: {handler} succeeded {successes} times on {number}"
            );
        }
    }
}

#[test]
fn nothing_is_lost_order_is_kept_and_no_handler_succeeds_twice() {
    let seeds = std::env::var("NIMBUS_SEEDS").map_or(8, |count| count.parse().unwrap());
    for seed in 0..seeds {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_time()
            .start_paused(true)
            .build();
        runtime.unwrap().block_on(simulate(seed));
    }
}
