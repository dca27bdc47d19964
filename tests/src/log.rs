//! What a test's thread logs.

use std::fmt::{Debug, Write};
use std::sync::{Arc, Mutex};

use tracing::span::{Attributes, Id, Record};
use tracing::{Dispatch, Event, Level, Metadata, Subscriber, field::Field};

/// Each event as one line: its level, then its fields.
#[derive(Clone, Debug, Default)]
pub struct Log {
    lines: Arc<Mutex<Vec<String>>>,
    only_errors: bool,
}

impl Log {
    /// Listens until the guard is dropped.
    pub fn listen() -> (Self, impl Sized) {
        let log = Self::default();
        // While it knows one subscriber, tracing lets a thread that has none switch an event off.
        let second = Dispatch::new(Self::default());
        (log.clone(), (second, tracing::subscriber::set_default(log)))
    }

    /// Listens to the errors of every thread, for as long as the process runs.
    pub fn of_all_errors() -> Self {
        let log = Self {
            only_errors: true,
            ..Self::default()
        };
        tracing::subscriber::set_global_default(log.clone()).unwrap();
        log
    }

    pub fn lines_with(&self, text: &str) -> Vec<String> {
        let mut lines = self.lines.lock().unwrap().clone();
        lines.retain(|line| line.contains(text));
        lines
    }
}

impl Subscriber for Log {
    fn event(&self, event: &Event<'_>) {
        let mut line = event.metadata().level().to_string();
        event.record(&mut |field: &Field, value: &dyn Debug| {
            write!(line, " {field}={value:?}").unwrap();
        });
        self.lines.lock().unwrap().push(line);
    }

    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.is_event() && (!self.only_errors || *metadata.level() == Level::ERROR)
    }

    fn new_span(&self, _: &Attributes<'_>) -> Id {
        Id::from_u64(1)
    }

    fn record(&self, _: &Id, _: &Record<'_>) {}
    fn record_follows_from(&self, _: &Id, _: &Id) {}
    fn enter(&self, _: &Id) {}
    fn exit(&self, _: &Id) {}
}
