//! What must hold of keyed messages whose handlers succeed, whatever was done to their processes.
//!
//! - A key's messages start in order, and none starts again once the next has.
//! - Two runs of a key do not overlap, unless the first was killed, frozen or cancelled.
//! - A message runs again only if its process was killed or frozen, or the store was lost.
//! - All runs of a message have one id, so a follow-up is the same when its sender runs again.
//!
//! There is one exception. A process that is frozen between its check and the handler's first line
//! runs that message when it thaws: one for each freeze, and the one that was due at the freeze.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use super::{Entry, Event, Journal, PATIENCE, Run, Stream};

type Key = (Stream, u32);

/// Reads a journal as it grows.
#[derive(Debug, Default)]
pub struct Audit {
    /// Each broken rule.
    pub violations: Vec<String>,
    /// How many runs were not the first of their message.
    pub repeats: usize,
    /// How many of them the exception allowed.
    pub late: usize,
    read: usize,
    latest: HashMap<Key, Latest>,
    /// For each process that was frozen and has not used the exception: where each key then stood.
    frozen_at: HashMap<u32, HashMap<Key, u32>>,
    dying: HashSet<u32>,
    store_is_lost: bool,
}

/// The latest run of a key.
#[derive(Debug)]
struct Latest {
    process: u32,
    run: Run,
    is_running: bool,
    may_repeat: bool,
}

impl Audit {
    /// Reads what is new in the journal.
    pub fn catch_up(&mut self, journal: &Journal) {
        let entries = journal.entries();
        for entry in &entries[self.read..] {
            self.read_entry(entry);
        }
    }

    /// How many different messages of a stream have started.
    pub fn handled(&self, stream: Stream) -> u32 {
        let keys = self
            .latest
            .values()
            .filter(|latest| latest.run.stream == stream);
        keys.map(|latest| latest.run.number + 1).sum()
    }

    /// Waits for as long as there is progress, and fails at the first broken rule.
    pub async fn until_handled(&mut self, journal: &Journal, stream: Stream, count: u32) {
        let (mut handled, mut progressed) = (0, Instant::now());
        loop {
            self.catch_up(journal);
            assert!(
                self.violations.is_empty(),
                "{}\nafter:\n{}",
                self.violations.join("\n"),
                journal.incidents()
            );
            if self.handled(stream) > handled {
                (handled, progressed) = (self.handled(stream), Instant::now());
            }
            if handled >= count {
                return;
            }
            assert!(
                progressed.elapsed() < PATIENCE,
                "stuck at {handled} of {count} {stream:?}, after:\n{}",
                journal.tail()
            );
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    }

    fn read_entry(&mut self, &Entry { process, ref event }: &Entry) {
        self.read += 1;
        match event {
            Event::Started(run) => self.started(process, run),
            Event::Cancelled(run) | Event::Succeeded(run) | Event::Failed(run) => {
                if let Some(latest) = self.latest.get_mut(&(run.stream, run.key))
                    && (latest.process, &latest.run) == (process, run)
                {
                    latest.is_running = false;
                    latest.may_repeat |= matches!(event, Event::Failed(_));
                }
            }
            Event::Killed => {
                self.dying.insert(process);
                self.interrupt(process);
            }
            Event::Frozen => {
                let numbers = self
                    .latest
                    .iter()
                    .map(|(key, latest)| (*key, latest.run.number));
                self.frozen_at.insert(process, numbers.collect());
                self.interrupt(process);
            }
            Event::StoreLost => {
                self.store_is_lost = true;
                self.latest
                    .values_mut()
                    .for_each(|latest| latest.may_repeat = true);
            }
            Event::StoreBack => self.store_is_lost = false,
            Event::Healthy | Event::Degraded(_) | Event::Thawed => {}
        }
    }

    fn interrupt(&mut self, process: u32) {
        for latest in self
            .latest
            .values_mut()
            .filter(|latest| latest.process == process)
        {
            (latest.is_running, latest.may_repeat) = (false, true);
        }
    }

    fn started(&mut self, process: u32, run: &Run) {
        let key = (run.stream, run.key);
        let latest = self.latest.get(&key);
        let next = latest.map_or(0, |latest| latest.run.number + 1);
        self.repeats += usize::from(run.number < next);
        let broken = match latest {
            _ if run.number > next => Some(format!("before number {next}")),
            None => None,
            Some(latest) if run.number < latest.run.number => Some(format!("after {latest:?}")),
            Some(latest) if latest.is_running => Some(format!("during {latest:?}")),
            Some(_) if run.number == next => None,
            Some(latest) if !latest.may_repeat => Some(format!("for no reason after {latest:?}")),
            Some(latest) if latest.run != *run => Some(format!("with a new id after {latest:?}")),
            Some(_) => None,
        };
        if let Some(broken) = broken {
            if run.number < next && self.excuse_as_late(process, run) {
                return;
            }
            let line = self.read;
            self.violations
                .push(format!("line {line}: {process} started {run:?} {broken}"));
        }
        let is_dying = self.dying.contains(&process);
        let latest = Latest {
            process,
            run: run.clone(),
            is_running: !is_dying,
            may_repeat: is_dying || self.store_is_lost,
        };
        self.latest.insert(key, latest);
    }

    fn excuse_as_late(&mut self, process: u32, run: &Run) -> bool {
        let was_due = self.frozen_at.remove(&process).is_some_and(|numbers| {
            let then = numbers.get(&(run.stream, run.key));
            then.map_or(0..=0, |&number| number..=number + 1)
                .contains(&run.number)
        });
        self.late += usize::from(was_due);
        was_due
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Audits a story of one key. `A3` is a whole run of number 3 in process A, `A3<` only its
    /// start, and `A3'` a run with another id; `A!` kills A, and `A*` freezes it.
    fn violations(story: &str) -> String {
        let mut audit = Audit::default();
        for word in story.split(' ') {
            let (process, rest) = (u32::from(word.as_bytes()[0]), &word[1..]);
            let run = || Run {
                stream: Stream::Entries,
                key: 0,
                number: rest[..1].parse().unwrap(),
                message_id: rest.trim_end_matches('<').to_owned(),
            };
            let events = match rest {
                "!" => vec![Event::Killed],
                "*" => vec![Event::Frozen],
                _ if rest.ends_with('<') => vec![Event::Started(run())],
                _ => vec![Event::Started(run()), Event::Succeeded(run())],
            };
            for event in events {
                audit.read_entry(&Entry { process, event });
            }
        }
        audit.violations.join("\n")
    }

    #[test]
    fn what_a_kill_or_a_freeze_explains_passes() {
        for story in ["A0 B1", "A0 A1< A! B1 B2", "A0 A! B0", "A0 A* B1 B2 A1 B3"] {
            assert_eq!(violations(story), "", "{story}");
        }
    }

    #[test]
    fn each_rule_can_be_broken() {
        for (story, violation) in [
            ("A0 A2", "before number 1"),
            ("A0 A1 A! B0", "after"),
            ("A0< B1", "during"),
            ("A0 B0", "for no reason"),
            ("A0 A! B0'", "with a new id"),
            (
                "A0 A* B1 B2 B3 A1 A2",
                "number: 2, message_id: \"2\" } after",
            ),
            ("A0 A* B1 B2 B3 A2", "after"),
        ] {
            assert!(violations(story).contains(violation), "{story}");
        }
    }
}
