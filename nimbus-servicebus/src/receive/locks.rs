//! The locks of messages and sessions: how long each is good for, and its renewal.

use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use fe2o3_amqp::types::primitives::{Array, OrderedMap, Uuid, Value};
use nimbus_core::__tooling::lock;
use tokio::time::Instant;

use crate::amqp::{Connection, Link, Requests};
use crate::failure::{Cause, Result};
use crate::settings::SHORTEST_LOCK;
use crate::{message, names};

/// One lock. It ends by our own clock a little before the broker's, so that a process that was
/// frozen or cut off knows without being told.
#[derive(Debug)]
pub(super) struct Lock {
    /// A message's lock token, or `None` for the session.
    token: Option<Uuid>,
    /// `None` once it is lost.
    term: Mutex<Option<Term>>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Term {
    /// `None` while a renewal is under way.
    renew_at: Option<Instant>,
    until: Instant,
}

impl Lock {
    pub(super) fn of_session(term: Term) -> Arc<Self> {
        Arc::new(Self {
            token: None,
            term: Mutex::new(Some(term)),
        })
    }

    /// The token is the delivery tag, read as a .NET GUID.
    pub(super) fn of_message(tag: &[u8], term: Term) -> Arc<Self> {
        let mut guid = <[u8; 16]>::try_from(tag).unwrap_or_default();
        for little_endian in [0..4, 4..6, 6..8] {
            guid[little_endian].reverse();
        }
        Arc::new(Self {
            token: Some(guid.into()),
            term: Mutex::new(Some(term)),
        })
    }

    pub(super) fn is_lost(&self) -> bool {
        let mut term = lock(&self.term);
        term.take_if(|term| term.until <= Instant::now());
        term.is_none()
    }

    pub(super) fn lose(&self) {
        *lock(&self.term) = None;
    }

    /// Whether it is time to renew it. The caller then has to.
    pub(super) fn begin_renewal(&self) -> bool {
        let due = |term: &mut Term| term.renew_at.take_if(|due| *due <= Instant::now());
        lock(&self.term).as_mut().and_then(due).is_some()
    }
}

/// Renews the locks of one receiving link.
pub(super) struct Renewer {
    pub(super) connection: Arc<Connection>,
    path: String,
    link_name: String,
    node: tokio::sync::Mutex<Option<Arc<Link<Requests>>>>,
}

impl Renewer {
    pub(super) fn new(connection: &Arc<Connection>, path: &str, link_name: &str) -> Self {
        Self {
            connection: Arc::clone(connection),
            path: path.to_owned(),
            link_name: link_name.to_owned(),
            node: None.into(),
        }
    }

    /// The term of a lock that began no earlier than `since`, and that the broker ends at this
    /// Unix time in milliseconds. The two clocks may differ, so that time can only shorten it.
    pub(super) fn term(&self, since: Instant, ends: Option<i64>) -> Term {
        let ends = Duration::from_millis(ends.and_then(|it| it.try_into().ok()).unwrap_or(0));
        let left = ends.saturating_sub(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default());
        let length = left.clamp(SHORTEST_LOCK, self.connection.settings.lock_duration);
        Term {
            renew_at: Some(since + length / 3),
            until: since + length * 9 / 10,
        }
    }

    pub(super) async fn renew(self: Arc<Self>, held: Arc<Lock>) {
        let asked = Instant::now();
        let answer = self.ask(&held).await;
        if held.is_lost() {
            return;
        }
        let mut term = lock(&held.term);
        *term = term.and_then(|old| match answer {
            Ok(ends) => Some(self.term(asked, ends)),
            Err(failure) if failure.cause == Cause::LockLost => None,
            Err(failure) => {
                tracing::debug!(queue = self.path, %failure, "a lock could not be renewed yet");
                Some(Term {
                    renew_at: Some(Instant::now()),
                    ..old
                })
            }
        });
    }

    /// One lock at a time: a request for several fails as a whole if one of them is lost.
    async fn ask(&self, held: &Lock) -> Result<Option<i64>> {
        let (operation, key, value) = match &held.token {
            None => (
                "com.microsoft:renew-session-lock",
                "session-id",
                names::SESSION.into(),
            ),
            Some(token) => {
                let tokens = Array::from(vec![Value::Uuid(token.clone())]);
                (
                    "com.microsoft:renew-lock",
                    "lock-tokens",
                    Value::Array(tokens),
                )
            }
        };
        let body = Value::Map(OrderedMap::from_iter([(key.into(), value)]));
        let properties = [
            ("operation", operation),
            ("associated-link-name", &self.link_name),
        ];
        let node = self.node().await?;
        let Value::Map(answer) = self
            .connection
            .bounded(node.end.call(&properties, body))
            .await?
        else {
            return Ok(None);
        };
        let get = |key: &str| answer.get(&Value::from(key));
        Ok(match get("expirations") {
            Some(Value::Array(times)) => times.first(),
            _ => get("expiration"),
        }
        .and_then(message::integer))
    }

    async fn node(&self) -> Result<Arc<Link<Requests>>> {
        let mut kept = self.node.lock().await;
        if let Some(node) = kept.as_ref().filter(|node| !node.end.has_ended()) {
            return Ok(Arc::clone(node));
        }
        let node = self.connection.requests(&self.path).await?;
        Ok(Arc::clone(kept.insert(Arc::new(node))))
    }
}
