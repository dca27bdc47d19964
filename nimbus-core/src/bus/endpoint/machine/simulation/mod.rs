//! Replicas of one endpoint on one queue and one ledger, under a made-up clock and seeded faults.
//!
//! `NIMBUS_SEEDS` sets how many runs there are.

mod replica;
mod world;

use std::panic::catch_unwind;

use world::{Fence, World};

fn seeds() -> std::ops::Range<u64> {
    0..std::env::var("NIMBUS_SEEDS").map_or(24, |count| count.parse().unwrap())
}

fn simulate(seed: u64, fence: Fence) -> world::Tally {
    let mut world = World::new(seed, fence);
    let mut replicas = Vec::from_iter((0..3).map(|_| replica::Replica::start(&mut world)));
    while !world.is_finished() {
        world.step();
        for replica in &mut replicas {
            replica.step(&mut world);
        }
    }
    world.conclude()
}

#[test]
fn every_invariant_holds_through_freezes_kills_and_lost_answers() {
    let mut total = world::Tally::default();
    for seed in seeds() {
        for (event, count) in simulate(seed, Fence::Whole) {
            *total.entry(event).or_default() += count;
        }
    }
    // Else it would pass for never having met the case.
    for event in [
        "answer lost",
        "blocked",
        "connection half closed",
        "frozen",
        "handed off",
        "killed",
        "record lost",
        "stopped",
        "store away",
        "waited in the store",
        "write refused",
    ] {
        assert!(total.contains_key(event), "never {event}: {total:?}");
    }
}

#[test]
fn without_either_half_of_the_fence_it_fails() {
    for fence in [Fence::StoreTrustsAnyone, Fence::ReplicaIgnoresItsLease] {
        let fails = |seed| catch_unwind(|| simulate(seed, fence)).is_err();
        assert!((0..100).any(fails), "{fence:?} went unnoticed");
    }
}
