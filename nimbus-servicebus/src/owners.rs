//! Whether a command has an owner. A topic takes what no rule matches and drops it, so a sender
//! has to look first.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use nimbus_core::__tooling::lock;
use nimbus_core::topology::Topic;
use tokio::time::Instant;

use crate::failure::{Cause, Result, unless};
use crate::management::Management;
use crate::provision::live::{self, Claim};

/// How long an owner is believed in. Provisioning waits this out before it takes a rule away.
pub(crate) const TRUSTED_FOR: Duration = Duration::from_secs(5);

pub(crate) struct Owners {
    /// It takes the Manage right.
    may_look: AtomicBool,
    /// Until when each command is taken to have one. The inner lock makes senders share a look.
    known: Mutex<HashMap<String, Arc<tokio::sync::Mutex<Option<Instant>>>>>,
}

impl Owners {
    pub(crate) fn new(may_look: bool) -> Self {
        Self {
            may_look: may_look.into(),
            known: Mutex::default(),
        }
    }

    pub(crate) fn may_look(&self) -> bool {
        self.may_look.load(Ordering::Relaxed)
    }

    /// Fails, in passing, while the command is between owners.
    pub(crate) async fn has_one(&self, management: &Management, command: &Topic) -> Result<bool> {
        if !self.may_look() {
            return Ok(true);
        }
        let known = Arc::clone(lock(&self.known).entry(command.name.clone()).or_default());
        let mut until = known.lock().await;
        let asked = Instant::now();
        if until.is_some_and(|until| until > asked) {
            return Ok(true);
        }
        let Some(is_routed) = unless(Cause::Denied, look(management, command).await)? else {
            tracing::warn!(
                "the Manage right is gone, so a command without an owner is lost unnoticed"
            );
            self.may_look.store(false, Ordering::Relaxed);
            return Ok(true);
        };
        *until = is_routed.then(|| asked + TRUSTED_FOR);
        Ok(is_routed)
    }
}

async fn look(management: &Management, command: &Topic) -> Result<bool> {
    match live::claim(management, &command.name).await? {
        Some(Claim {
            is_paused: true,
            owner,
            ..
        }) => Err(Cause::Passing.because(format_args!(
            "it is being moved to or from the endpoint `{owner}`. If that was cut short, run \
             `nb topology move` or `apply` again"
        ))),
        Some(_) => Ok(true),
        None if command.bases.is_empty() => Ok(false),
        // A subscriber of a base may not know the command, and so has not claimed it.
        None => {
            let subscriptions = live::subscriptions(management).await?;
            let mut rules = subscriptions.iter().flat_map(|it| &it.rules);
            Ok(rules.any(|(_, filter)| filter.takes(&command.name, &command.bases)))
        }
    }
}
