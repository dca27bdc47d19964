use std::cell::Cell;
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use crate::wire::guid;

thread_local! {
    /// Keyed by the operating system's randomness, which makes its hashes unguessable.
    static RANDOM: RandomState = RandomState::new();
    static LAST_STAMP: Cell<u64> = const { Cell::new(0) };
}

/// A new version 7 UUID. Those from one thread sort in the order in which they were made.
pub fn new_id() -> Arc<str> {
    let now = SystemTime::now()
        .duration_since(UNIX_EPOCH)
        .unwrap_or_default();
    // Milliseconds, with twelve bits of their fraction.
    let millis = now.as_secs() * 1000 + u64::from(now.subsec_millis());
    let fraction = u64::from(now.subsec_nanos() % 1_000_000) * 4096 / 1_000_000;
    let stamp = (millis << 12 | fraction).max(LAST_STAMP.get() + 1);
    LAST_STAMP.set(stamp);

    let high = (stamp >> 12) << 16 | 0x7000 | stamp & 0xFFF;
    let low = 0b10 << 62 | RANDOM.with(|random| random.hash_one(stamp)) >> 2;
    let text = guid::spell(u128::from(high) << 64 | u128::from(low));
    str::from_utf8(&text).unwrap_or_default().into()
}
