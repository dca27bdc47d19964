//! Who is signed in. The cookie holds a random id and never the token.

use std::{
    collections::VecDeque,
    sync::{Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use anyhow::Result;
use axum::http::{HeaderMap, header};

use super::{Operator, hosts::host_header, secret::Secret};

const LIFETIME: Duration = Duration::from_hours(12);
/// Beyond this, the oldest is signed out.
const MOST: usize = 256;

#[derive(Default)]
pub(super) struct Sessions(Mutex<VecDeque<Session>>);

struct Session {
    id: Secret,
    operator: Operator,
    opened: Instant,
}

impl Sessions {
    /// Gives the `Set-Cookie` value.
    pub(super) fn open(&self, headers: &HeaderMap, operator: Operator) -> Result<String> {
        let id = Secret::random()?;
        let origin = headers.get(header::ORIGIN);
        let over_tls = origin.is_some_and(|origin| origin.as_bytes().starts_with(b"https://"));
        // Lax, so that a link from a chat opens signed in. No GET changes anything.
        let cookie = format!(
            "{}={}; Path=/; HttpOnly; SameSite=Lax; Max-Age={}{}",
            cookie_name(headers),
            id.reveal(),
            LIFETIME.as_secs(),
            if over_tls { "; Secure" } else { "" }
        );
        let mut sessions = self.current();
        if sessions.len() == MOST {
            sessions.pop_front();
        }
        sessions.push_back(Session {
            id,
            operator,
            opened: Instant::now(),
        });
        Ok(cookie)
    }

    pub(super) fn find(&self, headers: &HeaderMap) -> Option<Operator> {
        let id = cookie(headers)?;
        let sessions = self.current();
        let session = sessions.iter().find(|session| session.id.matches(id))?;
        Some(session.operator.clone())
    }

    pub(super) fn close(&self, headers: &HeaderMap) {
        if let Some(id) = cookie(headers) {
            self.current().retain(|session| !session.id.matches(id));
        }
    }

    fn current(&self) -> MutexGuard<'_, VecDeque<Session>> {
        let mut sessions = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        sessions.retain(|session| session.opened.elapsed() < LIFETIME);
        sessions
    }
}

/// A host's ports share their cookies, and two consoles must not sign each other out.
fn cookie_name(headers: &HeaderMap) -> String {
    let port = host_header(headers).rsplit(':').next();
    match port.and_then(|port| port.parse::<u16>().ok()) {
        Some(port) => format!("nimbus-console-{port}"),
        None => "nimbus-console".to_owned(),
    }
}

fn cookie(headers: &HeaderMap) -> Option<&str> {
    let name = cookie_name(headers);
    // By bytes: another application's cookie on this host need not be text.
    (headers.get_all(header::COOKIE).iter())
        .flat_map(|line| line.as_bytes().split(|&byte| byte == b';'))
        .filter_map(|pair| str::from_utf8(pair).ok()?.trim().split_once('='))
        .find_map(|(key, value)| (key == name).then_some(value))
}
