//! What a bus and each of its endpoints are doing, and what they wait for.
//!
//! [`Bus::health_report`](crate::Bus::health_report) gives a [`Report`].

use std::fmt;
use std::time::SystemTime;

use crate::envelope::format_time;
use crate::text::printable;

/// A bus at one moment. `Display` gives a line for each endpoint and each wait.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Report {
    /// For a liveness probe: `false` only if an endpoint has not answered for ten seconds, which a
    /// restart may cure. An outage or a shutdown leaves it `true`.
    pub is_live: bool,
    /// For a readiness probe: it is live, is not shutting down, and its transport, its store and
    /// its outbox's database work. A pause, or a message that cannot leave, leaves it `true`, so
    /// that the deployment that mends the cause can go ahead.
    pub is_ready: bool,
    /// What the bus as a whole waits for.
    pub waits: Vec<Wait>,
    /// The endpoints that it hosts.
    pub endpoints: Vec<EndpointReport>,
}

/// One endpoint in this process, as it was at most a fifth of a second ago.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct EndpointReport {
    /// Its name.
    pub name: String,
    /// Its part among the endpoint's replicas.
    pub role: Role,
    /// When it took that role.
    pub since: SystemTime,
    /// How many messages its handlers are running.
    pub running: usize,
    /// How many more it holds, apart from those in the broker and the store.
    pub waiting: usize,
    /// What it waits for, besides the [bus's waits](Report::waits).
    pub waits: Vec<Wait>,
}

/// A replica's part in its endpoint's work.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Role {
    /// It takes messages from the queue.
    Active,
    /// Other replicas are alive, and their keyed queue has given this one nothing since it
    /// connected. It still runs keys that they leave in the store. A broker does not say which
    /// replica it has chosen, so that one too stands by until its first message.
    Standby,
    /// An operator has paused the endpoint.
    Paused,
    /// It could not renew its lease, and starts nothing.
    Fenced,
    /// The bus is shutting down, or has.
    Stopping,
}

/// Something that holds work up.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Wait {
    /// What it is, in words.
    pub reason: String,
    /// When it was first noticed.
    pub since: SystemTime,
}

impl fmt::Display for Role {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Active => "active",
            Self::Standby => "standby",
            Self::Paused => "paused",
            Self::Fenced => "fenced",
            Self::Stopping => "stopping",
        })
    }
}

impl fmt::Display for Wait {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (since, reason) = (format_time(self.since), printable(&self.reason));
        write!(formatter, "since {since}: {reason}")
    }
}

impl fmt::Display for Report {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let not = |holds| if holds { "" } else { "not " };
        let (live, ready) = (not(self.is_live), not(self.is_ready));
        writeln!(formatter, "{live}live, {ready}ready")?;
        let list = |formatter: &mut fmt::Formatter<'_>, waits: &[Wait]| {
            (waits.iter()).try_for_each(|wait| writeln!(formatter, "  {wait}"))
        };
        list(formatter, &self.waits)?;
        for each in &self.endpoints {
            writeln!(
                formatter,
                "{}: {} since {}, {} running, {} waiting",
                each.name,
                each.role,
                format_time(each.since),
                each.running,
                each.waiting
            )?;
            list(formatter, &each.waits)?;
        }
        Ok(())
    }
}
