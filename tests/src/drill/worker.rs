use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use super::{Event, Journal, PATIENCE, Settings, note};

/// One replica. It ends when it is dropped, or when the test's process does.
#[derive(Debug)]
pub struct Worker {
    program: PathBuf,
    settings: Settings,
    child: Child,
}

impl Worker {
    /// Starts the program, and does not wait for its bus.
    pub fn spawn(program: impl AsRef<Path>, settings: &Settings) -> Self {
        let mut command = Command::new(program.as_ref());
        command.arg(serde_json::to_string(settings).unwrap());
        Self {
            program: program.as_ref().to_owned(),
            settings: settings.clone(),
            child: command.stdin(Stdio::piped()).spawn().unwrap(),
        }
    }

    /// Starts the program, and waits until its bus is healthy.
    pub async fn start(program: impl AsRef<Path>, settings: &Settings, journal: &Journal) -> Self {
        let worker = Self::spawn(program, settings);
        worker.until_healthy(journal).await;
        worker
    }

    /// The id of its present process.
    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// Its last word on its health, if its bus has started.
    pub fn health(&self, journal: &Journal) -> Option<Event> {
        let entries = journal.entries();
        let own = entries
            .iter()
            .rev()
            .filter(|entry| entry.process == self.id());
        own.map(|entry| &entry.event)
            .find(|event| matches!(event, Event::Healthy | Event::Degraded(_)))
            .cloned()
    }

    pub async fn until_healthy(&self, journal: &Journal) {
        let healthy = async || self.health(journal) == Some(Event::Healthy);
        journal.until("a worker is healthy", healthy).await;
    }

    /// Starts a new process in place of one that has ended.
    pub fn restart(&mut self) {
        *self = Self::spawn(&self.program, &self.settings);
    }

    /// Restarts it if it has died, as a supervisor would, and says whether it had.
    pub fn revive(&mut self) -> bool {
        let died = self.child.try_wait().unwrap().is_some();
        if died {
            self.note(Event::Killed);
            self.restart();
        }
        died
    }

    /// SIGKILL.
    pub fn kill(&mut self) {
        self.note(Event::Killed);
        self.child.kill().unwrap();
        self.child.wait().unwrap();
    }

    /// SIGTERM. It waits for the process, which must end in good order.
    pub async fn terminate(&mut self) {
        self.signal("TERM");
        let deadline = Instant::now() + PATIENCE;
        while self.child.try_wait().unwrap().is_none() {
            assert!(Instant::now() < deadline, "a worker did not shut down");
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
        let status = self.child.wait().unwrap();
        assert!(status.success(), "a worker shut down with {status}");
    }

    /// SIGSTOP.
    pub fn freeze(&self) {
        self.signal("STOP");
        while !self.status("State").starts_with('T') {
            std::thread::yield_now();
        }
        self.note(Event::Frozen);
    }

    /// SIGCONT.
    pub fn thaw(&self) {
        self.note(Event::Thawed);
        self.signal("CONT");
    }

    /// The most resident memory that its process has had, in bytes.
    pub fn peak_memory(&self) -> usize {
        let peak = self.status("VmHWM");
        peak.trim_end_matches(" kB").parse::<usize>().unwrap() * 1024
    }

    fn status(&self, field: &str) -> String {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.id())).unwrap();
        let value = status
            .lines()
            .find_map(|line| line.strip_prefix(field)?.strip_prefix(':'));
        value.expect("a living worker").trim().to_owned()
    }

    fn signal(&self, name: &str) {
        let kill = format!("kill -{name} {}", self.id());
        assert!(
            Command::new("sh")
                .args(["-c", &kill])
                .status()
                .unwrap()
                .success()
        );
    }

    fn note(&self, event: Event) {
        note(&self.settings.folder, self.id(), event);
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}
