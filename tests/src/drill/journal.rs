use std::fs::File;
use std::io::Read;
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};

use tempfile::TempDir;

use super::{Entry, Event, PATIENCE, Run, Settings, note};

/// What the workers of one test did, and what was done to them.
#[derive(Debug)]
pub struct Journal {
    folder: TempDir,
    /// The file where it was last read, and the start of a line that was not whole then.
    unread: Mutex<(File, Vec<u8>)>,
    entries: Mutex<Vec<Entry>>,
}

impl Default for Journal {
    fn default() -> Self {
        let folder = TempDir::with_prefix("nimbus-drill-").unwrap();
        let file = File::create_new(folder.path().join("journal")).unwrap();
        Self {
            folder,
            unread: Mutex::new((file, Vec::new())),
            entries: Mutex::default(),
        }
    }
}

impl Journal {
    /// For a worker that writes here, and has nothing else set.
    pub fn settings(&self) -> Settings {
        Settings {
            folder: self.folder.path().to_owned(),
            ..Settings::default()
        }
    }

    /// Notes what the test itself does.
    pub fn note(&self, event: Event) {
        note(self.folder.path(), std::process::id(), event);
    }

    /// Lets go the handlers that wait for this gate, or fail until it opens.
    pub fn open_gate(&self, name: &str) {
        File::create(self.folder.path().join(name)).unwrap();
    }

    /// All that has been noted so far.
    pub fn entries(&self) -> MutexGuard<'_, Vec<Entry>> {
        let (file, unread) = &mut *self.unread.lock().unwrap();
        file.read_to_end(unread).unwrap();
        let whole = unread.iter().rposition(|&byte| byte == b'\n').unwrap_or(0);
        let mut entries = self.entries.lock().unwrap();
        let lines = serde_json::Deserializer::from_slice(&unread[..whole]).into_iter::<Entry>();
        entries.extend(lines.map(Result::unwrap));
        unread.drain(..whole);
        entries
    }

    /// Each run that began, with its process.
    pub fn started(&self) -> Vec<(u32, Run)> {
        self.runs(|event| matches!(event, Event::Started(_)))
    }

    /// Each run that returned `Ok`, with its process.
    pub fn succeeded(&self) -> Vec<(u32, Run)> {
        self.runs(|event| matches!(event, Event::Succeeded(_)))
    }

    /// Each run that returned an error, with its process.
    pub fn failed(&self) -> Vec<(u32, Run)> {
        self.runs(|event| matches!(event, Event::Failed(_)))
    }

    fn runs(&self, wanted: impl Fn(&Event) -> bool) -> Vec<(u32, Run)> {
        let run = |entry: &Entry| match &entry.event {
            Event::Started(run) | Event::Succeeded(run) | Event::Failed(run) => {
                wanted(&entry.event).then(|| (entry.process, run.clone()))
            }
            _ => None,
        };
        self.entries().iter().filter_map(run).collect()
    }

    /// Waits until something holds, and otherwise fails with the end of the journal.
    pub async fn until(&self, what: &str, mut holds: impl AsyncFnMut() -> bool) {
        let deadline = Instant::now() + PATIENCE;
        while !holds().await {
            assert!(
                Instant::now() < deadline,
                "still waiting until {what}, after:\n{}",
                self.tail()
            );
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    }

    /// The faults and changes of health, each with its line's number.
    pub fn incidents(&self) -> String {
        let entries = self.entries();
        let numbered = (1..).zip(entries.iter());
        let incidents = numbered
            .filter(|(_, entry)| !matches!(entry.event, Event::Started(_) | Event::Succeeded(_)))
            .map(|(line, Entry { process, event })| format!("line {line}: {process} {event:?}\n"));
        incidents.collect()
    }

    /// The last entries, a line each.
    pub fn tail(&self) -> String {
        let entries = self.entries();
        let last = &entries[entries.len().saturating_sub(30)..];
        let lines = last
            .iter()
            .map(|Entry { process, event }| format!("{process} {event:?}\n"));
        lines.collect()
    }
}
