//! Scheduled messages, in memory.

use std::collections::BTreeMap;
use std::time::SystemTime;

use foldhash::{HashMap, HashSet};

use super::MemoryStore;
use crate::BoxFuture;
use crate::store::{DueTimers, StoreError, Timer, Timers};

/// A due time, and a number that rises with each timer.
type Slot = (SystemTime, u64);

#[derive(Default)]
pub(super) struct Calendar {
    timers: BTreeMap<Slot, Timer>,
    slots: HashMap<String, Slot>,
    holds: BTreeMap<Slot, Hold>,
    last_number: u64,
}

struct Hold {
    until: SystemTime,
    is_being_sent: bool,
}

impl Calendar {
    fn waiting(&self, message_id: &str) -> Option<&Timer> {
        let slot = self.slots.get(message_id)?;
        let is_taken = self.holds.get(slot).is_some_and(|hold| hold.is_being_sent);
        self.timers.get(slot).filter(|_| !is_taken)
    }

    fn remove(&mut self, message_id: &str) {
        if let Some(slot) = self.slots.remove(message_id) {
            self.timers.remove(&slot);
            self.holds.remove(&slot);
        }
    }

    fn take_due(
        &mut self,
        senders: &[String],
        now: SystemTime,
        until: SystemTime,
        limit: usize,
    ) -> DueTimers {
        let is_ours = |timer: &&Timer| senders.contains(&timer.sender);
        let held = self.holds.iter().filter(|(_, hold)| hold.until > now);
        let held = held.map(|(slot, _)| &self.timers[slot]).filter(is_ours);
        let held_lanes = HashSet::from_iter(held.map(|timer| &timer.lane));
        let due = self.timers.range(..(now, u64::MAX));
        let free = due.filter(|(_, timer)| is_ours(timer) && !held_lanes.contains(&timer.lane));
        let mut timers = Vec::new();
        for (slot, timer) in free.take(limit) {
            let is_being_sent = true;
            self.holds.insert(
                *slot,
                Hold {
                    until,
                    is_being_sent,
                },
            );
            timers.push(timer.clone());
        }
        let mut later = self.timers.range((now, u64::MAX)..).map(|(_, timer)| timer);
        let tried = self.holds.keys().map(|slot| &self.timers[slot]);
        DueTimers {
            timers,
            next_due: later.find(is_ours).map(|timer| timer.due),
            error: tried.filter(is_ours).find_map(|timer| timer.error.clone()),
        }
    }
}

impl Timers for MemoryStore {
    fn upcoming(&self, limit: usize) -> BoxFuture<'_, Result<Vec<Timer>, StoreError>> {
        self.answer(|inner| inner.timers.timers.values().take(limit).cloned().collect())
    }

    fn schedule<'a>(&'a self, timer: &'a Timer) -> BoxFuture<'a, Result<(), StoreError>> {
        self.answer(|inner| {
            let calendar = &mut inner.timers;
            if !calendar.slots.contains_key(&timer.message_id) {
                calendar.last_number += 1;
                let slot = (timer.due, calendar.last_number);
                calendar.slots.insert(timer.message_id.clone(), slot);
                calendar.timers.insert(slot, timer.clone());
            }
        })
    }

    fn waiting<'a>(
        &'a self,
        message_id: &'a str,
    ) -> BoxFuture<'a, Result<Option<Timer>, StoreError>> {
        self.answer(|inner| inner.timers.waiting(message_id).cloned())
    }

    fn cancel<'a>(&'a self, message_id: &'a str) -> BoxFuture<'a, Result<bool, StoreError>> {
        self.answer(|inner| {
            let is_waiting = inner.timers.waiting(message_id).is_some();
            if is_waiting {
                inner.timers.remove(message_id);
            }
            is_waiting
        })
    }

    fn take_due<'a>(
        &'a self,
        senders: &'a [String],
        now: SystemTime,
        held_until: SystemTime,
        limit: usize,
    ) -> BoxFuture<'a, Result<DueTimers, StoreError>> {
        self.answer(|inner| inner.timers.take_due(senders, now, held_until, limit))
    }

    fn sent<'a>(&'a self, message_ids: &'a [String]) -> BoxFuture<'a, Result<(), StoreError>> {
        self.answer(|inner| message_ids.iter().for_each(|id| inner.timers.remove(id)))
    }

    fn put_back<'a>(
        &'a self,
        message_ids: &'a [String],
        error: &'a str,
        until: SystemTime,
    ) -> BoxFuture<'a, Result<(), StoreError>> {
        self.answer(|inner| {
            let calendar = &mut inner.timers;
            for slot in message_ids.iter().filter_map(|id| calendar.slots.get(id)) {
                if let Some(timer) = calendar.timers.get_mut(slot) {
                    timer.failures = timer.failures.saturating_add(1);
                    timer.error = Some(error.to_owned());
                }
                let is_being_sent = false;
                calendar.holds.insert(
                    *slot,
                    Hold {
                        until,
                        is_being_sent,
                    },
                );
            }
        })
    }
}
